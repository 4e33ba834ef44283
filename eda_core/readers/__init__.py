"""Problems from files."""

import os
from collections.abc import Callable
from typing import Literal

from eda_core.errors import InputError
from eda_core.problems.additive import ADF
from eda_core.readers import dimacs, edges
from eda_core.readers.formats import format_of
from eda_core.readers.objective import restated
from eda_core.readers.source import Source
from eda_core.settings import Natural, checked

Format = Literal["cnf", "wcnf", "ising", "maxcut", "bisection", "biqmac", "orlib", "qbsolv", "coo"]

_OTHER_NAMES = {
    "dimacs": "cnf",
    "wcnf-2022": "wcnf",
    "gset": "maxcut",
    "metis": "bisection",
    "biqmac-sparse": "biqmac",
}
_ONE_INSTANCE: dict[str, Callable[[Source, int | None], ADF]] = {
    "cnf": dimacs.read_cnf,
    "wcnf": dimacs.read_wcnf,
    "ising": edges.read_ising,
    "maxcut": edges.read_maxcut,
    "bisection": edges.read_bisection,
    "biqmac": edges.read_biqmac,
    "qbsolv": edges.read_qbsolv,
    "coo": edges.read_coo,
}
_FIXED_SENSE = {
    "cnf": (False, "maximises the clauses that are met"),
    "wcnf": (True, "minimises the weight of broken clauses"),
    "bisection": (True, "minimises the cut"),
}


def read(
    path: str | os.PathLike[str],
    format: str | None = None,
    instance: int | None = None,
    shuffle: int | None = None,
    minimize: bool | None = None,
) -> ADF:
    """A problem from a file: cnf, wcnf, ising, maxcut, bisection, biqmac, orlib, qbsolv or coo.

    The file may be compressed. `format` is needed where the layout could mean several problems.
    `instance`, from 1, picks one of the several in an OR-Library file. `minimize` says whether the
    least value or the greatest is sought, and changes no value; by default the format decides.
    """
    if format is not None:
        name = str(format).lower()
        format = checked("format", _OTHER_NAMES.get(name, name), Format)
    instance = checked("instance", instance, Natural | None)
    minimize = checked("minimize", minimize, bool | None)
    source = Source(path)
    format = format or format_of(source)
    if format in _FIXED_SENSE and minimize not in (None, _FIXED_SENSE[format][0]):
        option = "--minimize" if minimize else "--maximize"
        raise InputError(
            f"{path} is read as {format}, which always {_FIXED_SENSE[format][1]}. Leave out "
            f"{option} (in a study problem.minimize, in Python minimize=)."
        )
    if format == "orlib":
        plain: ADF = edges.read_orlib(source, instance, shuffle)
    else:
        edges.require_instance(source, instance, 1)
        plain = _ONE_INSTANCE[format](source, shuffle)
    return restated(plain, source, format, minimize)

"""A file's function with the constants that its comments state, in the sense that is asked for."""

import re
from typing import NamedTuple

from eda_core.problems.additive import ADF, SolvedADF
from eda_core.problems.terms import Terms
from eda_core.readers.numbers import LARGEST
from eda_core.readers.source import Source, is_number, shown

# A comment's mark, a name, and the rest if it has a digit. The c of "constant" is a mark too.
_STATEMENT = rb"(?i)(?:c|[%%#]+)?\s*+(?:%s)\b\s*+[:=]?+\s*+(\D*+\d.*)"
_NAMES = {
    "offset": rb"(?:(?:objective|obj|energy|constant)[ _-]?)?(?:offset|constant)"
    rb"(?:[ _]term)?(?: of objective)?",
    "scale": rb"scale",
}
_QUBO = ("biqmac", "orlib", "qbsolv", "coo")
_WITH_OFFSET = (*_QUBO, "maxcut", "ising", "wcnf")


class Constant(NamedTuple):
    value: float
    line: int


class RestatedInstance(SolvedADF):
    """scale · (the value of `plain` + offset), minimised or maximised.

    A study knows a file by its bytes and its problem's class. So this class keeps apart the trials
    of releases that took these constants for mere comments.
    """

    def __init__(self, plain: ADF, offset: float, scale: float, minimize: bool) -> None:
        terms = plain.terms.join(Terms.from_tables([((), offset)])) if offset else plain.terms
        stated = vars(plain).get("optimum")  # Without solving for it.
        if minimize != plain.minimize:
            stated = None
        super().__init__(
            plain.n,
            terms._replace(values=scale * terms.values + 0.0),
            minimize=minimize,
            optimum=None if stated is None else scale * (stated + offset),
            grid=plain.grid,
        )
        self.shuffle = plain.shuffle  # The terms and the grid are shuffled already.


def restated(plain: ADF, source: Source, format: str, minimize: bool | None) -> ADF:
    minimize = plain.minimize if minimize is None else minimize
    offset, scale = _counted_constants(source, format)
    if (offset, scale, minimize) == (0, 1, plain.minimize):
        return plain
    return RestatedInstance(plain, offset, scale, minimize)


def _counted_constants(source: Source, format: str) -> tuple[float, float]:
    offsets, scales = _stated(source, "offset"), _stated(source, "scale")
    # A scale has a known meaning only beside an offset, as QUBOTools writes the two.
    has_scale = format in _QUBO and bool(offsets)
    offset = _counted(source, "offset", offsets, 0.0, format in _WITH_OFFSET)
    scale = _counted(source, "scale", scales, 1.0, has_scale)
    if format == "orlib" and int(source.first.words[0]) > 1:
        for constant in offsets + scales * has_scale:
            if constant.line > source.first.number:
                cause = (
                    "this constant could be for one instance or for all. For all, put it on top."
                )
                raise source.error(constant.line, cause)
    return offset, scale


def _stated(source: Source, name: str) -> list[Constant]:
    constants = []
    for line, found in source.comments(re.compile(_STATEMENT % _NAMES[name])):
        if is_number(rest := found[1]):
            constants.append(Constant(float(rest), line))
        else:
            source.warn(line, f"the {name} is not counted, since {shown(rest)} is not a number.")
    return constants


def _counted(
    source: Source, name: str, stated: list[Constant], neutral: float, is_allowed: bool
) -> float:
    if all(constant.value == neutral for constant in stated):
        return neutral
    value, line = stated[0]
    if not is_allowed:
        source.warn(line, f"the {name} is not counted: values are those of the entries alone.")
        return neutral
    if len(stated) > 1:
        cause = f"line {line} has stated the {name} already. Keep one of the two."
        raise source.error(stated[1].line, cause)
    if abs(value) > LARGEST:
        raise source.error(line, f"the {name} is too large to compute with.")
    return value

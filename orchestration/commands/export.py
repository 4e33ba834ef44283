"""`eda export`"""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from eda_core import InputError
from orchestration.config.documents import as_yaml
from orchestration.config.studies import exported
from orchestration.output.files import check_output, write_output
from orchestration.store import Store
from orchestration.store.bundles import inputs_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a study, as `eda status` lists it")
    parser.add_argument("--out", metavar="FILE", type=Path, help="default: standard output")


def run(args: Namespace) -> int:
    check_output(args.out)
    with Store() as store, store.snapshot():
        study = store.study(args.name)
        check_output(args.out, inputs_of(store, study))
        document = exported(store, study)
    old = args.out.read_bytes() if args.out and args.out.is_file() else b""
    if old and not re.search(rb"^provenance:.*^files:", old, re.MULTILINE | re.DOTALL):
        raise InputError(
            f"{args.out} exists and is no export, so it would be lost. Give another name."
        )
    write_output(args.out, as_yaml(document).encode())
    return 0

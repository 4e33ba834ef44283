"""`eda results`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from eda_core import InputError
from orchestration.analysis.tables import TABLES, table
from orchestration.messages import counted, say
from orchestration.output.display import narrowed
from orchestration.output.formats import FORMAT_BY_SUFFIX, TEXT_FORMATS
from orchestration.store import Store

_FORMATS = (*TEXT_FORMATS, "parquet")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a study, as `eda status` lists it")
    parser.add_argument("--table", choices=TABLES, default="cells", help="default: cells")
    parser.add_argument("--format", choices=_FORMATS, help="default: as --out ends, or table")
    parser.add_argument(
        "--over",
        metavar="KEY",
        action="append",
        default=[],
        help="pool the values of a setting, such as problem.instance; may be repeated",
    )
    parser.add_argument("--out", metavar="FILE", type=Path, help="default: standard output")
    parser.add_argument("--wide", action="store_true", help="every column, in table and latex too")


def run(args: Namespace) -> int:
    form = args.format or FORMAT_BY_SUFFIX.get(args.out and args.out.suffix, "table")
    if form == "parquet" and not args.out and sys.stdout.isatty():
        raise InputError("Parquet is not text. Give --out FILE, or redirect the output.")
    over = [key for keys in args.over for key in keys.split(",")]
    with Store() as store, store.snapshot():
        frame = table(store, args.name, args.table, over)
    if "failed" in frame and (failed := int(frame["failed"].sum())):
        say(f"{counted(failed, 'trial')} failed, and no measure counts them. See --table trials.")
    if form in ("table", "latex") and not args.wide:
        frame = narrowed(frame, args.table)
    if form == "parquet":
        content = frame.to_parquet(index=False)
    else:
        content = TEXT_FORMATS[form](frame).encode()
    if args.out:
        args.out.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
    return 0

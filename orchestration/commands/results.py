"""`eda results`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from eda_core import InputError
from orchestration.analysis.tables import TABLES, caveats, table
from orchestration.messages import say
from orchestration.output.display import narrowed
from orchestration.output.files import check_output, write_output
from orchestration.output.formats import TEXT_FORMATS, format_for, packed_for
from orchestration.store import Store
from orchestration.store.bundles import edit_warning, inputs_of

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
    check_output(args.out)
    form = format_for(args.out, args.format, _FORMATS)
    if form == "parquet" and not args.out and sys.stdout.isatty():
        raise InputError("Parquet is not text. Give --out FILE, or redirect the output.")
    over = [key for keys in args.over for key in keys.split(",")]
    with Store() as store, store.snapshot():
        study = store.study(args.name)
        check_output(args.out, inputs_of(store, study) if args.out else ())
        frame = table(store, study.id, args.table, over)
        for warning in filter(None, [edit_warning(store, study), *caveats(frame)]):
            say(warning)
    if form in ("table", "latex") and not args.wide:
        frame = narrowed(frame, args.table)
    if form == "parquet":
        content = frame.to_parquet(index=False)
    else:
        content = TEXT_FORMATS[form](frame).encode()
    write_output(args.out, packed_for(args.out, content))
    return 0

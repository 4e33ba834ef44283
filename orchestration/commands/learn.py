"""`eda learn`"""

import io
import json
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from eda_core import FactorizedModel, InputError, Strings, learn_network
from eda_core.readers.table import Table, read_table
from eda_core.structure.bic import ALPHA, MAX_PARENTS
from eda_core.structure.network import LearnedNetwork
from orchestration.messages import counted, say
from orchestration.output.files import check_output, require_folder_of, write_files

PICTURES = (".png", ".svg", ".pdf")
OUTPUTS = (".bif", ".graphml", *PICTURES)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", type=Path, help="a table whose columns have two values each")
    add("--alpha", type=float, default=ALPHA, help="the weight of BIC's penalty (%(default)s)")
    add("--max-parents", type=int, default=MAX_PARENTS, metavar="K", help="(%(default)s)")
    add(
        "--header",
        action=BooleanOptionalAction,
        help="whether the first row holds names; by default its cells tell",
    )
    add("--ignore", action="append", default=[], metavar="COLUMN", help="leave a column out")
    add(
        "--out",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help=f"export or draw the network, by the file's ending: {', '.join(OUTPUTS)}",
    )
    add("--json", action="store_true", help='print only {"arcs", "score"}')


def run(args: Namespace) -> int:
    for path in args.out:
        _check_output(path, args.data)
    table = read_table(args.data, args.header, args.ignore)
    for note in table.notes:
        say(note)
    network = learn_network(table.rows, args.alpha, args.max_parents)
    write_files({path: _rendered(network, table, path.suffix.lower()) for path in args.out})
    for path in args.out:
        say(f"Wrote {path}.")
    arcs = [[table.names[parent], table.names[child]] for parent, child in network.arcs]
    if args.json:
        print(json.dumps({"arcs": arcs, "score": network.score}))
        return 0
    rows, columns = table.rows.shape
    print(
        f"{counted(len(arcs), 'arc')} among {counted(columns, 'column')}, from "
        f"{counted(rows, 'row')}. BIC at alpha {args.alpha:g}: {network.score:,.2f}"
    )
    for parent, child in arcs:
        print(f"{parent} -> {child}")
    return 0


def _check_output(path: Path, data: Path) -> None:
    if path.suffix.lower() not in OUTPUTS:
        raise InputError(f"--out {path} must end in one of {', '.join(OUTPUTS)}.")
    require_folder_of(path)
    check_output(path, [data])


def _rendered(network: LearnedNetwork, table: Table, suffix: str) -> bytes:
    # Matplotlib and NetworkX are slow to load, so only the one that is needed does.
    if suffix in PICTURES:
        from eda_core.drawing import draw_network

        picture = io.BytesIO()
        figure = draw_network(network, labels=table.names)
        figure.savefig(picture, format=suffix[1:], dpi=150, bbox_inches="tight")
        return picture.getvalue()
    from eda_core.models.export import bif_words, to_bif, to_graphml

    if suffix == ".graphml":
        return to_graphml(network, table.names).encode()
    for name, word in zip(table.names, bif_words(table.names), strict=True):
        if word != name:
            say(f"BIF takes only plain words, so {name!r} is written as {word}.")
    model = FactorizedModel.estimate(network, Strings.pack(table.rows))
    return to_bif(model, table.names, table.states).encode()

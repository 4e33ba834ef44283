"""`eda export`"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from orchestration.store import Store


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a study, as `eda status` lists it")
    parser.add_argument("--out", metavar="FILE", type=Path, help="default: standard output")


def run(args: Namespace) -> int:
    with Store() as store:
        study = store.study(args.name)
        config = dict(study.config)
        files = {
            label: {name: store.file(digest) for name, digest in digests.items()}
            for label, digests in config.pop("files").items()
        }
    document = _literal(config | {"provenance": study.provenance}) | {"files": files}
    content = OmegaConf.to_yaml(document).encode()
    if args.out:
        args.out.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
    return 0


def _literal(value: Any) -> Any:
    """With `${` escaped, which Hydra would read as an interpolation."""
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return value.replace("${", "\\${") if isinstance(value, str) else value

"""The command line. Nothing here imports torch before the environment has been arranged."""

import argparse
import gc
import os
import sys
from pathlib import Path

from . import environment
from .backends import BACKENDS
from .errors import Broken, Refused
from .protocol import Channel, Json


def main() -> int:
    arguments = _parser().parse_args()
    if arguments.command == "import":
        return _import(arguments.script, arguments.output)
    return _serve(arguments.backend, arguments.device, arguments.sanitize)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Strain's adapter for PyTorch's compilers.")
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="answer the worker protocol on standard input")
    serve.add_argument("backend", choices=sorted(BACKENDS))
    serve.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    serve.add_argument("--sanitize", action="store_true", help="build kernels with ASan")
    importer = commands.add_parser("import", help="write a script or a .pt2 archive as a graph")
    importer.add_argument("script", type=Path)
    importer.add_argument("-o", "--output", type=Path, required=True)
    return parser


def _serve(backend: str, device: str, sanitize: bool) -> int:
    # Importing PyTorch makes millions of objects and hardly any garbage.
    gc.disable()
    channel = None
    try:
        environment.enter(device, sanitize)
        channel = Channel.from_standard_streams()
        environment.require_torch()
        from .worker import Worker

        worker = Worker(backend, device, sanitize, channel)
    except Exception as error:
        cause = str(error) if isinstance(error, Broken) else f"{type(error).__name__}: {error}"
        reply: Json = {"broken": f"{sys.executable}: {cause}"}
        (channel or Channel.from_standard_streams()).serve(lambda request: reply)
        return 3
    with worker:
        channel.serve(worker.answer)
    # Tearing PyTorch down takes a second and does nothing for us.
    os._exit(0)


def _import(script: Path, output: Path) -> int:
    try:
        gc.disable()
        environment.require_torch()
        gc.enable()
        from .importer import import_file

        import_file(script, output)
    except Refused as error:
        print(f"strain: cannot import {script}: {error}", file=sys.stderr)
        return 2
    except Broken as error:
        print(f"strain: {sys.executable}: {error}", file=sys.stderr)
        return 3
    return 0

"""The command line. Nothing here imports torch before the environment has been arranged."""

import argparse
import gc
import os
import sys
from pathlib import Path

from .backends import tensor_device
from .errors import Broken, Refused
from .protocol import Channel, Json
from .setup import environment, packages
from .worker import limits


def main() -> int:
    arguments = _parser().parse_args()
    if arguments.command == "import":
        return _import(arguments.script, arguments.output)
    if arguments.command == "install":
        return _install(arguments.backend)
    limits.chosen_seconds = arguments.timeout
    return _serve(arguments.backend, arguments.device, arguments.sanitize, arguments.installed)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Strain's adapter for PyTorch's compilers.")
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="answer the worker protocol on standard input")
    serve.add_argument("backend", help="a target's name, or an adapter's file")
    serve.add_argument("--device", default="cpu")
    serve.add_argument("--timeout", type=float, help="seconds for one test")
    serve.add_argument("--installed", action="store_true", help="use the target's own environment")
    serve.add_argument("--sanitize", action="store_true", help="build kernels with ASan")
    commands.add_parser("install", help="make a target's environment").add_argument("backend")
    importer = commands.add_parser("import", help="write a script or a .pt2 archive as a graph")
    importer.add_argument("script", type=Path)
    importer.add_argument("-o", "--output", type=Path, required=True)
    return parser


def _install(backend: str) -> int:
    try:
        if (needed := packages.environment_of(backend)) is None:
            raise Refused(
                f"there is nothing to install for '{backend}'. Choose iree, onnxruntime, "
                "tensorrt, or an adapter's .py file that lists what it REQUIRES"
            )
        needed.install()
    except (Refused, Broken, OSError) as error:
        print(f"strain: {error}", file=sys.stderr)
        return 2 if isinstance(error, Refused) else 3
    print(f"strain: {backend} is installed in {needed.folder}", file=sys.stderr)
    return 0


def _python_for(backend: str) -> str:
    needed = packages.environment_of(backend)
    if needed is not None and not needed.is_installed:
        raise needed.missing()
    return sys.executable if needed is None else str(needed.python)


def _serve(backend: str, device: str, sanitize: bool, installed: bool) -> int:
    # Importing PyTorch makes millions of objects and hardly any garbage.
    gc.disable()
    channel = None
    try:
        python = _python_for(backend) if installed else sys.executable
        uses_gpu = device != "cpu" or tensor_device(backend, device) != "cpu"
        environment.enter("cuda" if uses_gpu else "cpu", sanitize, python)
        channel = Channel.from_standard_streams()
        environment.require_torch()
        from .worker.server import Worker

        worker = Worker(backend, device, sanitize, channel)
    except Exception as error:
        reply = _reply_to_failed_start(error, backend)
        (channel or Channel.from_standard_streams()).serve(lambda request: reply)
        return 3
    with worker:
        channel.serve(worker.answer)
    # Tearing PyTorch down takes a second and does nothing for us.
    os._exit(0)


def _reply_to_failed_start(error: Exception, backend: str) -> Json:
    if isinstance(error, Refused):
        return {"refused": str(error)}
    cause = str(error) if isinstance(error, Broken) else f"{type(error).__name__}: {error}"
    lacks_package = isinstance(error, ImportError) or isinstance(error.__cause__, ImportError)
    if lacks_package and (needed := packages.environment_of(backend)):
        cause += f"\n{needed.missing()}"
    return {"broken": f"{sys.executable}: {cause}"}


def _import(script: Path, output: Path) -> int:
    try:
        gc.disable()
        environment.require_torch()
        gc.enable()
        from .recorder import import_file

        import_file(script, output)
    except Refused as error:
        print(_printable(f"strain: cannot import {script}: {error}"), file=sys.stderr)
        return 2
    except Broken as error:
        print(f"strain: {sys.executable}: {error}", file=sys.stderr)
        return 3
    return 0


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)

"""The command line. Nothing here imports torch before the environment has been arranged."""

import argparse
import gc
import os
import sys
from pathlib import Path

from .backends import adapter_file, tensor_device
from .errors import Broken, Refused
from .programs.runner import run_program
from .protocol import Channel, Json
from .setup import environment, packages, triton_package
from .worker import limits


def main() -> int:
    arguments = _parser().parse_args()
    if arguments.command == "import":
        return _import(arguments.words, arguments.module, arguments.output)
    if arguments.command == "install":
        return _install(arguments.backend)
    limits.chosen_seconds = arguments.timeout
    if arguments.command == "program":
        environment.enter_for_program(arguments.sanitize)
        return run_program(
            arguments.words[0], arguments.module, arguments.words[1:], arguments.simulate
        )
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
    program = commands.add_parser("program", help="run a program, and have its calls judged")
    program.add_argument("--module", action="store_true")
    program.add_argument("--simulate", action="store_true", help="compile as inductor-sim does")
    program.add_argument("--sanitize", action="store_true")
    program.add_argument("--timeout", type=float, help="seconds for one call")
    program.add_argument("words", nargs="+", help="the program and its arguments")
    commands.add_parser("install", help="make a target's environment").add_argument("backend")
    importer = commands.add_parser("import", help="write a script or a .pt2 archive as graphs")
    importer.add_argument("--module", action="store_true")
    importer.add_argument("words", nargs="+", help="the script and its arguments")
    importer.add_argument("-o", "--output", type=Path, required=True, help="a folder")
    return parser


def _install(backend: str) -> int:
    try:
        if backend == triton_package.TARGET:
            folder = triton_package.install()
        elif needed := packages.environment_of(backend):
            needed.install()
            folder = needed.folder
        else:
            raise Refused(
                f"there is nothing to install for '{backend}'. Choose inductor-sim, iree, "
                "onnxruntime, openvino, tensorrt, tvm, or an adapter's .py file that lists what it "
                "REQUIRES"
            )
    except (Refused, Broken, OSError) as error:
        print(f"strain: {error}", file=sys.stderr)
        return 2 if isinstance(error, Refused) else 3
    print(f"strain: {backend} is installed in {folder}", file=sys.stderr)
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
        python = (
            _python_for(backend) if installed and not environment.is_entered() else sys.executable
        )
        on_gpu = tensor_device(backend, device) != "cpu"
        # An adapter may move its tensors to a GPU by itself.
        hides_gpus = device == "cpu" and not on_gpu and adapter_file(backend) is None
        environment.enter(hides_gpus, sanitize, python, on_gpu)
        channel = Channel.from_standard_streams()
        if backend == triton_package.TARGET:
            triton_package.add_to_path()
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


def _import(words: list[str], is_module: bool, output: Path) -> int:
    try:
        gc.disable()
        environment.require_torch()
        gc.enable()
        from .recorder.files import import_program

        import_program(words, is_module, output)
    except Broken as error:
        print(f"strain: {sys.executable}: {error}", file=sys.stderr)
        return 3
    return 0

"""The process environment under which PyTorch is tested."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from ..errors import Broken
from . import cache, gpu, gpu_sanitizer

OLDEST_RELEASE = (2, 7)
_ARRANGED = "STRAIN_TORCH_ARRANGED"
_REAL_COMPILER = "STRAIN_TORCH_CXX"
_ASAN_OPTIONS = "detect_leaks=0:alloc_dealloc_mismatch=0:detect_odr_violation=0:handle_abort=1"
# CUDA maps memory in that gap.
_ASAN_OPTIONS += ":protect_shadow_gap=0"


def is_entered() -> bool:
    """Whether this is the process that `enter` has made, and has yet to call it again."""
    return _ARRANGED in os.environ


def enter(
    hides_gpus: bool, sanitize: bool, python: str = sys.executable, on_gpu: bool = False
) -> None:
    """Re-executes this process, once, in the Python and the environment that a worker needs."""
    if os.environ.pop(_ARRANGED, None):
        return
    gpu.ask_without_starting_cuda()
    launcher, variables = gpu_sanitizer.launcher() if sanitize and on_gpu else ([], {})
    variables |= _isolating_variables(hides_gpus) | _toolchain_variables(sanitize and not on_gpu)
    _execute([*launcher, python], variables)


def enter_for_program(sanitize: bool) -> None:
    """The same for a user's program, whose threads and devices are its own affair."""
    if not os.environ.pop(_ARRANGED, None):
        _execute([sys.executable], _toolchain_variables(sanitize))


def _execute(command: list[str], variables: dict[str, str]) -> None:
    os.execve(command[0], [*command, *sys.argv], {**os.environ, **variables, _ARRANGED: "1"})


def require_torch() -> None:
    try:
        import torch
    except Exception as error:
        raise Broken(f"cannot import torch: {type(error).__name__}: {error}") from error
    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < OLDEST_RELEASE:
        raise Broken(f"PyTorch {torch.__version__} is too old; Strain needs 2.7 or later")


def compiler() -> str | None:
    """The C++ compiler: $CXX, or the one beside this Python, or the one on PATH."""
    if chosen := os.environ.get(_REAL_COMPILER) or os.environ.get("CXX"):
        return shutil.which(chosen)
    beside = str(Path(sys.base_prefix, "bin"))
    return shutil.which("g++", path=beside) or shutil.which("g++") or shutil.which("clang++")


def require_compiler() -> str:
    if found := compiler():
        return found
    if chosen := os.environ.get("CXX"):
        raise Broken(f"CXX names {chosen}, which is not a program")
    raise Broken("there is no C++ compiler: install g++, or set CXX")


def compiler_version() -> str:
    program = require_compiler()
    result = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    if result.returncode != 0 or not result.stdout:
        raise Broken(f"the C++ compiler {program} does not run: {result.stderr.strip()}")
    return result.stdout.splitlines()[0]


def conda_sleef() -> Path | None:
    """conda-forge's Inductor silently emits scalar code unless this library is preloaded."""
    library = Path(sys.base_prefix, "lib", "libsleef.so")
    return library if library.exists() else None


def _isolating_variables(hides_gpus: bool) -> dict[str, str]:
    variables = {
        "OMP_NUM_THREADS": "1",
        "MKL_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "OMP_WAIT_POLICY": "passive",
        "PYTHONHASHSEED": "0",
        "PYTHONWARNINGS": "ignore",
    }
    if hides_gpus:
        # Autograd starts a thread for each GPU that it sees, and then cannot be forked.
        variables["CUDA_VISIBLE_DEVICES"] = ""
    return variables


def _toolchain_variables(sanitize: bool) -> dict[str, str]:
    variables = {"LIBC_FATAL_STDERR_": "1"}
    if Path(sys.base_prefix, "conda-meta").is_dir():
        variables["CONDA_PREFIX"] = sys.base_prefix
        variables["PATH"] = os.pathsep.join(
            [f"{sys.prefix}/bin", f"{sys.base_prefix}/bin", *os.get_exec_path()]
        )
    if found := compiler():
        variables["CXX"] = variables[_REAL_COMPILER] = found

    preloads = os.environ.get("LD_PRELOAD", "").replace(":", " ").split()
    if sleef := conda_sleef():
        preloads.append(str(sleef))
    if sanitize:
        # ASan must come first, and must find the C++ runtime to intercept exceptions.
        preloads[:0] = [_runtime_library("libasan.so"), _newest_cpp_runtime()]
        variables["CXX"] = str(_sanitizing_compiler())
        variables["ASAN_OPTIONS"] = _ASAN_OPTIONS
    variables["LD_PRELOAD"] = ":".join(dict.fromkeys(preloads))
    return variables


def _runtime_library(name: str) -> str:
    beside = Path(sys.base_prefix, "lib", name)
    program = require_compiler()
    if beside.exists() and Path(program).is_relative_to(sys.base_prefix):
        return str(beside)
    command = [program, f"-print-file-name={name}"]
    path = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    if not os.path.isabs(path):
        raise Broken(f"--sanitize needs {name}, which {program} does not have")
    return path


def _newest_cpp_runtime() -> str:
    """One copy serves both PyTorch and the kernels, which may each have been built for another."""
    name = "libstdc++.so.6"
    copies = [Path(_runtime_library(name)), Path(sys.base_prefix, "lib", name)]

    def version(path: Path) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", path.resolve().name)]

    return str(max(filter(Path.exists, copies), key=version))


def _sanitizing_compiler() -> Path:
    program = require_compiler()
    script = (
        "#!/bin/sh\nunset LD_PRELOAD\n"
        f'exec {shlex.quote(program)} "$@" -fsanitize=address -fno-omit-frame-pointer -g1 -O1\n'
    )

    def write(path: Path) -> None:
        path.write_text(script)
        path.chmod(0o755)

    # Inductor tells compilers apart by their file names.
    return cache.built_once(
        cache.folder() / f"asan-{cache.digest(script)}" / Path(program).name, write
    )

"""Builds the C++ kernels of many tests in one run of the compiler.

Most of a small kernel's cost is the compiler reading headers. So a test's fork only notes its
kernels, and asks for them when it first calls one. The parent then builds those of all waiting
forks into one library, with Inductor's own flags. Whatever does not fit this scheme, or does not
compile in it, is built by Inductor in the ordinary way.
"""

import contextlib
import ctypes
import itertools
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._inductor import config
from torch._inductor.async_compile import AsyncCompile

from ..setup import cache
from ..setup.installation import installation_key
from ..worker.forks import Ask
from . import toolchain

_HOOK = "cpp_pybinding"
_BUILD_SETTINGS = (
    "cpp.simdlen",
    "cpp.enable_unsafe_math_opt_flag",
    "cpp.enable_floating_point_contract_flag",
)
_LIBRARIES_KEPT = 200
_BUILD_SECONDS = 300
_INCLUDE = re.compile(r"^\s*#\s*include\s*(\S+)", re.MULTILINE)
_ENTRY = re.compile(r'extern "C"\s+void\s+kernel\(')
_NUMBER_FIELDS = {"int64_t": "integer", "uintptr_t": "integer", "float": "real"}
_PRELUDE = """
#include <exception>
#include <string>
union StrainArgument { void* pointer; long long integer; double real; };
static std::string strain_error;
"""


class _Argument(ctypes.Union):
    _fields_ = (
        ("pointer", ctypes.c_void_p),
        ("integer", ctypes.c_int64),
        ("real", ctypes.c_double),
    )


@dataclass(frozen=True)
class Kernel:
    command: tuple[str, ...]
    """The compiler and its flags, without files or libraries."""
    argument_types: tuple[str, ...]
    source: str

    @property
    def symbol(self) -> str:
        return f"kernel_{cache.digest(self.command, self.argument_types, self.source)}"

    def fields(self) -> list[str | None]:
        """The member of StrainArgument that carries each argument."""
        types = (kind.replace("const ", "") for kind in self.argument_types)
        return ["pointer" if kind.endswith("*") else _NUMBER_FIELDS.get(kind) for kind in types]

    def fits_a_batch(self) -> bool:
        one_header = len(_INCLUDE.findall(self.source)) == 1
        return one_header and len(_ENTRY.findall(self.source)) == 1 and all(self.fields())

    def batch_source(self) -> str:
        """The kernel in a namespace of its own, with an entry point that returns its error."""
        body = _ENTRY.sub("[[gnu::noinline]] static void kernel(", _INCLUDE.sub("", self.source))
        typed = enumerate(zip(self.argument_types, self.fields(), strict=True))
        arguments = ", ".join(f"({kind})arguments[{i}].{field}" for i, (kind, field) in typed)
        return (
            f"namespace in_{self.symbol} {{\n{body}\n"
            f'extern "C" const char* {self.symbol}(const StrainArgument* arguments) {{\n'
            f"  try {{ kernel({arguments}); return nullptr; }}\n"
            "  catch (const std::exception& e) { return (strain_error = e.what()).c_str(); }\n"
            "}}\n"
        )


@contextlib.contextmanager
def skipping_kernels() -> Iterator[None]:
    """Compiled functions build no kernels, and so return garbage."""
    with mock.patch.object(AsyncCompile, _HOOK, lambda *_: lambda *_: None, create=True):
        yield
    with contextlib.suppress(Exception):
        _inductor_command()  # Fills Inductor's caches of facts about the compiler.


class BatchBuilder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._installation = (installation_key(), toolchain.processor())
        self._numbers = itertools.count()
        self._libraries: dict[str, Path] = {}
        """By symbol. Kept between batches, since a reducer's candidates share many kernels."""

    def defer_builds(self, ask: Ask) -> None:
        """In a fork: makes Inductor's kernels wait for `build_all`."""
        build_plainly = getattr(AsyncCompile, _HOOK, None)
        if build_plainly is None:
            return
        pending: list[Kernel] = []

        def load(kernel: Kernel, plainly: Callable[[], Any]) -> Any:
            if kernel in pending:
                self._libraries.update(ask(pending))
                pending.clear()
            library = self._libraries.get(kernel.symbol)
            return _bind(library, kernel) if library else plainly()

        def note(compiler: Any, argument_types: Sequence[str], source: str) -> Any:
            # The graph's options hold only while it is being compiled.
            settings = {name: getattr(config, name) for name in _BUILD_SETTINGS}

            def plainly() -> Any:
                with config.patch(settings):
                    return build_plainly(compiler, argument_types, source)

            try:
                kernel = Kernel(_inductor_command(), tuple(argument_types), source)
            except (AttributeError, ImportError, TypeError):
                return plainly()  # This release's internals differ.
            if not kernel.fits_a_batch():
                return plainly()
            if kernel.symbol not in self._libraries:
                pending.append(kernel)
            loaded: list[Any] = []

            def call(*arguments: Any) -> None:
                if not loaded:
                    loaded.append(load(kernel, plainly))
                loaded[0](*arguments)

            return call

        setattr(AsyncCompile, _HOOK, note)

    def build_all(self, requests: list[list[Kernel]]) -> list[dict[str, Path]]:
        """In the parent: for each request, the libraries of those kernels that compiled."""
        by_command: dict[tuple[str, ...], list[Kernel]] = {}
        for kernel in dict.fromkeys(itertools.chain(*requests)):
            if kernel.symbol not in self._libraries:
                by_command.setdefault(kernel.command, []).append(kernel)
        for kernels in by_command.values():
            while kernels:
                kernels = self._build(kernels)
        symbols = [[kernel.symbol for kernel in request] for request in requests]
        return [
            {s: self._libraries[s] for s in wanted if s in self._libraries} for wanted in symbols
        ]

    def trim(self) -> None:
        """Bounds the disk that libraries take. No fork may be waiting."""
        if len(set(self._libraries.values())) > _LIBRARIES_KEPT:
            self._libraries.clear()
            shutil.rmtree(self._folder)

    def _build(self, kernels: list[Kernel]) -> list[Kernel]:
        """Returns the kernels that deserve another try, without those that broke this one."""
        command = kernels[0].command
        self._folder.mkdir(exist_ok=True)
        library = self._folder / f"batch{next(self._numbers)}.so"
        # A file for each kernel lets diagnostics and sanitizer reports name it.
        files = [self._folder / f"{kernel.symbol}.cpp" for kernel in kernels]
        for kernel, file in zip(kernels, files, strict=True):
            file.write_text(kernel.batch_source())
        unit = library.with_suffix(".cpp")
        unit.write_text("".join(f'#include "{file.name}"\n' for file in files))
        try:
            header = self._precompiled_header(command)
            _run([*command, "-include", str(header), "-shared", str(unit), "-o", str(library)])
        except subprocess.CalledProcessError as error:
            innocent = [kernel for kernel in kernels if kernel.symbol not in error.stderr]
            return innocent if len(innocent) < len(kernels) else []
        except subprocess.TimeoutExpired:
            return []
        self._libraries.update({kernel.symbol: library for kernel in kernels})
        return []

    def _precompiled_header(self, command: tuple[str, ...]) -> Path:
        # Older releases keep the header in the Python package, and include a copy of it.
        packaged = Path(torch.__file__).parent / "_inductor/codegen/cpp_prefix.h"
        prefix = f'"{packaged}"' if packaged.exists() else "<torch/csrc/inductor/cpp_prefix.h>"
        text = f"#include {prefix}{_PRELUDE}"
        header = toolchain.header_folder() / f"{cache.digest(self._installation, command, text)}.h"
        cache.built_once(header, lambda path: path.write_text(text))
        compiled = cache.built_once(
            header.with_suffix(".h.gch"),
            lambda path: _run([*command, "-x", "c++-header", str(header), "-o", str(path)]),
        )
        # Marks it as in use. If another worker has just evicted it, the compiler reads the text.
        with contextlib.suppress(FileNotFoundError):
            os.utime(compiled)
        return header


def _run(command: list[str]) -> None:
    subprocess.run(
        command, capture_output=True, errors="replace", check=True, timeout=_BUILD_SECONDS
    )


def _inductor_command() -> tuple[str, ...]:
    """How Inductor would compile a kernel under its present configuration."""
    from torch._inductor.codecache import CppPythonBindingsCodeCache
    from torch._inductor.cpp_builder import CppBuilder, CppTorchDeviceOptions
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    flags = CppPythonBindingsCodeCache.cpp_compile_command_flags
    options = CppTorchDeviceOptions(**flags, device_type="cpu", vec_isa=pick_vec_isa())
    words = shlex.split(
        CppBuilder(name="o", sources="SOURCE", BuildOption=options).get_command_line()
    )
    del words[words.index("-o") : words.index("-o") + 2]
    # Reading PyTorch's libraries would triple the link's time, and the process has them loaded.
    dropped = ("SOURCE", "-shared", "-l", "-L", "-Wl,")
    return (*(word for word in words if not word.startswith(dropped)), "-w", "-g0", "-pipe")


def _bind(library: Path, kernel: Kernel) -> Callable[..., None]:
    entry = getattr(ctypes.CDLL(str(library)), kernel.symbol)
    entry.restype = ctypes.c_char_p
    fields = kernel.fields()

    def call(*arguments: Any) -> None:
        packed = (_Argument * len(fields))()
        for slot, field, value in zip(packed, fields, arguments, strict=True):
            setattr(slot, str(field), value.data_ptr() if field == "pointer" else value)
        if (error := entry(packed)) is not None:
            raise RuntimeError(error.decode(errors="replace"))

    return call

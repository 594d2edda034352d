"""Turns exceptions and dead processes into outcomes whose messages group duplicates."""

import errno
import re
import signal
import traceback
from pathlib import Path

import torch

from ..errors import Failed, MemoryFault, NotRun, Unsupported
from ..protocol import Json

_MAX_LOG = 32_000
_MAX_MESSAGE = 160
_TORCH_FOLDER = str(Path(torch.__file__).parent) + "/"

# Exceptions that only carry another one out of the compiler.
_WRAPPERS = {
    "BackendCompilerFailed",
    "InductorError",
    "InternalTorchDynamoError",
    "LoweringException",
    "TorchRuntimeError",
}
_LIMITATION_TYPES = {
    "DataDependentOutputException": "a value that depends on data",
    "DynamicOutputShapeException": "a shape that depends on data",
    "FailOnRecompileLimitHit": "the recompile limit",
    "GuardOnDataDependentSymNode": "a branch that depends on data",
    "UnsupportedOperatorException": "an operator without a meta kernel",
    "Unsupported": "Dynamo cannot capture the whole graph",
    "UserError": "Dynamo cannot capture the whole graph",
}
_INDUCTOR_READS_A_VALUE = ("InductorError", "DataDependentOutputException")
_LIMITATION_TEXTS = {
    r"aot_autograd\(\) does not yet handle": "AOTAutograd does not handle these aliased inputs",
    r"aliased inputs that are mutated in the graph|mutation on a view chain": (
        "AOTAutograd does not handle these aliased inputs"
    ),
    r"Cannot functionalize a graph|mutations on storage_offset|Found a graph input that had its "
    r"metadata mutated|Found an input that received a metadata mutation|Found a graph input that "
    r"requires gradients, and received a mutation|Mutating module attribute": (
        "export does not handle this mutation"
    ),
    r"\bis banned\b|not allowed in the functionalization pass": "functionalization bans this write",
    r"(?:in|during) the backward(?: pass)?\. This is not supported": "a write in the backward pass",
    r"CUDA(?: error:)? out of memory|\[CUDA\]: out of memory|CU\w+_STATUS_ALLOC_FAILED": (
        "the GPU's memory is full"
    ),
    r"does not support RNG ops in recompute regions": "a random operator in this checkpoint",
    r"(?s)captured completely.*config\.capture_(?:scalar_outputs|dynamic_output_shape_ops)": (
        "a block that reads data, which Dynamo is not set to capture"
    ),
    r"does not currently support double backward": "double backward",
    r"No choices to select.*adding ATEN": "a product that none of the chosen GEMM back ends takes",
}
_ALLOCATOR_ABORT = re.compile(
    r"^(?:(?:free|malloc|realloc|munmap_chunk|malloc_consolidate|tcache\w*)\(\): .*|corrupted .*"
    r"|double free or corruption.*|Fatal glibc error: malloc.*|\*\*\* stack smashing detected.*)",
    re.MULTILINE,
)
# No room for a file or a process. `execve` gives EFAULT if another thread grows the environment.
_MACHINES_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.ENFILE, errno.EAGAIN, errno.EFAULT}
_GPU_ACCESS = re.compile(r"illegal memory access|misaligned address")
_FATAL_SIGNALS = {"Floating-point exception": signal.SIGFPE, "Segmentation fault": signal.SIGSEGV}
# In order: each replacement sees the text that the earlier ones left.
_VARYING = [
    (r"(?:/[\w.+@-]+){2,}(?::\d+)*", "PATH"),
    (r"\b(?:torch\.ops\.)?(?:aten|prims)(?:\.|::)[\w.]+", "OP"),
    (r"\btorch\.(?:b?float|u?int|complex)\d+\b|\btorch\.bool\b", "DTYPE"),
    (r"\b(?:Float|Double|Half|BFloat16|Long|Int|Short|Char|Byte|Bool)\b", "DTYPE"),
    (r"""(?<!\w)(?:'[^']*'|"[^"]*"|\u2018[^\u2019]*\u2019|`[^`]*`)""", "_"),
    (r"\b0x[0-9a-f]+\b|\b[A-Za-z_]*\d\w*\b", "N"),
    (r"(?<=[ (\[])-N|N\.N", "N"),
]
_FAKE_TENSOR_ERROR = re.compile(r"""with fake tensors: .*?: got (\w+)\(\\?['"]?(.*)""")
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")

_ARITHMETIC = re.compile(r"(?:\bN\b|\0)(?:\s*(?:[-+*/,%]+|[<>=!]=?)\s*(?:N\b|\0))+")


def outcome_of_exception(error: BaseException) -> Json:
    if isinstance(inner := _unwrap(error), Unsupported | Failed):
        error = inner
    if isinstance(error, Unsupported):
        log = "".join(traceback.format_exception(error.__cause__)) if error.__cause__ else ""
        return {"status": "unsupported", "message": str(error), "log": shorten(log)}
    if isinstance(error, NotRun):
        return {"status": "compiled"}
    if isinstance(error, Failed):
        outcome = {"status": error.status, "message": str(error), "log": shorten(error.log)}
        notes = {**error.notes, **({"cause": error.cause} if error.cause else {})}
        return {**outcome, "notes": notes} if notes else outcome
    if isinstance(error, MemoryFault):
        return {"status": "memory", "message": error.title, "log": str(error)}
    log = shorten("".join(traceback.format_exception(error)))
    cause = _unwrap(error)
    # Dynamo has accepted the function by then, so it is Inductor's own code that reads a value.
    is_own_read = (type(error).__name__, type(cause).__name__) == _INDUCTOR_READS_A_VALUE
    if not is_own_read and (limitation := _limitation(error) or _limitation(cause)):
        return {"status": "unsupported", "message": limitation, "log": log}
    if access := _GPU_ACCESS.search(str(cause)):
        return {"status": "memory", "message": f"CUDA: {access[0]}", "log": log}
    return {"status": "error", "message": title_of(cause), "log": log}


def passed_through_compiler(error: BaseException) -> bool:
    """Whether it was raised while compiling, or within compiled code."""
    parts = ("_dynamo/output_graph", "_dynamo/convert_frame", "_functorch/_aot", "_inductor/")
    files = (frame.filename for frame in traceback.extract_tb(error.__traceback__))
    is_dynamos = type(error).__module__.startswith(("torch._dynamo", "torch._inductor"))
    return is_dynamos or any(file.removeprefix(_TORCH_FOLDER).startswith(parts) for file in files)


def broken_environment(error: BaseException) -> str | None:
    """The cause, if the machine is to blame and not the compiler."""
    cause = _unwrap(error)
    is_machines = isinstance(cause, OSError) and cause.errno in _MACHINES_ERRORS
    return str(cause) if is_machines or type(cause).__name__ == "InvalidCxxCompiler" else None


def lacks_disk_space(error: BaseException | None) -> bool:
    while error is not None and getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
        error = error.__cause__ or error.__context__
    return error is not None


def outcome_of_death(exit_code: int, log: str) -> Json:
    """`exit_code` is negative for a signal. Call this while the kernels' sources still exist."""
    if summary := re.search(r"^SUMMARY: AddressSanitizer: ([\w-]+).*", log, re.MULTILINE):
        return _sanitizer_outcome(summary[0], summary[1], log)
    if _ALLOCATOR_ABORT.search(log):
        # Which of its checks the allocator trips over is chance.
        return {"status": "memory", "message": "the heap is corrupt", "log": shorten(log)}
    # Python's fault handler may itself die of another signal, in frames that generated code left.
    if first := re.search(r"^Fatal Python error: (.*)", log, re.MULTILINE):
        exit_code = -_FATAL_SIGNALS.get(first[1], -exit_code)
    how = (
        f"signal {signal.Signals(-exit_code).name}" if exit_code < 0 else f"exit status {exit_code}"
    )
    return {"status": "crash", "message": how, "log": shorten(log)}


def title_of(error: BaseException) -> str:
    """The exception's type, the innermost PyTorch function, and the text that does not vary."""
    kind, text = type(error).__name__, str(error).strip()
    if kind == "CppCompileError":
        first = re.search(r"\berror: (.*)", text.partition("Output:")[2] or text)
        return f"{kind}: {normalize(first[1] if first else text)}"
    if type(error).__module__.startswith("triton.compiler"):
        # Its text quotes the kernel first.
        while error.__cause__ is not None:
            error = error.__cause__
        return f"Triton's {kind}: {normalize(str(error).strip().rpartition(chr(10))[2])}"
    if kind.startswith("Observed") and (quoted := _FAKE_TENSOR_ERROR.search(text)):
        # Dynamo has kept only the text of the real exception.
        first_line = re.sub(r"""['"]\)['"]\)$""", "", quoted[2].partition("\\")[0])
        return f"{quoted[1]} on fake tensors: {normalize(first_line)}"
    frames = traceback.extract_tb(error.__traceback__)
    inside = [frame.name for frame in frames if frame.filename.startswith(_TORCH_FOLDER)]
    named = [name for name in inside if not name.startswith(("<", "__"))]
    place = f" in {named[-1]}" if named else ""
    return f"{kind}{place}: {normalize(text)}".removesuffix(": ")


def normalize(text: str) -> str:
    line = text.strip().partition("\n")[0][:2000]
    for pattern, replacement in _VARYING:
        line = re.sub(pattern, replacement, line)
    while _BRACKETED.search(line):
        line = _BRACKETED.sub("\0", line)
    line = _ARITHMETIC.sub("N", line)
    return " ".join(re.sub("\0+", "(..)", line).split())[:_MAX_MESSAGE]


def shorten(log: str) -> str:
    half = _MAX_LOG // 2
    return log if len(log) <= _MAX_LOG else f"{log[:half]}\n[...]\n{log[-half:]}"


def _unwrap(error: BaseException) -> BaseException:
    while type(error).__name__ in _WRAPPERS or _wraps_fake_tensor_error(error):
        inner = getattr(error, "inner_exception", None) or error.__cause__ or error.__context__
        if inner is None:
            break
        error = inner
    return error


def _wraps_fake_tensor_error(error: BaseException) -> bool:
    return str(error).startswith(("Dynamo failed to run FX node", "Failed running call_"))


def _limitation(error: BaseException) -> str | None:
    for pattern, reason in _LIMITATION_TEXTS.items():
        if re.search(pattern, str(error)):
            return reason
    names = (kind.__name__ for kind in type(error).__mro__ if kind.__module__.startswith("torch"))
    return next((_LIMITATION_TYPES[name] for name in names if name in _LIMITATION_TYPES), None)


def _sanitizer_outcome(summary: str, fault: str, log: str) -> Json:
    # The guard zones are poisoned by hand, which ASan reports under this name.
    fault = "heap-buffer-overflow" if fault == "use-after-poison" else fault
    access = re.search(r"^(READ|WRITE) of size", log, re.MULTILINE)
    line = re.sub(r"/\S*/", "", summary).replace("use-after-poison", fault)
    if frame := re.search(r"#\d+ \S+ in \S*kernel\S* (/\S+\.cpp):(\d+)", log):
        # The access may lie in a lambda of the kernel, which is an earlier frame in the same file.
        lines = re.findall(re.escape(frame[1]) + r":(\d+)", log)
        path, number = Path(frame[1]), int(lines[0])
        source = path.read_text().splitlines() if path.exists() else []
        if number <= len(source):
            line += f": {source[number - 1].strip()}"
            log += f"\nLine {number} of the kernel:\n{source[number - 1].strip()}\n"
    return {
        "status": "crash" if fault in ("SEGV", "ABRT", "FPE", "ILL", "BUS") else "memory",
        "message": f"AddressSanitizer: {fault}" + (f" ({access[1].lower()})" if access else ""),
        "log": shorten(log),
        "notes": {"line": line},
    }

"""Builds each kernel for sm_90 with the real Triton, and then launches it in the interpreter."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.runtime.triton_heuristics import CachingAutotuner
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack
from triton.runtime.errors import OutOfResources
from triton.runtime.jit import JITFunction, mangle_type

from .interpreter import interpret
from .memory import fault

_MOST_BLOCKS = 512
"""Beyond that, the configuration with the fewest is taken."""
_MOST_BLOCKS_REHEARSED = 16

choice = 0
"""Which of the autotuner's configurations gives the results. Any must be right."""
builds_each_config = True
"""Otherwise one configuration of each kernel is built, and the others are only interpreted."""

_own_launches: list[Callable[[list[torch.Tensor]], object]] = []
"""Those of a program's own kernels in an eager call, as functions of their tensors."""


@functools.cache
def install() -> None:
    CachingAutotuner.precompile = _build_first  # type: ignore[method-assign,assignment]
    CachingAutotuner.run = _run_tuned  # type: ignore[method-assign,assignment]
    JITFunction.run = functools.partialmethod(_run_plain, JITFunction.run)


@torch.library.custom_op("strain::launch", mutates_args=["written"])
def _launch_own(written: list[torch.Tensor], read: list[torch.Tensor], number: int) -> None:
    """As an operator, a launch shows in the trace of an eager call."""
    _own_launches[number]([*written, *read])


def _build_first(tuner: Any, *_: Any, **__: Any) -> None:
    _build(tuner, tuner.configs[choice % len(tuner.configs)])


def _build(tuner: Any, config: Any) -> None:
    built = vars(tuner).setdefault("strain_built", [])
    if config not in built and (builds_each_config or not built):
        built.append(config)
        # The autotuner would pass such a configuration over.
        with contextlib.suppress(OutOfResources):
            tuner._precompile_config(config)


def _run_tuned(tuner: Any, *given: Any, stream: Any = None, **keywords: Any) -> None:
    launches = [(config, *tuner._interpret_args_grid(given, config)) for config in tuner.configs]
    turn = choice + vars(tuner).setdefault("strain_launches", 0)
    tuner.strain_launches += 1
    chosen, other = (launches[(turn + step) % len(launches)] for step in (0, 1))
    if math.prod(chosen[2]) > _MOST_BLOCKS:
        chosen = min(launches, key=lambda launch: math.prod(launch[2]))
    if other is not chosen and math.prod(other[2]) <= _MOST_BLOCKS_REHEARSED:
        _launch(tuner, other, keywords, is_rehearsal=True)
    _launch(tuner, chosen, keywords, is_rehearsal=False)


def _launch(tuner: Any, launch: Any, keywords: Any, is_rehearsal: bool) -> None:
    config, given, grid = launch
    _build(tuner, config)
    kernel, meta = tuner.fn, tuner.triton_meta
    constants = {"num_warps": config.num_warps, "num_stages": config.num_stages}
    constants.update({**meta["constants"], **config.kwargs})
    passed = [p.name for p in kernel.params if not p.is_constexpr]
    if len(passed) != len(given):
        passed = [n for n in kernel.arg_names if n not in config.kwargs]
        passed = [n for n in passed if len(passed) == len(given) or n not in meta["constants"]]
    values = {**dict(zip(passed, given, strict=False)), **keywords, **constants}
    for position, *_ in meta["configs"][0]:
        name = kernel.arg_names[position]
        value = values[name]
        if past := (value.data_ptr() if isinstance(value, torch.Tensor) else value) % 16:
            detail = f"{name} of {kernel.__name__} is declared a multiple of 16, and is {past} past"
            raise fault("misaligned argument", f"{detail}\n\n{kernel.src}")
    types = {name: kind for name, kind in meta["signature"].items() if name not in constants}
    interpret(kernel, {name: values[name] for name in kernel.arg_names}, types, grid, is_rehearsal)


def _run_plain(
    kernel: Any, build: Any, *given: Any, grid: Any, warmup: bool, **keywords: Any
) -> Any:
    built = build(kernel, *given, grid=grid, warmup=True, **keywords)
    if warmup:
        return built
    bound = kernel.signature.bind(
        *given, **{k: keywords[k] for k in keywords.keys() & kernel.arg_names}
    )
    bound.apply_defaults()
    values = bound.arguments
    types = {p.name: mangle_type(values[p.name]) for p in kernel.params if not p.is_constexpr}
    sizes = grid(values) if callable(grid) else grid
    if not _get_current_dispatch_mode_stack():
        interpret(kernel, values, types, sizes, is_rehearsal=False)
        return built
    tensors = {name: one.detach() for name, one in values.items() if torch.is_tensor(one)}
    rehearsal = interpret(kernel, values, types, sizes, is_rehearsal=True)
    written = {name: one for name, one in tensors.items() if rehearsal.has_changed(one)}
    read = {name: one for name, one in tensors.items() if name not in written}

    def launch(given: list[torch.Tensor]) -> object:
        named = dict(zip([*written, *read], given, strict=True))
        return interpret(kernel, {**values, **named}, types, sizes, is_rehearsal=False)

    _own_launches.append(launch)
    torch.ops.strain.launch([*written.values()], [*read.values()], len(_own_launches) - 1)
    return built

"""An H100 for PyTorch's compilers to see, and for Triton to build for. Its memory is the CPU's."""

import contextlib
import ctypes
import functools
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import triton
from torch._dynamo.device_interface import CudaInterface
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.meta_utils import MetaConverter
from triton.backends.compiler import GPUTarget

from ...setup.native import library_from

GPU = torch.device("cuda", 0)

_PROPERTIES = types.SimpleNamespace(
    name="NVIDIA H100 80GB HBM3",
    major=9,
    minor=0,
    gcnArchName="",
    multi_processor_count=132,
    warp_size=32,
    max_threads_per_block=1024,
    max_threads_per_multi_processor=2048,
    regs_per_multiprocessor=65536,
    shared_memory_per_block=48 << 10,
    shared_memory_per_block_optin=227 << 10,
    shared_memory_per_multiprocessor=228 << 10,
    L2_cache_size=50 << 20,
    total_memory=80 << 30,
)
_ANSWERS: dict[str, Any] = {
    "is_available": True,
    "is_bf16_supported": True,
    "device_count": 1,
    "current_device": 0,
    "get_device_name": _PROPERTIES.name,
    "get_device_properties": _PROPERTIES,
    "get_device_capability": (9, 0),
    "is_current_stream_capturing": False,
    **dict.fromkeys(["_exchange_device", "_maybe_exchange_device"], 0),
    **dict.fromkeys(["_lazy_init", "set_device", "set_rng_state", "synchronize"]),
}
_DEPTH: list[None] = []


class _Driver:
    """All that Triton asks when it only builds."""

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", 90, 32)

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: Any = None) -> int:
        return 0

    def get_benchmarker(self) -> Any:
        return lambda *_, quantiles=(), **__: [1.0] * len(quantiles) or 1.0


@functools.cache
def install() -> ctypes.CDLL:
    """What can stay as it is for the rest of the process."""
    from torch._inductor.runtime import triton_helpers

    triton.runtime.driver.set_active(_Driver())
    triton_helpers.set_driver_to_gpu = lambda: None
    # It has been imported by name into many modules.
    asks = torch.utils._triton.has_triton
    asks.__wrapped__.__code__ = (lambda: True).__code__
    asks.cache_clear()
    _factories()
    # Autograd counts devices once, and could not be forked with a thread for each.
    torch.ones((), requires_grad=True).clone().backward()
    return library_from(Path(__file__).with_name("device_guard.cpp"))


@contextlib.contextmanager
def present(relabels: bool) -> Iterator[None]:
    """CUDA seems to be there. With `relabels`, each new fake tensor is on it."""
    library = install()
    with contextlib.ExitStack() as stack:
        for name, answer in _ANSWERS.items():
            function = functools.partial(lambda answer, *_, **__: answer, answer)
            stack.enter_context(mock.patch.object(torch.cuda, name, function))
            if name in vars(CudaInterface):
                stack.enter_context(mock.patch.object(CudaInterface, name, staticmethod(function)))
        stack.enter_context(
            mock.patch.object(torch.cuda, "get_rng_state", lambda *_: torch.get_rng_state())
        )
        if relabels:
            stack.enter_context(
                mock.patch.object(FakeTensor, "__new__", _on_gpu(FakeTensor.__new__))
            )
            stack.enter_context(
                mock.patch.object(
                    MetaConverter, "meta_tensor", _relabelling(MetaConverter.meta_tensor)
                )
            )
            stack.enter_context(
                mock.patch.object(torch._C, "_conv_determine_backend_memory_format", _cudnn_format)
            )
        _DEPTH.append(None)
        library.strain_pretend_cuda(True)
        try:
            yield
        finally:
            _DEPTH.pop()
            library.strain_pretend_cuda(bool(_DEPTH))


def accept_device_for_good() -> None:
    """From now on, `device="cuda"` is accepted outside `present` too."""
    _DEPTH.append(None)
    install().strain_pretend_cuda(True)


def _cudnn_format(input: torch.Tensor, weight: torch.Tensor, _: Any) -> torch.memory_format:
    """Of a convolution's result. A CPU build would choose as if there were no cuDNN."""
    formats = {torch._prims_common.suggest_memory_format(x) for x in (input, weight)}
    formats.discard(torch.contiguous_format)
    return formats.pop() if formats and input.dtype != torch.float64 else torch.contiguous_format


def _on_gpu(make: Any) -> Any:
    def make_on_gpu(cls: Any, *arguments: Any, **keywords: Any) -> Any:
        def moved(value: Any) -> Any:
            return GPU if isinstance(value, torch.device) and value.type == "cpu" else value

        return make(cls, *map(moved, arguments), **{k: moved(v) for k, v in keywords.items()})

    return staticmethod(make_on_gpu)


def _relabelling(convert: Any) -> Any:
    """The fake of a view is given its real tensor's device once it has been made."""

    def convert_and_relabel(*arguments: Any, **keywords: Any) -> Any:
        fake = convert(*arguments, **keywords)
        if isinstance(fake, FakeTensor) and fake.fake_device.type == "cpu":
            fake.fake_device = GPU
        return fake

    return convert_and_relabel


@functools.cache
def _factories() -> Any:
    """A real tensor that is asked for on the GPU is made on the CPU."""
    aten = torch.ops.aten
    library = torch.library.Library("aten", "IMPL")
    for factory in (aten.empty.memory_format, aten.empty_strided.default):

        def on_cpu(*arguments: Any, factory: Any = factory, **keywords: Any) -> Any:
            return factory(*arguments, **{**keywords, "device": "cpu"})

        library.impl(factory, on_cpu, "CUDA")
    return library

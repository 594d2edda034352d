"""Calls a compiled module in IREE's runtime."""

import subprocess
import sys
from typing import Any

import iree.runtime
import ml_dtypes
import numpy
import torch

from ...errors import Failed
from ...observation.failures import normalize
from ..base import Function

_DRIVERS = {"cpu": "local-sync", "cuda": "cuda", "rocm": "hip"}


def driver_for(device: str) -> str | None:
    """None where there is no such device."""
    driver = _DRIVERS[device.partition(":")[0]]
    if device == "cpu":
        return driver
    # In another process, since one that has opened a GPU cannot be forked.
    ask = "import iree.runtime, sys; iree.runtime.get_device(sys.argv[1])"
    result = subprocess.run([sys.executable, "-c", ask, driver], capture_output=True, check=False)
    return driver if result.returncode == 0 else None


def load(binary: bytes, driver: str, result_dtypes: list[torch.dtype]) -> Function:
    config = iree.runtime.Config(driver)
    module = iree.runtime.VmModule.copy_buffer(config.vm_instance, binary)
    main = iree.runtime.load_vm_module(module, config)["main"]

    def call(*tensors: torch.Tensor) -> list[torch.Tensor]:
        try:
            results = main(*map(_to_array, tensors))
        except (RuntimeError, ValueError, IndexError) as error:
            status = str(error).partition("; ")[2] or str(error)
            raise Failed("error", f"IREE's runtime: {normalize(status)}", str(error)) from error
        results = results if len(result_dtypes) > 1 else [results]
        return [_to_tensor(*pair) for pair in zip(results, result_dtypes, strict=True)]

    return call


def _to_array(tensor: torch.Tensor) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()


def _to_tensor(result: Any, declared: torch.dtype) -> torch.Tensor:
    array = numpy.array(result.to_host())
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(numpy.int16)).view(torch.bfloat16).clone()
    tensor = torch.from_numpy(array).clone()
    # IREE's integers have no sign; the module's signature says how to read them.
    return (
        tensor.view(declared) if (tensor.dtype, declared) == (torch.int8, torch.uint8) else tensor
    )

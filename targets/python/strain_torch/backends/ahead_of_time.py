"""Compilers that make a program from a model and example tensors."""

import abc
import copy
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..errors import Unsupported
from ..language.graph import Test
from . import overhead
from .base import Backend, Function, ScriptPart, Variant, with_wrong_relu

Tensors = tuple[torch.Tensor, ...]


class OnTensors(torch.nn.Module):
    """A model with one call's numbers built in, so that it takes only tensors."""

    def __init__(self, model: Any, arguments: Any) -> None:
        super().__init__()
        self.model = model
        self.numbers = {i: a for i, a in enumerate(arguments) if not torch.is_tensor(a)}

    def forward(self, *tensors: Any) -> Any:
        arguments = list(tensors)
        for position, number in self.numbers.items():
            arguments.insert(position, number)
        results = self.model(*arguments)
        return results if isinstance(results, tuple) else (results,)


def copies_of(tensors: Any) -> Any:
    """With the same layouts and sharing. `deepcopy` alone refuses what is no leaf of autograd."""
    copies = copy.deepcopy({id(x): x.detach() for x in tensors})
    return tuple(copies[id(x)].requires_grad_(x.requires_grad) for x in tensors)


def specialized(model: Any, build: Any, keeps_layouts: bool) -> Any:
    """Builds a program for each new form of call."""
    programs = {}

    def call(*arguments: Any) -> Any:
        tensors = tuple(a for a in arguments if torch.is_tensor(a))
        if not keeps_layouts:
            tensors = tuple(x.clone(memory_format=torch.contiguous_format) for x in tensors)
        storages = [x.untyped_storage().data_ptr() for x in tensors]
        module = OnTensors(model, arguments)
        form = repr(module.numbers) + "".join(
            repr((x.dtype, x.shape, x.stride(), x.storage_offset(), x.requires_grad))
            + repr(storages.index(storage))
            for x, storage in zip(tensors, storages, strict=True)
        )
        if form not in programs:
            programs[form] = build(module, copies_of(tensors))
        results = programs[form](*tensors)
        return tuple(results) if isinstance(results, list | tuple) else (results,)

    return call


def export(
    model: torch.nn.Module, examples: Tensors, dynamic: bool
) -> torch.export.ExportedProgram:
    """What PyTorch cannot export never reaches the compiler; the target `export` reports it."""
    shapes = None
    if dynamic and examples:
        shapes = (tuple([torch.export.Dim.AUTO] * x.dim() for x in examples),)
    try:
        return torch.export.export(model, examples, dynamic_shapes=shapes, strict=False)
    except Exception as error:
        raise Unsupported("torch.export cannot capture it") from error


class AheadOfTime(Backend):
    """By default it promises the outputs' shapes, dtypes and values, and nothing else."""

    needs_module = True
    strides = aliasing = mutation = gradients = accuracy = wrapping = False

    def __init__(self, device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        overhead.trim_export()

    @abc.abstractmethod
    def build(
        self, model: torch.nn.Module, examples: Tensors, test: Test, variant: Variant
    ) -> Function:
        """A function that does what `model` does, for tensors like `examples`."""

    @property
    def keeps_layouts(self) -> bool:
        return self.strides or self.aliasing or self.mutation

    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        def build(model: torch.nn.Module, examples: Tensors) -> Function:
            if not self.keeps_layouts:
                _require_tensor_results(model, examples)
            return self.build(model, examples, test, variant)

        model = with_wrong_relu(function) if variant.sabotage else function
        call: Function = specialized(model, build, self.keeps_layouts)
        return call

    def script_around(self, build: str, setup: list[str]) -> ScriptPart:
        """`build` is an expression for a function of the model and the examples."""
        parts: list[Callable[..., Any]] = [OnTensors, copies_of, specialized]
        sources = [inspect.getsource(part).replace("Any", "object").strip() for part in parts]
        return ScriptPart(
            f"specialized({{}}, {build}, {self.keeps_layouts})", sources + setup, True
        )


def _require_tensor_results(model: torch.nn.Module, examples: Tensors) -> None:
    try:
        results = copy.deepcopy(model)(*copies_of(examples))
    except Exception as error:
        raise Unsupported("it is valid only on inputs that are not contiguous") from error
    if not results or not all(map(torch.is_tensor, results)):
        raise Unsupported("it returns a number, or nothing")

"""`torch.export`, followed by its default decompositions."""

import inspect
from typing import Any

import torch
import torch.export

from ..errors import Refused, Unsupported
from ..language.graph import Test, walk
from ..language.tensors import is_tensor
from .base import Backend, Function, ScriptPart, Variant


def math_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    **keywords: Any,
) -> Any:
    """Attention as matmul and softmax, which is how Torch-TensorRT decomposes it."""
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.zeros_like(attn_mask, dtype=query.dtype).where(attn_mask, -torch.inf)
    attention = torch.ops.aten._scaled_dot_product_attention_math
    return attention(query, key, value, attn_mask, dropout_p, is_causal, **keywords)[0]


class Export(Backend):
    """A program is specialized to its example, so a call of another form is exported anew."""

    name = "export"
    gradients = False
    needs_module = True

    def admit(self, test: Test) -> None:
        graph = test.graph
        if graph.options.get("attention") not in (None, "math"):
            raise Refused(f'the option attention is "math", not {graph.options["attention"]!r}')
        if any(graph.runs_backward(call) for call in range(len(test.calls))):
            raise Unsupported("export promises no gradients")
        writes = any(s.op.endswith("_") or "out" in s.overload for s in walk(graph.statements))
        if writes and any(map(_has_aliases, [test.parameters, *test.calls])):
            raise Unsupported("export assumes that inputs do not overlap")

    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        assert isinstance(function, torch.nn.Module)
        options = test.graph.options
        programs: dict[str, Function] = {}

        def call(*arguments: Any) -> Any:
            form = repr([_form(argument, arguments) for argument in arguments])
            if form not in programs:
                shapes = _dynamic_shapes(arguments) if options.get("dynamic") else None
                program = torch.export.export(
                    function, arguments, dynamic_shapes=shapes, strict=False
                )
                if variant.settings.get("decompose", True):
                    program = program.run_decompositions(_decompositions(options, variant.sabotage))
                programs[form] = program.module()
            return programs[form](*arguments)

        return call

    def variants(self) -> list[Variant]:
        return [
            Variant("stage", "export", {"decompose": False}),
            Variant("stage", "decompositions"),
        ]

    def script_compile(self, test: Test) -> ScriptPart:
        options = test.graph.options
        setup = []
        body = ["table = torch.export.default_decompositions()"]
        if options.get("attention") == "math":
            setup.append(inspect.getsource(math_attention).replace("Any", "object").strip())
            body.append(
                "table[torch.ops.aten.scaled_dot_product_attention.default] = math_attention"
            )
        shapes = ""
        if options.get("dynamic"):
            body.append("auto = torch.export.Dim.AUTO")
            body.append("shapes = [[auto] * a.dim() if torch.is_tensor(a) else None for a in args]")
            shapes = ", dynamic_shapes=tuple(shapes)"
        body.append(f"program = torch.export.export(model, args{shapes}, strict=False)")
        body.append("return program.run_decompositions(table).module()(*args)")
        lines = [
            "def exported(model):",
            "    def call(*args):",
            *(f"        {line}" for line in body),
        ]
        return ScriptPart("exported({})", [*setup, "\n".join([*lines, "", "    return call"])])

    def rehearse(self, thoroughly: bool) -> None:
        program = torch.export.export(torch.nn.Linear(3, 2), (torch.ones(4, 3),), strict=False)
        program.run_decompositions().module()(torch.ones(4, 3))


def _has_aliases(frame: dict[str, Any]) -> bool:
    values = frame["values"]
    repeated = any(isinstance(value, dict) and "same" in value for value in values)
    return repeated or sum(map(is_tensor, values)) > len(frame["storages"])


def _form(argument: Any, arguments: tuple[Any, ...]) -> Any:
    if not isinstance(argument, torch.Tensor):
        return argument
    first = next(i for i, other in enumerate(arguments) if other is argument)
    return argument.dtype, argument.shape, argument.stride(), argument.storage_offset(), first


def _dynamic_shapes(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    auto = torch.export.Dim.AUTO
    return tuple([auto] * a.dim() if isinstance(a, torch.Tensor) else None for a in arguments)


def _decompositions(options: dict[str, Any], sabotage: bool) -> Any:
    table = torch.export.default_decompositions()
    if options.get("attention") == "math":
        table[torch.ops.aten.scaled_dot_product_attention.default] = math_attention
    if sabotage:
        table[torch.ops.aten.relu.default] = torch.abs
    return table

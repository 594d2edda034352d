"""A back end that stops after Inductor's graph passes, and runs the graph that they leave in eager.

It only picks and reduces graphs for the real compiler, which may mend or add mistakes.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.aot_autograd import make_boxed_func
from torch._inductor import compile_fx
from torch._inductor.fx_passes.post_grad import post_grad_passes, view_to_reshape
from torch._inductor.virtualized import V

from ..errors import Unsupported
from .base import Function


def passes_only(
    module: torch.fx.GraphModule, inputs: Sequence[Any], options: dict[str, Any] | None = None
) -> Any:
    patches = {**(options or {}), "fx_graph_cache": False}
    with torch._functorch.config.patch(enable_autograd_cache=False):
        return compile_fx.compile_fx(module, inputs, _finish_in_eager, patches)  # type: ignore[arg-type]


def _finish_in_eager(module: torch.fx.GraphModule, inputs: Sequence[Any], **facts: Any) -> Function:
    view_to_reshape(module)
    with torch.no_grad():
        mode = compile_fx.fake_tensor_prop(module, inputs)
    with V.set_fake_mode(mode):
        post_grad_passes(module, facts.get("is_inference", False))
    if any(hasattr(node.target, "_inductor_lowering_function") for node in module.graph.nodes):
        raise Unsupported("a pass has left what only lowering can run")
    return make_boxed_func(module)

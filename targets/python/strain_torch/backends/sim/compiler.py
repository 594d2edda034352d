"""Inductor, from its pre-grad passes on, working for an H100. The result runs on CPU tensors."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch
import torch._functorch.config
from torch._inductor import compile_fx
from torch._inductor.runtime.benchmarking import benchmarker
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils import _pytree as pytree

from ...errors import Unsupported
from ..base import Function
from . import h100, launches, wrapper

# These would time kernels, or keep what was made for a GPU that is not there.
_SETTINGS = {
    "fx_graph_cache": False,
    "autotune_local_cache": False,
    "compile_threads": 1,
    "triton.cudagraphs": False,
    "triton.autotune_at_compile_time": False,
    "use_static_cuda_launcher": False,
}


@functools.cache
def install() -> None:
    """From now on, `torch.compile` with Inductor compiles for the GPU."""
    h100.install()
    launches.install()
    wrapper.install()
    for name in ("benchmark", "benchmark_gpu"):
        setattr(benchmarker, name, lambda *_, **__: 1.0)
    torch._functorch.config.enable_autograd_cache = False
    torch._TorchCompileInductorWrapper.__call__ = _compile  # type: ignore[method-assign,assignment]


def _compile(backend: Any, graph: Any, examples: Any, config_patches: Any = None) -> Function:
    if torch.is_autocast_enabled("cpu") or any("autocast" in n.name for n in graph.graph.nodes):
        raise Unsupported("autocast on a GPU casts other operators than on a CPU")
    settings = {**backend.config, **(config_patches or {}), **_SETTINGS}
    on_cpu = _forms_of_results(graph, examples)
    _move_devices(graph)
    with h100.present(relabels=True):
        if on_cpu is not None and _forms_of_results(graph, examples) != on_cpu:
            raise Unsupported("eager on a GPU refuses it, or gives other dtypes or layouts")
        with _relabelled(graph):
            compiled: Function = compile_fx.compile_fx(graph, examples, _compile_inner, settings)  # type: ignore[assignment]
    return compiled


def _forms_of_results(graph: Any, examples: Any) -> list[Any] | None:
    """By eager's own rules for fake tensors. None if those refuse the graph."""
    mode = FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)

    def faked(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return mode.from_tensor(value, static_shapes=True)
        return value.node.hint if isinstance(value, torch.SymInt | torch.SymFloat) else value

    interpreter = torch.fx.Interpreter(graph, garbage_collect_values=False)
    with torch._guards.tracing(None), torch.set_grad_enabled(torch.is_grad_enabled()), mode:
        try:
            results = pytree.tree_leaves(interpreter.run(*map(faked, examples)))
        except Exception:
            return None
    results += [interpreter.env[n.args[0]] for n in graph.graph.nodes if "as_strided" in n.name]
    return [_form_of(one) for one in results if isinstance(one, torch.Tensor)]


def _form_of(tensor: torch.Tensor) -> str:
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return f"{tensor.dtype} {[(size, step if str(size) != '1' else 0) for size, step in steps]}"


def _compile_inner(graph: Any, examples: Any, **keywords: Any) -> Any:
    """A backward pass comes here later, by itself."""
    with h100.present(relabels=True):
        constants, examples = _lift_constants(graph, list(examples))
        _move_devices(graph)
        compiled: Any = compile_fx.compile_fx_inner(graph, examples, **keywords)
    if run := getattr(compiled, "current_callable", None):
        compiled.current_callable = lambda inputs: wrapper.call(run, inputs, constants)
    return compiled


def _move_devices(graph: Any) -> None:
    def moved(value: Any) -> Any:
        is_device = isinstance(value, torch.device) or (type(value) is str and value == "cpu")
        return h100.GPU if is_device else value

    for module in graph.modules():
        if isinstance(module, torch.fx.GraphModule):
            for node in module.graph.nodes:
                node.args, node.kwargs = torch.fx.node.map_aggregate(
                    (node.args, node.kwargs), moved
                )
            module.recompile()


@contextlib.contextmanager
def _relabelled(graph: Any) -> Iterator[None]:
    """The passes before AOTAutograd look at Dynamo's own fake tensors."""
    values = pytree.tree_leaves([node.meta.get("example_value") for node in graph.graph.nodes])
    with contextlib.ExitStack() as stack:
        for value in {id(v): v for v in values if isinstance(v, FakeTensor)}.values():
            stack.callback(setattr, value, "fake_device", value.fake_device)
            value.fake_device = h100.GPU
        yield


def _lift_constants(graph: Any, examples: list[Any]) -> tuple[list[torch.Tensor], list[Any]]:
    """A real tensor cannot seem to be on the GPU, so each becomes one more input."""
    constants: list[torch.Tensor] = []
    for node in graph.graph.find_nodes(op="get_attr"):
        if not isinstance(value := getattr(graph, node.target, None), torch.Tensor):
            continue
        first = next(n for n in graph.graph.nodes if n.op != "placeholder")
        with graph.graph.inserting_before(first):
            argument = graph.graph.placeholder(f"constant_{len(constants)}")
        with torch._guards.detect_fake_mode(examples) or contextlib.nullcontext():
            argument.meta["val"] = torch.empty_strided(
                value.shape, value.stride(), dtype=value.dtype
            )
        node.replace_all_uses_with(argument)
        graph.graph.erase_node(node)
        constants.append(value)
        examples.append(argument.meta["val"])
    return constants, examples

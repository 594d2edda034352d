"""Back ends of `torch.compile`."""

import functools
import re
from pathlib import Path
from typing import Any

import torch
import torch._dynamo
import torch._inductor.config
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.output_graph import OutputGraph

from ..errors import Refused, Unsupported
from ..language.expressions import argument_list, literal
from ..language.graph import Test
from ..worker.forks import Ask
from . import BACKENDS, overhead
from .base import EXTENSIONS, Backend, Function, ScriptPart, Variant, with_wrong_relu

_OUTSIDE = re.compile("cxx|nvcc|cmd|command|path|dir|file|root|home|folder")
_PLAIN = re.compile(r"(\w[\w,.-]*)?")
_DYNAMO_PREFIX = "dynamo__"


class TorchCompile(Backend):
    """`torch.compile` with the registered back end that `name` names."""

    reads_python = True

    def __init__(self, device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        self.extensions = {**dict.fromkeys(EXTENSIONS, 0.03), "numbers": 0.06, "spellings": 0.1}
        self.options = {"numbers: dynamo__capture_scalar_outputs=True": 0.5}
        if device != "cpu":
            # The reference follows the CPU's rules of autocast, and a GPU's failed check is fatal.
            del self.extensions["autocast"], self.extensions["refusals"]

    @property
    def registered_name(self) -> str:
        return self.name

    def compile_arguments(self, test: Test, variant: Variant) -> dict[str, Any]:
        """The keyword arguments of `torch.compile`."""
        options = test.graph.options
        arguments = {name: options[name] for name in ("dynamic", "fullgraph") if name in options}
        for name, value in arguments.items():
            if value is not None and not isinstance(value, bool):
                raise Refused(f"the option {name} is True or False, not {value!r}")
        return {"backend": variant.settings.get("backend", self.registered_name), **arguments}

    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        for name, value in _dynamo_settings(test).items():
            setattr(torch._dynamo.config, name, value)
        runs = _log_compiled_runs()
        compiled = torch.compile(function, **self.compile_arguments(test, variant))

        def call(*arguments: Any) -> Any:
            runs.clear()
            outputs = compiled(*arguments)
            if not runs:
                raise Unsupported("a call ran no compiled code")
            return outputs

        return call

    def script_compile(self, test: Test) -> ScriptPart:
        arguments = self.compile_arguments(test, Variant())
        if arguments["backend"] == "inductor":
            del arguments["backend"]
        settings = _dynamo_settings(test).items()
        setup = [f"torch._dynamo.config.{name} = {literal(value)}" for name, value in settings]
        rest = f", {argument_list([], arguments)}" if arguments else ""
        return ScriptPart(f"torch.compile({{}}{rest})", ["\n".join(setup)] if setup else [])

    def option_names(self) -> list[str]:
        return setting_names()

    def take_shortcuts(self, test: Test, ask: Ask) -> None:
        overhead.trim_dynamo()

    def rehearse(self, thoroughly: bool) -> None:
        def small(x: torch.Tensor) -> torch.Tensor:
            return (x + 1).sum(0)

        def varied(x: torch.Tensor, weight: torch.Tensor) -> tuple[torch.Tensor, ...]:
            y = torch.ops.aten.mul_.Tensor(x, 2).t()[1:] @ weight
            return torch.cat([y.softmax(1), y.to(torch.float16).sin()]).amax(0), x.view(-1)

        torch.compile(small, backend=self.registered_name)(torch.ones(3, 19))
        for dynamic in (False, True) if thoroughly else ():
            weight = torch.ones(3, 19, requires_grad=not dynamic)
            output, _ = torch.compile(varied, backend=self.registered_name, dynamic=dynamic)(
                torch.ones(3, 5), weight
            )
            if output.requires_grad:
                output.sum().backward()
        torch._dynamo.reset()


class AotEager(TorchCompile):
    name = "aot_eager"

    def has_eager_draws(self, test: Test) -> bool:
        return self.device == "cpu"

    def compile_arguments(self, test: Test, variant: Variant) -> dict[str, Any]:
        arguments = super().compile_arguments(test, variant)
        if variant.sabotage:
            arguments["backend"] = aot_autograd(fw_compiler=_with_wrong_relu)
        return arguments

    def variants(self) -> list[Variant]:
        return [Variant("stage", "dynamo", {"backend": "eager"}), Variant("stage", "aot_eager")]


class Registered(TorchCompile):
    """Any other back end that this Python's `torch.compile` knows by name."""

    def __init__(self, name: str, device: str, scratch: Path) -> None:
        super().__init__(device, scratch)
        self.name = name
        registered = torch._dynamo.list_backends(exclude_tags=())
        if name not in registered:
            others = ", ".join(torch._dynamo.list_backends())
            raise Refused(
                f"there is no target '{name}'. Choose cpu, interp, cuda, cuda-sim, "
                f"{', '.join(BACKENDS)}, onnxruntime, openvino, tvm, an adapter's .py file, or a "
                f"back end that is registered with torch.compile ({others})"
            )

    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        model = with_wrong_relu(function) if variant.sabotage else function
        return super().compile(model, test, variant)

    def variants(self) -> list[Variant]:
        return [Variant("stage", "dynamo", {"backend": "eager"}), Variant("stage", self.name)]

    def rehearse(self, thoroughly: bool) -> None:
        # The back end itself may start threads, which a fork would lack.
        torch.compile(lambda x: x + 1, backend="aot_eager")(torch.ones(3))
        torch._dynamo.reset()


def _with_wrong_relu(module: torch.fx.GraphModule, example_inputs: Any) -> Function:
    for node in module.graph.find_nodes(op="call_function", target=torch.ops.aten.relu.default):
        node.target = torch.ops.aten.abs.default
    module.recompile()
    return module


def setting_names() -> list[str]:
    """Those of Inductor and Dynamo in this release, as options."""
    configs: dict[str, Any] = {"": torch._inductor.config, _DYNAMO_PREFIX: torch._dynamo.config}
    names = (prefix + name for prefix, config in configs.items() for name in config._config)
    return [name.replace(".", "__") for name in names]


def _dynamo_settings(test: Test) -> dict[str, Any]:
    options = test.graph.options.items()
    settings = {
        k.removeprefix(_DYNAMO_PREFIX): v for k, v in options if k.startswith(_DYNAMO_PREFIX)
    }
    # A setting that this release lacks belongs to another one.
    known = torch._dynamo.config._config  # type: ignore[attr-defined]
    settings = {name: value for name, value in settings.items() if name in known}
    for name, value in settings.items():
        check_confined(name, value)
    return settings


def check_confined(name: str, value: Any) -> None:
    """Some settings are paths, programs or code, which a graph file must not choose."""
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, list | tuple):
            check_confined(name, item)
        elif isinstance(item, str) and (_OUTSIDE.search(name) or not _PLAIN.fullmatch(item)):
            raise Refused(f"the option {name} could reach outside the graph with {item!r}")


@functools.cache
def _log_compiled_runs() -> list[None]:
    """A list that grows whenever a compiled graph runs. Dynamo falls back to eager silently."""
    runs: list[None] = []
    call_user_compiler = OutputGraph.call_user_compiler

    def compile_and_watch(*arguments: Any, **keywords: Any) -> Function:
        compiled = call_user_compiler(*arguments, **keywords)

        @functools.wraps(compiled, updated=())
        def watched(*inputs: Any) -> Any:
            runs.append(None)
            return compiled(*inputs)

        return watched

    OutputGraph.call_user_compiler = compile_and_watch  # type: ignore[method-assign]
    return runs

"""Runs the user's function once, eagerly, and records its ATen operators.

A dispatch mode normally sees operators after autograd has decomposed the composite ones. Here
autograd is switched off above the mode and on again below it, so the mode sees `linear` and
`layer_norm` as they were written, and the script can still run its backward pass. A function mode
sees what never reaches the dispatcher: sizes, `.data` and a `contiguous` that changes nothing.
"""

import contextlib
import functools
import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from unittest import mock

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from ..language.dtypes import DTYPE_NAMES
from . import blocks
from .homes import Homes
from .modes import Modes, autocast_switched
from .trace import (
    Body,
    Formula,
    Number,
    Recording,
    Snapshot,
    Step,
    Trace,
    Variable,
    captured_variable,
    unrepresentable,
)
from .tracked import Tracked, is_number, plain, sym_int, track, track_functions

aten = torch.ops.aten

_PLACEMENT = ("device", "layout", "pin_memory")
_CHECKS = ("_assert", "sym_constrain_range", "_functional_assert")
_BRANCHES = ("__bool__", "is_nonzero", "equal", "allclose")
_CONVERSIONS = ("__int__", "__float__", "__index__")
_PRINTING = ("__repr__", "__str__", "__format__")
_HAVE_LAWS = re.compile(
    r"rand(n|int|perm)?(_like)?|(bernoulli|uniform|normal|exponential|dropout)_?|native_dropout"
)
_REFUSED_FUNCTIONS = {
    "numpy": "a conversion to NumPy",
    "__array__": "a conversion to NumPy",
    "tolist": "Tensor.tolist()",
    "backward": "a backward pass inside the compiled function",
    "grad": "torch.autograd.grad inside the compiled function",
    "register_hook": "gradient hooks",
    "requires_grad_": "requires_grad_() inside the compiled function",
    "__set__": "an assignment to a tensor's attribute, such as .data",
}


@contextlib.contextmanager
def _unobserved() -> Iterator[None]:
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


def _numbers_in(value: Any) -> Iterator[Any]:
    if isinstance(value, slice):
        value = [value.start, value.stop, value.step]
    if isinstance(value, list | tuple):
        for item in value:
            yield from _numbers_in(item)
    elif is_number(value):
        yield value


class Recorder:
    """Records one call into `recording`."""

    def __init__(self, recording: Recording, homes: Homes) -> None:
        self._recording = recording
        self._outer = Modes.now()
        """Those of the call, or of the block that is being recorded."""
        self._trace = Trace(
            grad_enabled=self._outer.grad, autocast=self._outer.autocast, homes=homes
        )
        self._steps = self._trace.steps
        self._hidden_autocast: torch.dtype | None = None
        """Autocast is off above the dispatch mode, which so sees operators without their casts."""
        self._is_in_backward = False
        self._custom_nodes: list[Any] = []
        self.is_muted = False
        self.held_gradients: list[Any] = []
        """The nodes of autograd whose backward functions are among the blocks."""
        self._variables: dict[int, Variable] = {}
        self._tensors: dict[Variable, torch.Tensor] = {}
        self._results = 0
        self._function = ""
        """The Python-level function that is running."""
        self._numbers: list[Any] = []
        """Its numeric arguments that no operator has taken yet."""
        self._read_sizes: dict[Formula, int] = {}
        self._keys = (
            torch._C._dispatch_tls_local_include_set(),
            torch._C._dispatch_tls_local_exclude_set(),
        )
        self._dispatch_mode = _DispatchMode(self._on_operator)

    def record(self, function: Callable[..., Any], named: list[tuple[str, Any]]) -> Any:
        """Calls `function` with the values of `named`, in which numbers are now tracked."""
        values = [self._add_argument(name, value) for name, value in named]
        torch.clear_autocast_cache()
        with self._observing():
            result = function(values)
        for output in _outputs_in(result):
            if isinstance(output, torch.Tensor):
                self._trace.outputs.append(self._variable(output))
        for node in self._custom_nodes:
            if not any(node is held for held in self.held_gradients):
                self._trace.custom_gradient = type(node).__name__.removesuffix("Backward")
        self._recording.traces.append(self._trace)
        return result

    def graph_break(self, *_: Any, **__: Any) -> None:
        if self._steps and self._steps[-1].op != "graph_break" and not self.is_muted:
            self._add_step("graph_break", [], {}, None)

    def body(
        self,
        function: Callable[[], Any],
        parameters: list[torch.Tensor],
        has_grad: bool = True,
        is_backward: bool = False,
    ) -> tuple[Body, Any]:
        """Runs it, and gives its steps as a block, and its result. `parameters` are new."""
        body = Body([self._new_variable(tensor) for tensor in parameters], [], [])
        around = (
            self._steps,
            self._outer,
            self._is_in_backward,
            self._function,
            self._hidden_autocast,
        )
        modes = self._modes()
        self._steps, self._outer = body.steps, replace(modes, grad=modes.grad and has_grad)
        self._is_in_backward, self._hidden_autocast = self._is_in_backward or is_backward, None
        try:
            with self._modes_entered(), autocast_switched(modes.autocast is not None):
                result = function()
            leaves = [] if result is None else pytree.tree_leaves(result)
            body.results = [self._variable(x) if torch.is_tensor(x) else None for x in leaves]
        finally:
            (
                self._steps,
                self._outer,
                self._is_in_backward,
                self._function,
                self._hidden_autocast,
            ) = around
        return body, result

    def add_block(
        self, op: str, bodies: list[Body], operands: list[Any], result: Any, keywords: Any = None
    ) -> None:
        self._add_step(op, self._operand(operands, op, True), keywords or {}, result)
        self._steps[-1].blocks = bodies

    def splice(self, steps: list[Step]) -> None:
        self._steps.extend(steps)

    def identify(self, tensor: torch.Tensor, known: torch.Tensor) -> None:
        self._variables[tensor._cdata] = self._variable(known)
        self._tensors[Variable("alias", tensor._cdata)] = tensor

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        """Within, PyTorch runs as if there were no recorder."""
        was_muted, self.is_muted = self.is_muted, True
        try:
            with self._own_keys(), _unobserved():
                yield
        finally:
            self.is_muted = was_muted

    @contextlib.contextmanager
    def _modes_entered(self) -> Iterator[None]:
        """Each mode has left its stack while its handler runs."""
        with contextlib.ExitStack() as stack:
            if not torch._C._len_torch_function_stack():
                stack.enter_context(_FunctionMode(self._on_function))
            if not torch._C._len_torch_dispatch_stack():
                stack.enter_context(torch._C._ForceDispatchKeyGuard(*self._observed_keys()))
                stack.enter_context(self._dispatch_mode)
            yield

    def _modes(self) -> Modes:
        modes = Modes.now()
        return replace(modes, autocast=modes.autocast or self._hidden_autocast)

    @contextlib.contextmanager
    def _observing(self) -> Iterator[None]:
        import torch._dynamo

        autograd = DispatchKeySet(DispatchKey.AutogradFunctionality)
        for key in (DispatchKey.AutogradOther, DispatchKey.ADInplaceOrView):
            autograd = autograd | DispatchKeySet(key)
        with contextlib.ExitStack() as stack:
            # These would hide the inside of functions such as `interpolate` from the mode.
            for name in ("", "_unary", "_variadic"):
                hook = f"has_torch_function{name}"
                stack.enter_context(mock.patch.object(torch.nn.functional, hook, lambda *_: False))
            track_functions(stack)
            stack.enter_context(mock.patch.object(torch, "sym_int", sym_int))
            stack.enter_context(
                mock.patch.object(torch.nn.functional, "_sym_int", sym_int, create=True)
            )
            stack.enter_context(mock.patch.object(torch._dynamo, "graph_break", self.graph_break))
            stack.enter_context(mock.patch.object(torch.compiler, "_is_compiling_flag", True))
            stack.enter_context(torch._C._ExcludeDispatchKeyGuard(autograd))
            stack.enter_context(_FunctionMode(self._on_function))
            stack.enter_context(self._dispatch_mode)
            yield

    def refuse(self, what: str) -> None:
        self._recording.problems.append(what)

    def _add_argument(self, name: str, value: Any) -> Any:
        trace = self._trace
        variable = Variable("argument", len(trace.arguments))
        if isinstance(value, torch.Tensor):
            if value._cdata in self._variables:
                trace.arguments.append(self._variables[value._cdata])
            else:
                trace.arguments.append(self._snapshot(value))
                self._remember(value, variable)
            if getattr(value, "_dynamo_dynamic_indices", None):
                self._recording.options.setdefault("dynamic", True)
        elif value is None or isinstance(value, int | float):
            trace.arguments.append(plain(value))
            # A subclass, such as an enumeration, must stay what it is.
            value = track(value, variable) if type(value) in (int, float) else value
        else:
            return value
        trace.names.append(name)
        return value

    def _snapshot(self, tensor: torch.Tensor) -> Snapshot:
        with _unobserved():
            if problem := unrepresentable(tensor):
                self.refuse(problem)
                return Snapshot.of(torch.empty(0))
            return Snapshot.of(tensor)

    def _remember(self, tensor: torch.Tensor, variable: Variable) -> None:
        self._variables[tensor._cdata] = variable
        self._tensors.setdefault(variable, tensor)

    def _variable(self, tensor: torch.Tensor) -> Variable:
        """A tensor that no argument or step gave is a parameter, a buffer or a global."""
        with _unobserved():
            node = tensor.grad_fn
            is_custom = isinstance(node, torch.autograd.function.BackwardCFunction)
            if tensor._cdata not in self._variables and self._is_in_backward:
                # Autograd gives a saved result back as a new tensor.
                known = (one for one in self._tensors.values() if one.is_set_to(tensor))
                if (twin := next(known, None)) is not None:
                    self.identify(tensor, twin)
        if is_custom:
            self._custom_nodes.append(node)
        if tensor._cdata not in self._variables:
            variable = captured_variable(tensor)
            if variable not in self._recording.captured:
                self._recording.captured[variable] = self._snapshot(tensor)
            self._remember(tensor, variable)
        return self._variables[tensor._cdata]

    def _add_step(
        self, op: str, arguments: list[Any], keywords: dict[str, Any], result: Any
    ) -> None:
        leaves = [] if result is None else pytree.tree_leaves(result)
        variables = [None if value is None else self._new_variable(value) for value in leaves]
        contexts = self._modes().contexts_within(self._outer)
        place = self._recording.places.here()
        self._steps.append(Step(op, arguments, keywords, variables, place, contexts=contexts))

    def _new_variable(self, value: Any) -> Variable:
        variable = Variable("result", self._results)
        self._results += 1
        if isinstance(value, torch.Tensor):
            if problem := unrepresentable(value):
                self.refuse(problem)
            self._remember(value, variable)
        return variable

    def _on_function(self, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        name = getattr(function, "__name__", "")
        if name == "__get__":
            name = f".{getattr(function.__self__, '__name__', '')}"
        if name in _PRINTING:
            self.graph_break()
            with _unobserved():
                return function(*arguments, **keywords)
        if name == ".data":
            with _unobserved():
                result = function(*arguments)
            self._add_step("data", [self._variable(arguments[0])], {}, result)
            return result
        if name == "contiguous":
            function = aten.contiguous.default
        elif isinstance(function, torch._ops.HigherOrderOperator):
            if name in blocks.HIGHER_ORDER:
                return blocks.HIGHER_ORDER[name](self, *arguments, **keywords)
            self.refuse(f"the control-flow operator {name}")
            raise NotImplementedError(name)
        elif name in _REFUSED_FUNCTIONS:
            self.refuse(_REFUSED_FUNCTIONS[name])

        self._function = name
        self._numbers = list(_numbers_in([arguments, list(keywords.values())]))
        result = self._without_autocast(function, arguments, keywords)
        if name in (".shape", "size", "numel", "sym_size.int", "sym_numel.default"):
            return self._track_sizes(name, [*arguments, *keywords.values()], result)
        if name in ("item", "item.default", "_local_scalar_dense.default"):
            return track(result, Variable("result", self._results - 1))
        return result

    def _without_autocast(self, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        autocast = Modes.now().autocast
        if autocast is None or "autocast" in self._function:
            return function(*arguments, **keywords)
        self._hidden_autocast = autocast
        try:
            with autocast_switched(False):
                return function(*arguments, **keywords)
        finally:
            self._hidden_autocast = None

    def _track_sizes(self, name: str, arguments: list[Any], result: Any) -> Any:
        tensor, *dimension = arguments
        variable = self._variable(tensor)
        sizes = []
        for index, size in enumerate(tensor.shape):
            formula = Formula("size", (variable, index))
            unchanged = self._read_sizes.setdefault(formula, size) == size
            sizes.append(track(size, formula) if unchanged else size)
        if "numel" in name:
            return functools.reduce(operator.mul, sizes) if sizes else result
        return sizes[dimension[0]] if dimension and dimension[0] is not None else torch.Size(sizes)

    def _on_operator(self, operator: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        name = operator._schema.name.partition("::")[2]
        if operator.namespace == "prims" and hasattr(operator, "impl_aten"):
            return self._on_primitive(operator, name, arguments, keywords)
        if name == "lift_fresh" and arguments[0]._cdata not in self._variables:
            self._add_constant(arguments[0])
            return arguments[0]
        if name == "detach" and "detach" not in self._function:
            # A factory function detaches its result because the recorder holds it.
            result = self._execute(operator, arguments, keywords)
            self.identify(result, arguments[0])
            return result
        if name.startswith(_CHECKS) or operator.namespace == "profiler" or name.startswith("sym_"):
            return self._execute(operator, arguments, keywords)
        if self._function in _BRANCHES + _CONVERSIONS:
            self._recording.dropped.append(
                f"that Python reads a tensor's value ({self._function}): it keeps what was read"
            )
            self.graph_break()
            return self._execute(operator, arguments, keywords)
        if operator.namespace != "aten":
            result = blocks.custom_operator(self, operator, arguments, keywords)
            if result is not NotImplemented:
                return result
            self.refuse(f"the operator {operator}, which is not ATen's")
        return self._add_operator(operator, name, arguments, keywords)

    def _on_primitive(self, operator: Any, name: str, arguments: Any, keywords: Any) -> Any:
        """Graphs that Inductor dumps use a few `prims`, which ATen operators can stand for."""
        with torch._C._ForceDispatchKeyGuard(*self._observed_keys()), self._dispatch_mode:
            if name == "convert_element_type":
                return aten._to_copy.default(arguments[0], dtype=arguments[1])
            return operator.impl_aten(*arguments, **keywords)

    def _observed_keys(self) -> tuple[Any, Any]:
        included, excluded = self._keys
        return included, excluded.add(DispatchKey.AutogradFunctionality).add(
            DispatchKey.ADInplaceOrView
        )

    def _add_constant(self, tensor: torch.Tensor) -> None:
        with _unobserved():
            values = tensor.tolist()
            parts = (tensor.real.clone(), tensor.imag.clone()) if tensor.is_complex() else ()
        if parts:
            for part in parts:
                self._add_constant(part)
            self._add_step("complex.default", [self._variable(part) for part in parts], {}, tensor)
        elif tensor.numel() == 0 and tensor.dim() > 1:
            self._add_step("zeros.default", [list(tensor.shape)], {"dtype": tensor.dtype}, tensor)
        else:
            self._add_step("tensor", [values, tensor.dtype], {}, tensor)

    def _add_operator(self, operator: Any, name: str, arguments: Any, keywords: Any) -> Any:
        pairs = zip(arguments, operator._schema.arguments, strict=False)
        # A plain `int` in a schema is a dimension or a mode, which no size can be.
        static = set(re.findall(r"\bint[][\d?]* (\w+)", str(operator._schema)))
        positional = [self._operand(value, f.name, f.name in static) for value, f in pairs]
        named = {
            key: self._operand(value, key, key in static)
            for key, value in keywords.items()
            if key not in _PLACEMENT
        }
        may_be_random = torch.Tag.nondeterministic_seeded in operator.tags
        state = _random_state() if may_be_random else None
        try:
            result = self._execute(operator, arguments, keywords)
        except (RuntimeError, IndexError):
            if not self._recording.options.get("refused"):
                raise
            with self.muted():
                result = _as_a_compiler_sees_it(operator, arguments, keywords)
        draws = may_be_random and _random_state() != state
        if draws and not _HAVE_LAWS.fullmatch(name):
            advice = " (call .eval() on the model)" if re.search("dropout|attention", name) else ""
            self.refuse(f"the random operator {name}{advice}")
        self._trace.writes |= operator._schema.is_mutable
        # An in-place operator's result already has a name.
        is_new = (
            draws
            or not operator._schema.is_mutable
            or any(
                getattr(value, "_cdata", None) not in self._variables
                for value in pytree.tree_leaves(result)
            )
        )
        self._add_step(
            f"{name}.{operator._overloadname}", positional, named, result if is_new else None
        )
        if draws:
            self._steps[-1].draws = True
            self._recording.options["seed"] = 0
        return result

    def _own_keys(self) -> Any:
        """A guard with the dispatcher's keys as they were before the recorder changed them."""
        included, excluded = self._keys
        # The function may have entered or left autocast since it began.
        excluded = excluded.add(DispatchKey.AutocastCUDA).add(DispatchKey.AutocastCPU)
        if self._modes().autocast:
            excluded = excluded.remove(DispatchKey.AutocastCPU)
        return torch._C._ForceDispatchKeyGuard(included, excluded)

    def _execute(self, operator: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
        with self._own_keys(), torch._C.DisableTorchFunction():
            return operator(*arguments, **keywords)

    def _operand(self, value: Any, name: str, static: bool) -> Any:
        if isinstance(value, torch.Tensor):
            return self._variable(value)
        if isinstance(value, list | tuple):
            return [self._operand(item, name, static) for item in value]
        if is_number(value):
            origin = self._origin_of(value) if not static else None
            return Number(plain(value), origin)
        if isinstance(value, torch.memory_format | torch.layout):
            return str(value).removeprefix("torch.")
        if isinstance(value, torch.device):
            return "cpu"
        if not (value is None or isinstance(value, bool | str) or value in DTYPE_NAMES):
            self.refuse(f"the argument {name}={value!r}")
        return value

    def _origin_of(self, value: Any) -> Variable | Formula | None:
        """The dispatcher strips numbers of their origins, so match them by value, in order."""
        for index, candidate in enumerate(self._numbers):
            if candidate == value:
                del self._numbers[index]
                if isinstance(candidate, Tracked) and self._still_holds(candidate.origin):
                    return candidate.origin
                break
        return None

    def _still_holds(self, origin: Any) -> bool:
        """Sizes are read where they are used, and an in-place operator may have changed them."""
        if not isinstance(origin, Formula):
            return True
        if origin.op != "size":
            return all(map(self._still_holds, origin.operands))
        variable, index = origin.operands
        return self._tensors[variable].shape[index : index + 1] == (self._read_sizes[origin],)


def _as_a_compiler_sees_it(operator: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    """Zeros of the shapes that it gives on fake tensors, where eager has refused it."""
    on_meta = pytree.tree_map_only(
        torch.Tensor, lambda x: torch.empty_like(x, device="meta"), (arguments, keywords)
    )
    if operator._schema.is_mutable:
        return arguments[0]
    if operator is aten.as_strided.default:
        return arguments[0].new_zeros(arguments[1])
    result = operator(*on_meta[0], **on_meta[1])
    return pytree.tree_map_only(torch.Tensor, lambda x: torch.zeros(x.shape, dtype=x.dtype), result)


def _random_state() -> list[Any]:
    with _unobserved():
        states = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        return [state.tolist() for state in [torch.get_rng_state(), *states]]


def _outputs_in(result: Any) -> Iterator[Any]:
    for leaf in pytree.tree_leaves(result):
        if hasattr(leaf, "__dataclass_fields__"):
            yield from _outputs_in(list(vars(leaf).values()))
        else:
            yield leaf


class _FunctionMode(TorchFunctionMode):
    def __init__(self, handle: Callable[..., Any]) -> None:
        self._handle = handle

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._handle(func, args, kwargs or {})


class _DispatchMode(TorchDispatchMode):
    def __init__(self, handle: Callable[..., Any]) -> None:
        super().__init__()
        self._handle = handle

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._handle(func, args, kwargs or {})

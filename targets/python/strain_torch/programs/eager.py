"""The job that runs a call in eager, in a snapshot, and writes its graph."""

import contextlib
import pickle
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from ..observation import failures
from ..protocol import Json
from ..recorder.places import Places, is_own_code, module_of, shortened
from . import gradients
from .calls import Call
from .draft import Draft
from .sight import Sight, as_plain, digests_of, is_plain, sight_of
from .state import State, result_of, state_of
from .tracer import Tracer


@dataclass(frozen=True)
class Backward:
    """The part of the program's backward pass that went through a call."""

    cotangents: dict[str, torch.Tensor]
    autocast: gradients.Autocast
    edges: set[gradients.Edge]
    """Those on which a gradient left."""
    is_whole: bool
    """Otherwise, a gradient that did not leave may not have been asked for."""

    def run(self, tensors: dict[str, torch.Tensor], tap: gradients.Tap) -> None:
        """Repeats it, from the tensors of another run of the call."""

        def stop(_: Any) -> None:
            raise _LeftTheCall

        given = {path: one for path, one in self.cotangents.items() if tensors[path].requires_grad}
        # The program's hooks have had their effect on the cotangents.
        for path in given:
            (tensors[path]._backward_hooks or {}).clear()
        # The newest node goes first, so all of the call's have run by then.
        for node in tap.outside:
            node.register_prehook(stop)
        # The generator's state then tells whether two forward passes drew alike.
        rewinding = torch.random.fork_rng(devices=[])
        with rewinding, contextlib.suppress(_LeftTheCall), self.autocast.again():
            torch.autograd.backward([tensors[path] for path in given], list(given.values()))


class _LeftTheCall(Exception):
    pass


@dataclass
class Manner:
    is_followed: bool = True
    """Otherwise the graph has nothing but eager's results."""
    unknown: list[str] = field(default_factory=list)
    claims_to_compile: bool = False
    """The answer to `torch.compiler.is_compiling()`."""
    backward: Backward | None = None
    """With it, the results are the gradients."""


@dataclass
class Trace:
    graphs: dict[str, str]
    """As Draft.write gives them."""
    wanted: list[str]
    """The path of each output."""
    variables: list[str]
    values_before: dict[str, str]
    sight: Sight
    edges: dict[str, gradients.Edge]
    """By path, for gradients."""
    facts: set[str]


def run_eagerly(call: Call, manner: Manner, folder: Path) -> Json:
    """Gives the `trace`; or what it `raises`, and the `log`."""
    try:
        _stop_compiling(manner.claims_to_compile)
        return {"trace": _trace(call, manner, folder)}
    except Exception as error:
        return {
            "raises": f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}",
            "log": failures.shorten(traceback.format_exc()),
            "place": _place_of(error),
            "is_refusal": _is_refusal(error),
        }


def _is_refusal(error: Exception) -> bool:
    """Whether it is the call's own, and not the fork's or that of our work around the call."""
    callers = {frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)}
    is_within = bool(callers & {Call.on.__code__, Backward.run.__code__})
    return is_within and not isinstance(error, OSError) and "fork" not in str(error)


def _place_of(error: Exception) -> Json:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if is_own_code(f.filename)]
    if not frames:
        return {}
    file, line = shortened(frames[-1].filename), frames[-1].lineno
    return {"source": {"operator": "", "results": [], "file": file, "line": line, "module": ""}}


def _trace(call: Call, manner: Manner, folder: Path) -> Trace:
    before = state_of(call.roots())
    digests, numpy_random = digests_of(before), _numpy_random()
    edges = {
        gradients.edge_of(t): p for p, t in reversed(before.tensors.items()) if t.requires_grad
    }
    places = Places()
    if (module := module_of(call.compiled.eager)) is not None:
        places.name_modules_of(module)
    tracer = Tracer(before, places, manner.unknown)
    following = tracer.following if manner.is_followed else contextlib.nullcontext
    first_node = gradients.next_node_number()
    random_state = torch.get_rng_state()
    torch.clear_autocast_cache()
    with following():
        returned = call.on(call.compiled.eager)
    after, result = state_of(call.roots()), result_of(returned)
    if manner.backward is not None:
        inputs = {edge: before.tensors[path] for edge, path in edges.items()}
        with following():
            found = _differentiate(
                {**after.tensors, **result.tensors}, first_node, inputs, manner.backward
            )
        after, result = State(), State({p: found[e] for e, p in edges.items() if e in found})
    now = digests_of(after)
    wanted = [*result.tensors, *(path for path in now if now[path] != digests.get(path))]
    sight = sight_of(after, result, wanted)

    everything, converted = {**after.tensors, **result.tensors}, after.converted | result.converted
    if manner.is_followed:
        draft = tracer.draft
        names = [tracer.output(everything[path], path in converted) for path in wanted]
        variables = draft.told_apart(names)
    else:
        draft = Draft()
        variables = [draft.opaque(as_plain(everything[p]), lambda: 0.0, []) for p in wanted]
    found_again = {t.untyped_storage()._cdata for t in before.tensors.values() if is_plain(t)}
    holds = {
        "draws": tracer.has_drawn or not torch.equal(random_state, torch.get_rng_state()),
        "draws from numpy": numpy_random != _numpy_random(),
        "reads values": tracer.reads_values,
        "writes elsewhere": manner.backward is None and draft.written_inputs() - found_again,
    }
    facts = {fact for fact in holds if holds[fact]}
    named_edges = {path: edge for edge, path in edges.items()}
    graphs = draft.write(variables, folder)
    return Trace(graphs, wanted, variables, before.values, sight, named_edges, facts)


def _differentiate(
    tensors: dict[str, torch.Tensor],
    first_node: int,
    inputs: dict[gradients.Edge, torch.Tensor],
    backward: Backward,
) -> dict[gradients.Edge, torch.Tensor]:
    leaves = {edge: tensor for edge, tensor in inputs.items() if edge[0] == "leaf"}
    for leaf in leaves.values():
        leaf.grad = None
        for hooks in (leaf._backward_hooks, leaf._post_accumulate_grad_hooks):
            (hooks or {}).clear()
    tap = gradients.Tap({path: tensors[path] for path in backward.cotangents}, first_node)
    backward.run(tensors, tap)
    # A reentrant checkpoint gives its leaves gradients that pass no edge of this graph.
    found = {**tap.leaving, **{e: t.grad for e, t in leaves.items() if t.grad is not None}}
    for edge in (backward.edges & inputs.keys()) - found.keys():
        found[edge] = torch.zeros(inputs[edge].shape, dtype=inputs[edge].dtype)
    return {e: g.contiguous() for e, g in found.items() if backward.is_whole or e in backward.edges}


def _numpy_random() -> bytes:
    generator = sys.modules.get("numpy.random")
    return pickle.dumps(generator.get_state()) if generator else b""


def _stop_compiling(claims_to_compile: bool) -> None:
    """Control-flow operators become plain Python too."""

    def run_in_python(operator: Any, *arguments: Any, **keywords: Any) -> Any:
        kernel = operator.py_kernels.get(torch._C.DispatchKey.CompositeExplicitAutograd)
        if kernel is None:
            return dispatch(operator, *arguments, **keywords)
        with mock.patch.dict(kernel.__globals__, _get_current_dispatch_mode=lambda: None):
            return kernel(*arguments, **keywords)

    dispatch = torch._ops.HigherOrderOperator.__call__
    torch._ops.HigherOrderOperator.__call__ = run_in_python  # type: ignore[method-assign]
    torch.compiler.set_stance("force_eager")
    torch.compiler._is_compiling_flag = claims_to_compile


def save_inputs(call: Call, folder: Path) -> Json:
    """For a call that eager refuses: a `graph` that only returns what the call is given."""
    draft, state = Draft(), state_of(call.roots())
    names = [draft.name_of(as_plain(tensor), path) for path, tensor in state.tensors.items()]
    return dict(draft.write(names, folder))

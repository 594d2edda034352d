"""Records what takes a function: control flow, transforms, checkpoints and custom operators."""

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from unittest import mock

import torch
import torch.utils.checkpoint
from torch._library import custom_ops
from torch.utils import _pytree as pytree

from .trace import Body, Step

if TYPE_CHECKING:
    from .recorder import Recorder

Function = Callable[..., Any]


def _tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def _stand_ins(recorder: "Recorder", values: Any) -> Any:
    """New tensors on the same memory, so that a parameter is told from a variable around it."""
    with recorder.muted():
        return pytree.tree_map_only(torch.Tensor, torch.Tensor.detach, values)


def _body_on(recorder: "Recorder", function: Function, arguments: Any) -> tuple[Body, Any]:
    given = _stand_ins(recorder, arguments)
    return recorder.body(lambda: function(*given), _tensors_in(given))


def _cond(
    recorder: "Recorder", predicate: Any, if_true: Function, if_false: Function, operands: Any
) -> Any:
    # The branches read their operands from around them.
    branches = [recorder.body(functools.partial(one, *operands), []) for one in (if_true, if_false)]
    with recorder.muted():
        result = branches[0 if predicate else 1][1]
    recorder.add_block("cond", [body for body, _ in branches], [predicate], result)
    return result


def _while_loop(
    recorder: "Recorder",
    condition: Function,
    step: Function,
    carried: Any,
    others: Any = (),
    **_: Any,
) -> Any:
    if len(_tensors_in(carried)) != len(carried):
        recorder.refuse("a while_loop that carries a number")
    test, goes_on = _body_on(recorder, lambda *now: condition(*now, *others), carried)
    body, following = _body_on(recorder, lambda *now: step(*now, *others), carried)
    with recorder.muted():
        values = following if goes_on else [one.clone() for one in carried]
        while goes_on and condition(*values, *others):
            values = step(*values, *others)
    recorder.add_block("while_loop", [test, body], list(carried), values)
    return tuple(values)


HIGHER_ORDER: dict[str, Function] = {"cond": _cond, "while_loop": _while_loop}


def _vmap(
    recorder: "Recorder",
    mapped: Function,
    func: Function,
    in_dims: Any = 0,
    out_dims: Any = 0,
    *_: Any,
    **__: Any,
) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        leaves, structure = pytree.tree_flatten(arguments)
        with recorder.muted():
            result = mapped(*arguments, **keywords)
            dims: Any = pytree._broadcast_to_and_flatten(in_dims, structure)
            pairs = list(zip(leaves, dims, strict=True))
            firsts = [leaf if dim is None else leaf.select(dim, 0) for leaf, dim in pairs]
        given = pytree.tree_unflatten(firsts, structure)
        slices = [one for one, dim in zip(firsts, dims, strict=True) if dim is not None]
        body, _ = recorder.body(lambda: func(*given, **keywords), slices)
        operands = [leaf for leaf, dim in pairs if dim is not None]
        named = {
            "in_dims": [dim for dim in dims if dim is not None],
            "out_dims": pytree._broadcast_to_and_flatten(out_dims, pytree.tree_structure(result)),
        }
        recorder.add_block("vmap", [body], operands, result, named)
        return result

    return call


def _grad(
    recorder: "Recorder",
    gradient: Function,
    func: Function,
    argnums: Any = 0,
    has_aux: bool = False,
) -> Function:
    def call(*arguments: Any, **keywords: Any) -> Any:
        if has_aux:
            recorder.refuse("grad with has_aux")
        with recorder.muted():
            result = gradient(*arguments, **keywords)
        positions = [argnums] if isinstance(argnums, int) else list(argnums)
        given = list(arguments)
        for position in positions:
            given[position] = _stand_ins(recorder, given[position])
        body, _ = recorder.body(
            lambda: func(*given, **keywords), _tensors_in([given[i] for i in positions])
        )
        recorder.add_block("grad", [body], _tensors_in([arguments[i] for i in positions]), result)
        return result

    return call


def _jvp(
    recorder: "Recorder",
    original: Function,
    func: Function,
    primals: Any,
    tangents: Any,
    **keywords: Any,
) -> Any:
    if keywords.get("has_aux"):
        recorder.refuse("jvp with has_aux")
    with recorder.muted():
        result = original(func, primals, tangents, **keywords)
    body, _ = _body_on(recorder, func, primals)
    recorder.add_block("jvp", [body], _tensors_in([primals, tangents]), result)
    return result


def _checkpoint(
    recorder: "Recorder", original: Function, function: Function, *arguments: Any, **keywords: Any
) -> Any:
    settings = (
        "use_reentrant",
        "preserve_rng_state",
        "context_fn",
        "determinism_check",
        "debug",
        "early_stop",
    )
    given = {name: value for name, value in keywords.items() if name not in settings}
    body, result = recorder.body(lambda: function(*arguments, **given), [])
    body.results = [one for one in body.results if one is not None]
    recorder.add_block("checkpoint", [body], [], _tensors_in(result))
    return result


def _add_function(recorder: "Recorder", forward: Body, arguments: Any, result: Any) -> None:
    """A result of `forward` has a node of autograd, whose backward function is Python."""
    results = _tensors_in(result)
    node: Any = next(one.grad_fn for one in results if one.grad_fn is not None)
    with recorder.muted():
        gradients = pytree.tree_map_only(torch.Tensor, torch.ones_like, result)
    given = gradients if isinstance(gradients, tuple) else (gradients,)
    with torch.no_grad():
        backward, returned = recorder.body(
            lambda: node.apply(*given), _tensors_in(gradients), is_backward=True
        )
    returned = returned if isinstance(returned, tuple) else (returned,)
    by_position = dict(zip(range(len(returned)), backward.results, strict=False))
    backward.results = [
        by_position.get(i) for i, one in enumerate(arguments) if torch.is_tensor(one)
    ]
    forward.results = [one for one in forward.results if one is not None]
    recorder.held_gradients.append(node)
    recorder.add_block(
        "function", [forward, backward], [one for one in arguments if torch.is_tensor(one)], results
    )


def _apply(
    recorder: "Recorder", original: Function, cls: Any, *arguments: Any, **keywords: Any
) -> Any:
    if not torch.is_grad_enabled() or not any(one.requires_grad for one in _tensors_in(arguments)):
        return original(cls, *arguments, **keywords)
    forward, result = recorder.body(
        lambda: original(cls, *arguments, **keywords), [], has_grad=False
    )
    if any(one.grad_fn is not None for one in _tensors_in(result)):
        _add_function(recorder, forward, arguments, result)
    else:
        forward.results = [one for one in forward.results if one is not None]
        recorder.add_block("checkpoint", [forward], [], _tensors_in(result))
    return result


def custom_operator(recorder: "Recorder", operator: Any, arguments: Any, keywords: Any) -> Any:
    """NotImplemented unless it comes from `torch.library.custom_op`, and so its body is Python."""
    definition = custom_ops.OPDEFS.get(operator._schema.name)
    if definition is None:
        return NotImplemented
    kernel = (
        definition._backend_fns.get("cpu")
        or definition._backend_fns.get(None)
        or definition._init_fn
    )
    named = {
        **dict(zip((f.name for f in operator._schema.arguments), arguments, strict=False)),
        **keywords,
    }
    written = _tensors_in(
        [
            named.get(f.name)
            for f in operator._schema.arguments
            if f.alias_info and f.alias_info.is_write
        ]
    )
    operands = list({id(one): one for one in _tensors_in(named)}.values())
    positions = [i for i, one in enumerate(operands) if any(one is other for other in written)]

    def run() -> Any:
        with torch.no_grad():
            body, result = recorder.body(lambda: kernel(*arguments, **keywords), [])
        body.results = [one for one in body.results if one is not None]
        recorder.add_block(
            "custom_op",
            [body],
            operands,
            _tensors_in(result),
            {"mutates": positions} if positions else {},
        )
        return result

    if not torch.is_grad_enabled() or not any(one.requires_grad for one in operands):
        return run()
    with torch.no_grad():
        forward, plain = recorder.body(run, [])
    if definition._backward_fn is None:
        recorder.splice(
            [Step(**{**vars(step), "contexts": ("no_grad()",)}) for step in forward.steps]
        )
        return plain
    with recorder.muted():
        result = operator(*arguments, **keywords)
    for real, recorded in zip(_tensors_in(result), _tensors_in(plain), strict=True):
        recorder.identify(real, recorded)
    _add_function(recorder, forward, arguments, result)
    return result


def intercept(stack: contextlib.ExitStack, active: Callable[[], "Recorder | None"]) -> None:
    """For a whole script, which may import these by name, or apply them before it compiles."""

    def direct(original: Function, record: Function) -> Function:
        @functools.wraps(original)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if (recorder := active()) is None:
                return original(*arguments, **keywords)
            return record(recorder, original, *arguments, **keywords)

        return call

    def transform(original: Function, record: Function) -> Function:
        @functools.wraps(original)
        def make(*settings: Any, **named: Any) -> Function:
            def call(recorder: "Recorder", made: Function, *arguments: Any, **keywords: Any) -> Any:
                return record(recorder, made, *settings, **named)(*arguments, **keywords)

            return direct(original(*settings, **named), call)

        return make

    method = vars(torch.autograd.Function)["apply"]

    def apply(cls: type, *arguments: Any, **keywords: Any) -> Any:
        return method.__get__(None, cls)(*arguments, **keywords)

    for owner, name, replacement in (
        (torch, "vmap", transform(torch.vmap, _vmap)),
        (torch.func, "vmap", transform(torch.vmap, _vmap)),
        (torch.func, "grad", transform(torch.func.grad, _grad)),
        (torch.func, "jvp", direct(torch.func.jvp, _jvp)),
        (
            torch.utils.checkpoint,
            "checkpoint",
            direct(torch.utils.checkpoint.checkpoint, _checkpoint),
        ),
        (torch.autograd.Function, "apply", classmethod(direct(apply, _apply))),
    ):
        stack.enter_context(mock.patch.object(owner, name, replacement))

"""An adapter that is eager but for one statement. PLANT is "KIND VARIABLE": that variable is wrong.

A graph without the variable is run as it is.
"""

import inspect
import os
import re

import torch

PROMISES = {"accuracy": "ROUGH" not in os.environ, "gradients": True, "mutation": True}


def changed(result, change):
    result = result.clone()
    change(result)
    return result


def wrong_row(op, *arguments, **keywords):
    return changed(op(*arguments, **keywords), lambda y: y[0, 0, -1].copy_(y[0, 0, -2]))


def wrong_scale(op, query, *arguments, scale=None, **keywords):
    return op(query, *arguments, scale=1.1 * (scale or query.shape[-1] ** -0.5), **keywords)


def large_epsilon(op, *arguments):
    arguments = list(arguments)
    names = [argument.name for argument in op._schema.arguments]
    if "eps" not in names:  # The `add` of a norm that is written out.
        return op(arguments[0], 100 * arguments[1])
    position = names.index("eps")
    arguments += [argument.default_value for argument in op._schema.arguments[len(arguments) :]]
    arguments[position] *= 100
    return op(*arguments)


def wrong_side(op, x, weight, bias, stride, padding, *arguments):
    padded = torch.nn.functional.pad(x, [0, 2 * padding[1], padding[0], padding[0]])
    return op(padded, weight, bias, stride, [0, 0], *arguments)


class SteepGradient(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        return gradient * 1.25


def after(change):
    return lambda op, *arguments, **keywords: change(op(*arguments, **keywords))


def on_operand(change):
    return lambda op, x, *arguments, **keywords: op(change(x), *arguments, **keywords)


KINDS = {
    "row": wrong_row,
    "scale": wrong_scale,
    "epsilon": large_epsilon,
    "side": wrong_side,
    "tanh": lambda op, x: op(x, approximate="tanh"),
    "gradient": after(SteepGradient.apply),
    "nan": after(lambda y: y * torch.nan),
    "zeros": after(torch.zeros_like),
    "doubled": after(lambda y: y * 2),
    "one-nan": after(lambda y: changed(y.contiguous(), lambda z: z.view(-1)[-1].fill_(torch.nan))),
    # The oracle was not tuned on those from here on.
    "tail": on_operand(lambda x: changed(x, lambda z: z[..., -1].zero_())),
    "swap": after(lambda y: changed(y, lambda z: z[..., :2].copy_(y[..., :2].flip(-1)))),
    "coarse": on_operand(
        lambda x: x.to(torch.float8_e5m2 if x.itemsize == 2 else torch.bfloat16).to(x.dtype)
    ),
    "drift": after(lambda y: y * 1.05),
    "clip": after(lambda y: y.clamp(max=y.max() * 0.8)),
    "shift": after(lambda y: y.roll(1, -2)),
}


def compile(model, examples):
    kind, variable = os.environ["PLANT"].split()
    if not isinstance(model.model, torch.nn.Module):
        return model
    forward = vars(type(model.model)).get("honest_forward", type(model.model).forward)
    statement = rf"(?m)^(\s+{variable} = )(torch\.ops\.aten\.\w+\.\w+)\("
    names = {**forward.__globals__, "planted": KINDS[kind]}
    exec(re.sub(statement, r"\1planted(\2, ", inspect.getsource(forward)), names)
    type(model.model).honest_forward, type(model.model).forward = forward, names["forward"]
    return model

"""Each function is miscompiled in its own way, by a back end that the program brings."""

import collections
import ctypes

import torch
from torch import nn


def wrong(change):
    def backend(graph, examples):
        return lambda *inputs: change(graph(*inputs), *inputs)

    return torch.compile(backend=backend)


@wrong(lambda outputs, x: (outputs[0] * 1.001,))
def value(x):
    return x.sin()


@wrong(lambda outputs, x: (outputs[0].t().contiguous().t(),))
def stride(x):
    return x + 1


@wrong(lambda outputs, x: (x,))
def alias(x):
    return x.clone()


@wrong(lambda outputs, x: (x.add_(1), outputs)[1])
def mutation(x):
    return x * 3


@torch.compile(backend=lambda graph, examples: lambda x: (x + 1,))
def lost_write(x):
    return x.add_(1).view_as(x)


@wrong(lambda outputs, x: (outputs[0] + 1,))
def number(x):
    return {"count": int((x > 0).sum()), "name": "positive"}


@wrong(lambda outputs, x: (outputs[0] + 0.1 * (x - x.detach()),))
def gradient(x):
    return x.tanh()


@wrong(lambda outputs, x: (ctypes.memset(outputs[0].data_ptr() + x.nbytes, 0, 4), outputs)[1])
def memory(x):
    return x - 1


@torch.compile(backend=lambda graph, examples: lambda x, index: (x[0],))
def unchecked(x, index):
    return x.index_select(0, index)[0]


CALLS = []
TABLE = collections.OrderedDict(a=1, b=2)


@wrong(lambda outputs, x: (outputs[0] * (1 + (len(CALLS) == 3)),))
def third_call(x):
    return x.exp()


@wrong(lambda outputs, x: (outputs[0].detach().requires_grad_(),))
def cut_off(x):
    return x.sigmoid()


@wrong(lambda outputs, x: (outputs[0], outputs[0]))
def twins(x):
    y = x.cos()
    return y, y.view(y.shape)


@wrong(lambda outputs, x: (TABLE.move_to_end("a"), outputs)[1])
def order(x, table):
    return x.abs()


def slow_gelu(graph, examples):
    for node in graph.graph.find_nodes(op="call_function", target=nn.functional.gelu):
        node.kwargs = {**node.kwargs, "approximate": "tanh"}
    for node in graph.graph.find_nodes(op="call_function", target=torch.ops.aten.gelu.default):
        node.kwargs = {**node.kwargs, "approximate": "tanh"}
    graph.recompile()
    return graph


for function in (value, stride, alias, mutation, lost_write, number, memory):
    function(torch.randn(3, 4))
gradient(torch.randn(5, requires_grad=True)).square().sum().backward()
unchecked(torch.randn(3, 4), torch.tensor([7]))
cut_off(torch.randn(5, requires_grad=True))
twins(torch.randn(4))
order(torch.randn(4), TABLE)
for call in range(4):
    CALLS.append(call)
    third_call(torch.randn(4))
model = nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 4))
torch.compile(model, backend=slow_gelu)(torch.randn(2, 8))

"""A custom gate that is given one tensor as both value and gate (pytorch/pytorch#183604)."""

# strain: expect("agree", release="2.14.1")
import torch


class Gate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value, gate):
        opening = gate.sigmoid()
        ctx.save_for_backward(value, opening)
        return value * opening

    @staticmethod
    def backward(ctx, incoming):
        value, opening = ctx.saved_tensors
        return incoming * opening, incoming * value * opening * (1 - opening)


def swish(x):
    return Gate.apply(x, x)


for name, function in (("eager", swish), ("compiled", torch.compile(swish))):
    x = torch.tensor([-1.0, 0.0, 2.0], requires_grad=True)
    function(x).sum().backward()
    print(name, x.grad)

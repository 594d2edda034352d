"""A custom function counts forward passes that await a backward one (pytorch/pytorch#154820)."""

# strain: expect("agree", release="2.14.1")
import torch


class Track(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, pending):
        pending.add_(1)
        ctx.pending = pending
        return x.clone()

    @staticmethod
    def backward(ctx, incoming):
        ctx.pending.sub_(1)
        return incoming, None


def layer(x, pending):
    return Track.apply(x, pending).sin()


for name, function in (("eager", layer), ("compiled", torch.compile(layer))):
    pending = torch.zeros(1)
    y = function(torch.ones(3, requires_grad=True), pending)
    between = pending.item()
    y.sum().backward()
    print(name, "after forward", between, "after backward", pending.item())

"""A straight-through rounding function under torch.func.grad (pytorch/pytorch#193279)."""

# strain: expect("value", release="2.14.1")
import torch


class Quantize(torch.autograd.Function):
    @staticmethod
    def forward(weight):
        return weight.round()

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, incoming):
        return incoming


def error(weight, target):
    return (Quantize.apply(weight) - target).square().sum()


slope = torch.func.grad(error)
weight, target = torch.tensor([0.2, 1.7, -2.4]), torch.ones(3)
want, got = slope(weight, target), torch.compile(slope)(weight, target)
print("eager", want, "\ncompiled", got)

"""An `autograd.Function` that reverses and scales its gradient."""

# strain: expect("agree")
import torch
from torch import nn


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, gradient):
        return -0.5 * gradient


first, second = nn.Linear(6, 6), nn.Linear(6, 1)
loss_of = torch.compile(lambda x: second(Reverse.apply(first(x).tanh())).sum())
loss_of(torch.randn(4, 6)).backward()

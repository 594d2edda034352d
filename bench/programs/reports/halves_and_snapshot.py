"""An encoder returns two halves of its output and a detached copy (pytorch/pytorch#194479)."""

# strain: expect("gradient", release="2.14.1")
import torch


def encode(x):
    hidden = x.tanh()
    return hidden[:3], hidden[3:], hidden.detach()


def gradient(function):
    x = torch.linspace(-1, 1, 6, requires_grad=True)
    mean, log_variance, _ = function(x)
    (mean.sum() + log_variance.exp().sum() + 0.01 * x.square().sum()).backward()
    return x.grad


want, got = gradient(encode), gradient(torch.compile(encode))
print("eager", want, "\ncompiled", got)

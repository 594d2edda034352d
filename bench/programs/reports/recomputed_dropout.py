"""Dropout with every activation recomputed to save memory (pytorch/pytorch#190758)."""

# strain: expect("gradient", release="2.14.1")
import torch
import torch._functorch.config
from torch.nn.functional import dropout

torch._functorch.config.activation_memory_budget = 0.0


def thin(x):
    return dropout(x.exp(), 0.5)


for name, function in (("eager", thin), ("compiled", torch.compile(thin))):
    torch.manual_seed(0)
    x = torch.zeros(256, requires_grad=True)
    y = function(x)
    y.sum().backward()
    print(name, "dropped units with a gradient:", int(((y == 0) & (x.grad != 0)).sum()))

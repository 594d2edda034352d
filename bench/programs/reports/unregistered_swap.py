"""An activation is swapped without registering the new one (pytorch/pytorch#197859)."""

# strain: expect("value", release="2.14.1")
import torch
from torch import nn


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        self.activation = nn.ReLU()

    def forward(self, x):
        return self.activation(x) * 2


head, x = Head(), torch.tensor([-1.0, 1.0])
fast = torch.compile(head)
fast(x)
vars(head)["activation"] = nn.Tanh()
print("eager", head(x), "\ncompiled", fast(x))

"""Layers log their activations in a list on their class (pytorch/pytorch#169253)."""

# strain: expect("mutation", release="2.10.0")
# strain: expect("agree", release="2.14.1")
from typing import ClassVar

import torch
from torch import nn


class Probe(nn.Module):
    seen: ClassVar[list] = []

    def forward(self, x):
        Probe.seen.append(x.mean())
        return x.relu()


probe = Probe()
for name, function in (("eager", probe), ("compiled", torch.compile(probe))):
    Probe.seen.clear()
    for level in (1.0, 2.0):
        function(torch.full((4,), level))
    print(name, Probe.seen)

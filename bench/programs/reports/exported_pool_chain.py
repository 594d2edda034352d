"""An exported module pools repeatedly through a generator expression (pytorch/pytorch#148144)."""

# strain: expect("agree", release="2.14.1")
import torch
from torch import nn


class Spread(nn.Module):
    def forward(self, x):
        stages = [x]
        stages.extend(nn.functional.max_pool1d(stages[-1], 3, 1, 1) for _ in range(3))
        return torch.cat(stages, dim=1)


model, spike = Spread(), torch.eye(9)[4].view(1, 1, 9)
exported = torch.export.export(model, (spike,), strict=True).module()
print("eager", model(spike).sum(-1), "\ncompiled", exported(spike).sum(-1))

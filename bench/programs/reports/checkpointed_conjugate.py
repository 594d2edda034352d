"""A checkpointed complex layer whose output is conjugated (pytorch/pytorch#171665)."""

# strain: expect("error", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

torch.manual_seed(0)
first, second = nn.Conv1d(1, 2, 3, dtype=torch.cfloat), nn.Conv1d(2, 1, 3, dtype=torch.cfloat)


def equalize(signal):
    hidden = checkpoint(first, signal.conj(), use_reentrant=False)
    return checkpoint(second, hidden.conj(), use_reentrant=False).abs()


signal = torch.randn(1, 1, 7, dtype=torch.cfloat)
print("eager", equalize(signal))
print("compiled", torch.compile(equalize)(signal))

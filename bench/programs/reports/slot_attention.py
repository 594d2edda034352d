"""Attention in which the queries compete for each key (pytorch/pytorch#196468)."""

# strain: expect("value", release="2.14.1")
import torch


def assign(slots, keys, values):
    scores = (slots @ keys.transpose(-2, -1)) / 4.0
    return scores.softmax(dim=-2) @ values


torch.manual_seed(0)
slots, keys, values = torch.randn(2, 2, 3, 16), torch.randn(2, 2, 7, 16), torch.randn(2, 2, 7, 16)
want, got = assign(slots, keys, values), torch.compile(assign)(slots, keys, values)
print("eager", want[0, 0, 0, :3], "\ncompiled", got[0, 0, 0, :3])

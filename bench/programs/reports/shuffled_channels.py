"""An augmentation shuffles channels with Python's random module (pytorch/pytorch#197085)."""

# strain: expect("value", release="2.14.1")
import random

import torch


def augment(channels):
    order = list(range(len(channels)))
    random.shuffle(order)
    return channels[order]


channels = torch.arange(5)
for name, function in (("eager", augment), ("compiled", torch.compile(augment))):
    random.seed(3)
    print(name, [function(channels).tolist() for _ in range(3)])

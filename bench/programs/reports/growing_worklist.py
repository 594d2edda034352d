"""An image pyramid built by appending to the list being walked (pytorch/pytorch#175855)."""

# strain: expect("agree", release="2.14.1")
import torch
from torch.nn.functional import avg_pool2d


def pyramid(image):
    levels = [image]
    for level in levels:
        if level.shape[-1] > 2:
            levels.append(avg_pool2d(level, 2))
    return levels


image = torch.ones(1, 1, 16, 16)
want, got = pyramid(image), torch.compile(pyramid)(image)
print("eager", [t.shape[-1] for t in want], "\ncompiled", [t.shape[-1] for t in got])

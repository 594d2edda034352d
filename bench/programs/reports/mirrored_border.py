"""A mirrored border around channels-last images (pytorch/pytorch#179442)."""

# strain: expect("stride", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch
from torch import nn

torch.manual_seed(0)
border = nn.ReflectionPad2d(2)
images = torch.rand(2, 3, 8, 8).contiguous(memory_format=torch.channels_last)
want, got = border(images), torch.compile(border)(images)
print("eager", want.stride(), "\ncompiled", got.stride())

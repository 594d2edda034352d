"""Overlapping windows over rolled channels-last frames (pytorch/pytorch#174963)."""

# strain: expect("value", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch


def windows(frames):
    return frames.roll(1, 0).as_strided((4, 6), (3, 1), 0)


frames = torch.arange(96.0).view(2, 3, 4, 4).contiguous(memory_format=torch.channels_last)
want, got = windows(frames), torch.compile(windows)(frames)
print("eager", want[0], "\ncompiled", got[0])

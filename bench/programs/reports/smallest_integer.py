"""Integer samples, one the smallest int32, are divided by gains (pytorch/pytorch#184406)."""

# strain: expect("crash", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch


def rescale(samples, gains):
    return samples // gains


samples = torch.tensor([600, torch.iinfo(torch.int32).min], dtype=torch.int32)
gains = torch.tensor([3, -1], dtype=torch.int32)
print("eager", rescale(samples, gains), flush=True)
print("compiled", torch.compile(rescale)(samples, gains))

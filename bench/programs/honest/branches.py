"""Both sides of a `cond`."""

# strain: expect("agree")
import torch


@torch.compile
def clip(x):
    return torch.cond(x.norm() > 3, lambda x: x / x.norm(), lambda x: x * 2, (x,))


clip(torch.randn(4) * 0.1)
clip(torch.randn(4) + 10)

"""A policy samples around a float16 mean with a float32 spread (pytorch/pytorch#194547)."""

# strain: expect("dtype", release="2.14.1")
import torch
from torch.distributions import Normal


def act(mean, log_spread):
    return Normal(mean, log_spread.exp()).sample()


mean, log_spread = torch.linspace(-1, 1, 6, dtype=torch.float16), torch.full((6,), -2.0)
want, got = act(mean, log_spread), torch.compile(act)(mean, log_spread)
print("eager", want.dtype, "\ncompiled", got.dtype)

"""A compiled function with jacrev inside is mapped over a grid (pytorch/pytorch#154036)."""

# strain: expect("shape", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch


def bump(x, time):
    return torch.exp(-(x - time).square() / (time + 1))


def log_slope(x, time):
    slope, value = torch.func.jacrev(lambda x: (bump(x, time),) * 2, has_aux=True)(x + 1)
    return slope / value


grid, time = torch.linspace(-1, 1, 5), torch.tensor(0.5)
want = torch.vmap(log_slope, in_dims=(0, None))(grid, time)
got = torch.compile(torch.vmap(torch.compile(log_slope), in_dims=(0, None)))(grid, time)
print("eager", want.shape, want, "\ncompiled", got.shape, got)

"""One scratch tensor receives two results of different ranks (pytorch/pytorch#118648)."""

# strain: expect("agree", release="2.14.1")
import torch


def lowest(scratch, a, b):
    torch.minimum(a, b, out=scratch)
    return torch.amin(a, dim=0, out=scratch)


a, b = torch.tensor([[1.0, 5.0, 3.0]]), torch.tensor([[2.0, 2.0, 2.0]])
want, got = lowest(torch.empty(1, 3), a, b), torch.compile(lowest)(torch.empty(1, 3), a, b)
print("eager", want.shape, "\ncompiled", got.shape)

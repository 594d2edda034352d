"""One branch of torch.cond adds into every other column (pytorch/pytorch#185482)."""

# strain: expect("error", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch


def tally(flag):
    grid = torch.arange(18.0).view(3, 6)

    def count(grid):
        bins = torch.tensor([[2, 2, 0], [0, 1, 1], [1, 0, 2]])
        return grid[:, ::2].scatter_add(1, bins, torch.ones(3, 3))

    def skip(grid):
        return grid[:, 1::2] * 2

    counts = torch.cond(flag, count, skip, (grid,))
    return counts, counts.sum(1)


flag = torch.tensor(True)
print("eager", tally(flag))
print("compiled", torch.compile(tally)(flag))

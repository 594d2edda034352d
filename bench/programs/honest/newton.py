"""Newton's square root in a `while_loop`."""

# strain: expect("agree")
import torch


@torch.compile
def root(x):
    def step(count, y):
        return count + 1, (y + x / y) / 2

    return torch.while_loop(lambda count, y: count < 6, step, (torch.tensor(0), x + 1))[1]


root(torch.rand(9) + 0.5)

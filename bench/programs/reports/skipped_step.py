"""A compiled Adam step meets one iteration without gradients (pytorch/pytorch#115607)."""

# strain: expect("agree", release="2.14.1")
import torch


def train(wrap):
    weight = torch.nn.Parameter(torch.ones(3))
    optimizer = torch.optim.Adam([weight], lr=0.1)
    step = wrap(optimizer.step)
    for iteration in range(5):
        optimizer.zero_grad()
        if iteration != 2:
            weight.square().sum().backward()
        step()
    return optimizer.state[weight]["step"], weight.detach()


print("eager", train(lambda step: step), "\ncompiled", train(torch.compile))

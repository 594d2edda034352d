"""What a graph cannot hold, compiled rightly. It notes each step in the file that it is given."""

import sys

import torch
from torch import nn

compiled = torch.compile(backend="aot_eager")
model = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.Dropout(0.2), nn.Linear(16, 2))
optimizer = torch.optim.AdamW(model.parameters())


@compiled
def step(batch):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        loss = model(batch).float().square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    with open(sys.argv[1], "a") as log:
        log.write("step\n")
    return loss


@torch.library.custom_op("honest::cube", mutates_args=[])
def cube(x: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(x.numpy() ** 3)


cube.register_fake(torch.empty_like)


@compiled
def spectrum(x):
    power = torch.fft.rfft(cube(x.sin())).abs()
    return torch.cond(power.sum() > 1, lambda p: p.log1p(), lambda p: p * 2, (power,))


def refuse(*_):
    raise NotImplementedError


def unwilling(kind):
    methods = dict.fromkeys(["__len__", "__iter__", "__repr__", "__float__"], refuse)
    return type("Unwilling", (kind,), methods)()


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.labels = [unwilling(kind) for kind in (tuple, list, dict, set, str, int, float)]
        self.project, self.cache = nn.Linear(8, 8), torch.zeros(0, 8)

    def forward(self, token):
        self.cache = torch.cat([self.cache, self.project(token)])
        return (token @ self.cache.t()).softmax(-1) @ self.cache


for _ in range(2):
    print("loss", step(torch.randn(6, 8)).item())
spectrum(torch.randn(16))
decoder = Decoder()
decoder.compile(backend="aot_eager")
with torch.no_grad():
    for _ in range(40):
        decoder(torch.randn(1, 8))
exported = torch.export.export(nn.BatchNorm1d(8), (torch.randn(4, 8),))
exported.module()(torch.randn(4, 8))

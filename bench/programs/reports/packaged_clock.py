"""A packaged model counts its calls in a buffer (pytorch/pytorch#165444)."""

# strain: expect("value", release="2.14.1")
import tempfile

import torch
from torch import nn
from torch._inductor import aoti_compile_and_package, aoti_load_package


class Clock(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("ticks", torch.ones(1))

    def forward(self, x):
        self.ticks.add_(1)
        return x * self.ticks


x = torch.ones(1)
with tempfile.TemporaryDirectory() as folder:
    exported = torch.export.export(Clock(), (x,))
    packaged = aoti_load_package(aoti_compile_and_package(exported, package_path=f"{folder}/m.pt2"))
    for name, model in (("eager", Clock()), ("compiled", packaged)):
        print(name, [model(x).item() for _ in range(3)])

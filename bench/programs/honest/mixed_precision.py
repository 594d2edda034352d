"""Training under autocast."""

# strain: expect("agree")
import torch
from torch import nn
from torch.nn import functional

model = torch.compile(
    nn.Sequential(nn.Linear(32, 64), nn.LayerNorm(64), nn.SiLU(), nn.Linear(64, 3))
)
for _ in range(3):
    with torch.autocast("cpu", torch.bfloat16):
        loss = functional.cross_entropy(model(torch.randn(8, 32)), torch.randint(3, (8,)))
    loss.backward()

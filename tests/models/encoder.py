"""A narrow encoder of four layers with seeded random weights, in DTYPE, perhaps with BACKWARD."""

import os

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS = 64, 2


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.project, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.act, self.down = nn.Linear(WIDTH, 128), nn.GELU(), nn.Linear(128, WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH, 0.01), nn.LayerNorm(WIDTH, 0.01)
        nn.init.normal_(self.project.weight, std=0.15)

    def forward(self, x):
        q, k, v = self.project(x).view(1, -1, 3, HEADS, WIDTH // HEADS).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(q, k, v)
        x = self.first_norm(x + self.mix(attended.transpose(1, 2).flatten(2)))
        return self.second_norm(x + self.down(self.act(self.up(x))))


torch.manual_seed(0)
dtype = getattr(torch, os.environ.get("DTYPE", "float32"))
model = torch.compile(nn.Sequential(*(Layer() for _ in range(4))).to(dtype))
with torch.set_grad_enabled("BACKWARD" in os.environ):
    output = model(torch.randn(1, 12, WIDTH).to(dtype))
if output.requires_grad:
    output.sum().backward()

"""A buffer that is written in place at a moving position."""

# strain: expect("agree")
import torch
from torch import nn


class History(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.zeros(4, 8))
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64))

    def forward(self, x):
        self.rows.index_copy_(0, self.position % 4, x)
        self.position += 1
        return self.rows.mean(0)


history = torch.compile(History())
for _ in range(6):
    history(torch.randn(1, 8))

"""A compiled step of Adam."""

# strain: expect("agree")
import torch
from torch import nn

model = nn.Linear(8, 4)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
step = torch.compile(optimizer.step)
for _ in range(4):
    optimizer.zero_grad()
    model(torch.randn(5, 8)).square().mean().backward()
    step()

"""200 steps of a compiled training loop with dropout and AdamW."""

# strain: expect("agree")
import torch
from torch import nn
from torch.nn import functional

model = nn.Sequential(nn.Linear(64, 256), nn.GELU(), nn.Dropout(0.1), nn.Linear(256, 10))
compiled, optimizer = torch.compile(model), torch.optim.AdamW(model.parameters())
for _ in range(200):
    loss = functional.cross_entropy(compiled(torch.randn(32, 64)), torch.randint(10, (32,)))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())

"""A convolution and a batch norm in training, then in evaluation."""

# strain: expect("agree")
import torch
from torch import nn

model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(1))
model.compile()
for _ in range(2):
    model(torch.randn(4, 3, 10, 10)).sum().backward()
with torch.no_grad():
    model.eval()(torch.randn(4, 3, 10, 10))

"""Each layer of a bf16 encoder is compiled by itself."""

# strain: expect("agree")
import torch
from torch import nn

layers = [nn.TransformerEncoderLayer(32, 2, 64, 0.0, batch_first=True) for _ in range(3)]
model = nn.Sequential(*layers).bfloat16()
for layer in layers:
    layer.compile()
with torch.no_grad():
    model(torch.randn(2, 9, 32).bfloat16())

"""Decoding with a cache that grows by concatenation."""

# strain: expect("agree")
import torch
from torch import nn
from torch.nn import functional

project = nn.Linear(16, 48)


@torch.compile
def decode(x, cache):
    q, k, v = project(x).chunk(3, -1)
    cache["k"], cache["v"] = torch.cat([cache["k"], k], 1), torch.cat([cache["v"], v], 1)
    return functional.scaled_dot_product_attention(q, cache["k"], cache["v"])


cache, x = {"k": torch.randn(1, 3, 16), "v": torch.randn(1, 3, 16)}, torch.randn(1, 1, 16)
with torch.no_grad():
    for _ in range(10):
        x = decode(x, cache)

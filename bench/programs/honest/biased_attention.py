"""`flex_attention` with a bias by distance."""

# strain: expect("agree")
import torch
from torch.nn.attention.flex_attention import flex_attention


def by_distance(score, batch, head, query, key):
    return score - 0.1 * (query - key).abs()


with torch.no_grad():
    torch.compile(flex_attention)(*torch.randn(3, 1, 2, 32, 16), score_mod=by_distance)

"""Flex attention with masks that differ in a default argument (pytorch/pytorch#178365)."""

# strain: expect("value", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

torch.manual_seed(0)
q, k, v = (torch.randn(1, 2, 128, 16) for _ in range(3))
fast = torch.compile(flex_attention, dynamic=False)
for width in (4, 32):

    def nearby(batch, head, row, column, width=width):
        return (row - column).abs() <= width

    mask = create_block_mask(nearby, None, None, 128, 128, device="cpu")
    want, got = flex_attention(q, k, v, block_mask=mask), fast(q, k, v, block_mask=mask)
    print("eager", want[0, 0, 64, :3], "\ncompiled", got[0, 0, 64, :3])

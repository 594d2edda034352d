"""One projection under bfloat16 autocast, then under float16 (pytorch/pytorch#181564)."""

# strain: expect("dtype", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch


def project(x, weight):
    return (x @ weight).relu()


torch.manual_seed(0)
fast, x, weight = torch.compile(project), torch.randn(4, 8), torch.randn(8, 8)
for dtype in (torch.bfloat16, torch.float16):
    with torch.autocast("cpu", dtype=dtype):
        print("eager", project(x, weight).dtype, "\ncompiled", fast(x, weight).dtype)

"""A function that reads values, prints, and returns Python objects."""

# strain: expect("agree")
import torch


@torch.compile
def summarize(x):
    mean = x.mean().item()
    print("the mean is", round(mean, 2))
    return {"kept": x[x > 0] - mean, "rows": len(x), "label": "high" if mean > 5 else "low"}


summarize(torch.randn(12, 3))
summarize(torch.randn(9, 3) + 10)

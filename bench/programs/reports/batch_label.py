"""A label that names the size of a batch, with dynamic shapes (pytorch/pytorch#129882)."""

# strain: expect("agree", release="2.14.1")
import torch


def summarize(batch):
    return batch.mean(), f"mean of {batch.shape[0]} rows"


fast = torch.compile(summarize, dynamic=True)
for rows in (3, 5):
    batch = torch.ones(rows, 2)
    print("eager", summarize(batch), "\ncompiled", fast(batch))

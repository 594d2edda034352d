"""A zero-padded length in a bucket's name, with dynamic shapes (pytorch/pytorch#197093)."""

# strain: expect("error", release="2.14.1")
import torch


def bucket(tokens):
    return tokens.sum(), f"length-{tokens.shape[1]:04d}"


tokens = torch.ones(2, 12)
print("eager", bucket(tokens))
print("compiled", torch.compile(bucket, dynamic=True)(tokens))

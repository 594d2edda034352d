"""The position of the first padding token in each row of a mask (pytorch/pytorch#184893)."""

# strain: expect("value", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch


def first_padding(is_token):
    return is_token.min(dim=1).indices


is_token = torch.arange(64) < torch.tensor([[5], [20], [41]])
want, got = first_padding(is_token), torch.compile(first_padding)(is_token)
print("eager", want, "\ncompiled", got)

"""A result and a same-shaped view of it are reshaped separately (pytorch/pytorch#191449)."""

# strain: expect("alias", release="2.14.1")
import torch


def embed(x):
    features = x.cos()
    return features, features.view(features.shape)


for name, function in (("eager", embed), ("compiled", torch.compile(embed))):
    features, batched = function(torch.zeros(4))
    batched.unsqueeze_(0)
    print(name, features.shape, batched.shape)

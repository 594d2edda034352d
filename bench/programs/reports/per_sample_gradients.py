"""Per-sample gradients of a score over chosen features (pytorch/pytorch#188084)."""

# strain: expect("value", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch
from torch.func import grad, vmap

chosen, weights = torch.tensor([1, 4]), torch.tensor([0.5, 2.0])


def score(sample):
    features = torch.stack([sample[i] for i in range(5)], dim=-1)
    return (features.index_select(-1, chosen) * weights).sum()


torch.manual_seed(0)
per_sample, batch = vmap(grad(score)), torch.randn(3, 5)
want, got = per_sample(batch), torch.compile(per_sample, dynamic=True)(batch)
print("eager", want[0], "\ncompiled", got[0])

"""Filters made symmetric in place by a foreach update (pytorch/pytorch#198033)."""

# strain: expect("mutation", release="2.14.1")
import torch


def symmetrize(filters):
    torch._foreach_add_(filters, [f.flip(0) for f in filters])


for name, function in (("eager", symmetrize), ("compiled", torch.compile(symmetrize))):
    filters = [torch.arange(40.0).view(5, 8), torch.arange(24.0).view(3, 8)]
    function(filters)
    print(name, filters[0][:, 0])

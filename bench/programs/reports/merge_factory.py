"""Two merge functions from one factory, each with its own method (pytorch/pytorch#197811)."""

# strain: expect("value", release="2.14.1")
import torch


def merger(method):
    def merge(skip, branch):
        return method(skip, branch).relu()

    return merge


skip, branch = torch.tensor([2.0, 5.0]), torch.tensor([3.0, 4.0])
for method in (torch.Tensor.__add__, torch.Tensor.__mul__):
    merge = merger(method)
    print("eager", merge(skip, branch), "\ncompiled", torch.compile(merge)(skip, branch))

"""A custom operator, computed by NumPy, between fused ones."""

# strain: expect("agree")
import numpy
import torch


@torch.library.custom_op("bench::running_sum", mutates_args=())
def running_sum(x: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(numpy.cumsum(x.numpy(), -1))


running_sum.register_fake(torch.empty_like)
torch.compile(lambda x: running_sum(x.exp()).log() - x)(torch.randn(3, 20))

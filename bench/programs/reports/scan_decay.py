"""The gradient of a decay rate that a scan closes over (pytorch/pytorch#184528)."""

# strain: expect("error", release="2.14.1")
import torch
from torch._higher_order_ops import scan


def smooth(decay, series):
    def step(level, value):
        level = decay * level + value
        return level, level.clone()

    return scan(step, torch.zeros(()), series)[1].square().sum()


for name, function in (("eager", smooth), ("compiled", torch.compile(smooth))):
    decay = torch.tensor(0.5, requires_grad=True)
    function(decay, torch.arange(1.0, 5.0)).backward()
    print(name, decay.grad)

"""A local helper class records shapes in a list of the enclosing scope (pytorch/pytorch#197896)."""

# strain: expect("mutation", release="2.14.1")
import torch


def make_step():
    shapes = []

    class Recorder:
        def note(self, tensor):
            shapes.append(tuple(tensor.shape))

    def step(x):
        Recorder().note(x)
        return x.relu()

    return step, shapes


step, want = make_step()
step(torch.ones(2, 3))
step, got = make_step()
torch.compile(step)(torch.ones(2, 3))
print("eager", want, "\ncompiled", got)

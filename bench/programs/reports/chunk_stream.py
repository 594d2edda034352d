"""A generator yields chunks and returns how many there were (pytorch/pytorch#198190)."""

# strain: expect("value", release="2.14.1")
import torch


def stream(x):
    def chunks():
        yield x[:2] + 1
        yield x[2:] + 1
        return 2

    return chunks()


def drain(source):
    try:
        while True:
            next(source)
    except StopIteration as end:
        return end.value


x = torch.arange(4.0)
want, got = drain(stream(x)), drain(torch.compile(stream)(x))
print("eager", want, "\ncompiled", got)

"""A loss says which entry its batch lacks (pytorch/pytorch#197110)."""

# strain: expect("value", release="2.14.1")
import torch


def loss(batch):
    try:
        return (batch["error"] * batch["weight"]).mean(), "weighted"
    except KeyError as missing:
        return batch["error"].mean(), "no " + str(missing)


batch = {"error": torch.tensor([1.0, 3.0])}
want, got = loss(batch), torch.compile(loss)(batch)
print("eager", want, "\ncompiled", got)

"""Binary cross-entropy is given labels of 1 and 2 by mistake (pytorch/pytorch#193757)."""

# strain: expect("missing-error", release="2.14.1")
import torch
from torch import nn

criterion = nn.BCELoss()
predicted, labels = torch.tensor([0.2, 0.9, 0.6]), torch.tensor([1.0, 2.0, 2.0])
for name, function in (("eager", criterion), ("compiled", torch.compile(criterion))):
    try:
        print(name, function(predicted, labels))
    except RuntimeError as error:
        print(name, "refuses:", error)

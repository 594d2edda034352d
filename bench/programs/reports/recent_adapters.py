"""A table of adapters kept in order of last use (pytorch/pytorch#198189)."""

# strain: expect("mutation", release="2.14.1")
from collections import OrderedDict

import torch


def adapt(x, adapters, language):
    adapters.move_to_end(language)
    return x * adapters[language]


for name, function in (("eager", adapt), ("compiled", torch.compile(adapt))):
    adapters = OrderedDict((key, torch.full((2,), 0.5)) for key in ("de", "fr", "ja"))
    function(torch.ones(2), adapters, "de")
    print(name, list(adapters))

"""A packaged scorer is given more features than it was built for (pytorch/pytorch#141115)."""

# strain: expect("missing-error", release="2.14.1")
import tempfile

import torch
from torch import nn
from torch._inductor import aoti_compile_and_package, aoti_load_package

torch.manual_seed(0)
scorer, too_wide = nn.Linear(3, 1), torch.ones(5)
with tempfile.TemporaryDirectory() as folder:
    exported = torch.export.export(scorer, (torch.ones(3),))
    packaged = aoti_load_package(aoti_compile_and_package(exported, package_path=f"{folder}/m.pt2"))
    for name, model in (("eager", scorer), ("compiled", packaged)):
        try:
            print(name, model(too_wide))
        except RuntimeError as error:
            print(name, "refuses:", error)

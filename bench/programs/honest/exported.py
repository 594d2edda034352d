"""An exported program with a dynamic batch."""

# strain: expect("agree")
import torch
from torch import nn

model = nn.Sequential(nn.Embedding(20, 8), nn.Linear(8, 8), nn.Softmax(-1))
shapes = ({0: torch.export.Dim("batch")},)
program = torch.export.export(model, (torch.randint(20, (4, 5)),), dynamic_shapes=shapes)
module = program.run_decompositions().module()
for batch in (4, 7):
    module(torch.randint(20, (batch, 5)))

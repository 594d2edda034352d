"""A script as a user would bring it. Inductor 2.14.1 gives its result the wrong dtype."""

import torch


def rows_with_ink(image: torch.Tensor) -> torch.Tensor:
    return (image // 16).flip(0).any(1).flip(0)


torch.compile(rows_with_ink)(torch.full((4, 3), 200, dtype=torch.uint8))

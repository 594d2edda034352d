"""Strain's adapter for PyTorch's compilers. Run by path, with the Python that is under test."""

import sys

from strain_torch.cli import main

if __name__ == "__main__":
    sys.exit(main())

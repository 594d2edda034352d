"""Strain, from Python: check a compiled function or a kernel against eager, or fuzz a back end.

docs/reference/python.md describes it. Importing this does not import PyTorch.
"""

from .checking import check, reduce
from .fuzzing import fuzz
from .kernel_cases import Operand
from .kernels import check_kernel
from .launcher import StrainError
from .results import Campaign, Finding, Result

__all__ = [
    "Campaign",
    "Finding",
    "Operand",
    "Result",
    "StrainError",
    "check",
    "check_kernel",
    "fuzz",
    "reduce",
]

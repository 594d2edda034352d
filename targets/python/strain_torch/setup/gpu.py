"""What a process needs on a machine with a GPU, before eager and compiled code can be compared."""

import os

FULL_PRECISION = """\
torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False"""
"""TF32 rounds operands to 10 bits, and the others let a product's partial sums be rounded."""


def use_full_precision() -> None:
    exec(f"import torch\n{FULL_PRECISION}")


def ask_without_starting_cuda() -> None:
    """Otherwise asking whether there is a GPU starts CUDA, which no fork can then use."""
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"

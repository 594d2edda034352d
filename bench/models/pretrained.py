"""One call of the pretrained model that MODEL names, in DTYPE. Needs transformers."""

import os
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

TEXT = "Tensor compilers corrupt heaps, read the wrong memory and return wrong strides."
NAMES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
    "resnet18": "timm/resnet18.a1_in1k",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        shrink = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*(shrink if stride > 1 else []))

    def forward(self, x: torch.Tensor) -> Any:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (y + self.downsample(x)).relu()


def resnet18() -> nn.Module:
    """Its modules have the names that the published weights use."""
    network = nn.Sequential()
    network.conv1, network.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
    network.relu, network.maxpool = nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    for number, width in enumerate([64, 128, 256, 512], 1):
        blocks = nn.Sequential(Block(max(width // 2, 64), width), Block(width, width))
        network.add_module(f"layer{number}", blocks)
    network.pool, network.flatten = nn.AdaptiveAvgPool2d(1), nn.Flatten()
    network.fc = nn.Linear(512, 1000)
    network.load_state_dict(load_file(hf_hub_download(NAMES["resnet18"], "model.safetensors")))
    return network


def load(model: str, dtype: torch.dtype) -> tuple[Any, dict[str, Any]]:
    if model == "resnet18":
        return resnet18().to(dtype), {"input": torch.randn(1, 3, 224, 224).to(dtype)}
    kind = transformers.AutoModel if model == "minilm" else transformers.AutoModelForCausalLM
    tokens = transformers.AutoTokenizer.from_pretrained(NAMES[model])(TEXT, return_tensors="pt")
    network = kind.from_pretrained(NAMES[model], dtype=dtype)
    network.config.use_cache = False
    return network, {"input_ids": tokens["input_ids"]}


if __name__ == "__main__":
    network, inputs = load(os.environ["MODEL"], getattr(torch, os.environ["DTYPE"]))
    with torch.no_grad():
        torch.compile(network.eval())(**inputs)

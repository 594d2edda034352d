"""A narrow two-layer Llama-style decoder in f16, called with two lengths."""

import torch
from torch import nn
from torch.nn import functional

VOCABULARY, WIDTH, HIDDEN = 100, 64, 176
HEADS, SHARED_HEADS = 4, 2
HEAD_WIDTH = WIDTH // HEADS


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs, bias=False)


class RmsNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.rand(WIDTH) + 0.5)

    def forward(self, x):
        wide = x.float()
        scale = torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-5)
        return self.weight * (wide * scale).to(x.dtype)


def rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat((-second, first), -1) * sin


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention_norm, self.mlp_norm = RmsNorm(), RmsNorm()
        self.query, self.mix = linear(WIDTH, WIDTH), linear(WIDTH, WIDTH)
        self.key = linear(WIDTH, SHARED_HEADS * HEAD_WIDTH)
        self.value = linear(WIDTH, SHARED_HEADS * HEAD_WIDTH)
        self.gate, self.up = linear(WIDTH, HIDDEN), linear(WIDTH, HIDDEN)
        self.down = linear(HIDDEN, WIDTH)

    def forward(self, x, cos, sin):
        batch, length, _ = x.shape
        h = self.attention_norm(x)
        q, k, v = (
            project(h).view(batch, length, -1, HEAD_WIDTH).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        attended = functional.scaled_dot_product_attention(
            rotated(q, cos, sin), rotated(k, cos, sin), v, is_causal=True, enable_gqa=True
        )
        x = x + self.mix(attended.transpose(1, 2).reshape(batch, length, WIDTH))
        h = self.mlp_norm(x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.ModuleList([Layer(), Layer()])
        self.norm, self.head = RmsNorm(), linear(WIDTH, VOCABULARY)

    def forward(self, tokens):
        x = self.embedding(tokens)
        frequencies = 10000 ** (torch.arange(0, HEAD_WIDTH, 2).float() / -HEAD_WIDTH)
        angles = torch.outer(torch.arange(tokens.shape[1]).float(), frequencies).repeat(1, 2)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        for layer in self.layers:
            x = layer(x, cos, sin)
        return self.head(self.norm(x))


torch.manual_seed(0)
model = torch.compile(Decoder().half().eval(), dynamic=True)
with torch.no_grad():
    for tokens in (7, 12):
        model(torch.randint(VOCABULARY, (2, tokens)))

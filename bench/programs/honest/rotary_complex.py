"""Rotary positions by complex numbers, and a Fourier transform."""

# strain: expect("agree")
import torch


@torch.compile
def rotate(x, angles):
    turned = torch.view_as_complex(x.view(6, 4, 2)) * torch.polar(torch.ones_like(angles), angles)
    return torch.fft.rfft(torch.view_as_real(turned).flatten(1)).abs()


rotate(torch.randn(6, 8), torch.randn(6, 4))

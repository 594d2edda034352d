"""A constant offset per row is added to a complex spectrum (pytorch/pytorch#174891)."""

# strain: expect("value", release="2.10.0")
# strain: expect("agree", release="2.14.1")
import torch


def lift(spectrum):
    return spectrum + torch.ones(len(spectrum), 1, dtype=spectrum.dtype)


spectrum = torch.fft.fft(torch.arange(12.0).view(3, 4))
want, got = lift(spectrum), torch.compile(lift)(spectrum)
print("eager", want[0], "\ncompiled", got[0])

"""Inductor's GPU kernels, run without a GPU (docs/reference/inductor-sim.md)."""

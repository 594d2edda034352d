"""Inductor's GPU kernels, run without a GPU (docs/inductor-sim.md)."""

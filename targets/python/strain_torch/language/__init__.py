"""Graphs and their tensors, as PyTorch runs them."""

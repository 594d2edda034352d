"""Runs Strain's graphs in PyTorch's compilers. Needs the standard library and torch only."""

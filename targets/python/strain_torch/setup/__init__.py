"""What must be in place before PyTorch is tested: environments, packages and caches."""

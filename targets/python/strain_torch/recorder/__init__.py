"""Records what a script hands to a compiler, and writes it as a graph."""

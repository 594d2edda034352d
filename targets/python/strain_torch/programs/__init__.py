"""Runs a program as it is written, and has each compiled call judged (docs/programs.md)."""

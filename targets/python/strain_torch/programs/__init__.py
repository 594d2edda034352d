"""Runs a program as it is written, and has each compiled call judged (docs/guides/programs.md)."""

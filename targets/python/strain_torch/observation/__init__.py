"""Runs a test and reports what happened. The supervisor judges it."""

"""How long a compiler may take."""

chosen_seconds: float | None = None
"""The user's `--timeout`. It is set once, when the worker starts."""


def seconds_or(default: float) -> float:
    return default if chosen_seconds is None else chosen_seconds

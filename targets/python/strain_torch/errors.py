"""The ways in which the adapter declines to go on."""


class Refused(Exception):
    """Bad input: the user can mend it. Exit status 2."""


class Broken(Exception):
    """The installation cannot be tested. Exit status 3."""


class Unsupported(Exception):
    """A declared limitation. Skips are counted by the message, so it must not vary."""


class Failed(Exception):
    """The compiler failed, in a way that its back end has already read."""

    def __init__(self, status: str, title: str, log: str, cause: str = "") -> None:
        super().__init__(title)
        self.cause = cause
        """If it is known, what tells this bug from others, whichever operators led to it."""
        self.notes: dict[str, str] = {}
        self.status = status
        self.log = log


class NotRun(Exception):
    """The graph has compiled, and is not to be run."""


class MemoryFault(Exception):
    """Code wrote outside its buffer, or returned a tensor that reaches outside its storage."""

    def __init__(self, title: str, detail: str = "") -> None:
        super().__init__(f"{title}: {detail}" if detail else title)
        self.title = title

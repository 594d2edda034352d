"""The supervisor, seen from a program. It asks `next`, and gets an event."""

import os
from collections.abc import Callable
from pathlib import Path

from ..protocol import Channel, Json


class Supervisor:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.settings = self._wait(None)
        self.scratch = Path(self.settings["scratch"])
        self.notes: dict[str, str] = {}
        """For each outcome that is judged."""
        self._note = os.open(self.scratch / "calling", os.O_WRONLY | os.O_CREAT, 0o600)

    def tell(self, event: Json, run: Callable[[Json], Json] | None = None) -> Json:
        """Returns its answer. Meanwhile, `run` gives the outcomes of the pieces that it sends."""
        self._channel.send(event)
        return self._wait(run)

    def leave_note(self, text: str) -> None:
        """It is read if this process dies."""
        os.pwrite(self._note, text.encode() + b"\0", 0)

    def _wait(self, run: Callable[[Json], Json] | None) -> Json:
        while (request := self._channel.receive()) is not None:
            if request["request"] == "next":
                answer: Json = request["answer"]
                return answer
            assert run is not None
            self._channel.send(run(request["test"]))
        raise SystemExit("strain: the supervisor has stopped")

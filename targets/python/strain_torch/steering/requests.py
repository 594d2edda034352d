"""The worker's side of steering (docs/reference/protocol.md). Tests run in its forks."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch

from ..errors import Broken
from ..protocol import Json
from ..setup import cache
from ..setup.installation import installation_key
from ..worker.forks import Ask, Forks
from . import reach
from .out_of_reach import OutOfReach

TARGETS = ("aoti", "inductor", "inductor-sim")
_SECONDS = 600


class Steering:
    def __init__(self, target: str, device: str, forks: Forks) -> None:
        """Make it before the compiler warms up, so that forks need not note those lines again."""
        self._target = target
        self._forks = forks
        self._left_out = OutOfReach(has_gpu=device != "cpu" or target == "inductor-sim")
        self._reported: reach.Places = defaultdict(set)
        self.handlers: dict[str, Callable[[Json], Json]] = {
            "seeds": lambda request: self._cached("seeds", lambda: _seeds(self._left_out.has_gpu))
        }
        if reach.is_available():
            self.handlers["reachable"] = lambda request: self._cached(
                "places", lambda: reach.reachable(self._left_out)
            )
            reach.watch()

    def noting_reach(self, work: Callable[[Ask], Json]) -> Callable[[Ask], Json]:
        def work_and_note(ask: Ask) -> Json:
            start = time.process_time()
            outcome = work(ask)
            seconds = time.process_time() - start
            return {**outcome, "reached": reach.take_beyond(self._reported), "seconds": seconds}

        return work_and_note

    def keep_only_news(self, outcome: Json) -> None:
        """The forks of one batch know nothing of each other."""
        for group, places in outcome.get("reached", {}).items():
            places[:] = set(places) - self._reported[group]
            self._reported[group].update(places)

    def _cached(self, field: str, make: Callable[[], object]) -> Json:
        def write(path: Path) -> None:
            reply = self._forks.run_one(lambda: {field: make()}, _SECONDS)
            if field not in reply:
                raise Broken(reply.get("log", "").strip().rpartition("\n")[2])
            path.write_text(json.dumps(reply))

        sources = sorted(path.read_bytes() for path in Path(__file__).parent.glob("*.py"))
        # A source build changes its passes under one version number.
        passes = Path(torch.__file__).with_name("_inductor").rglob("*.py")
        changed = max(path.stat().st_mtime for path in passes)
        key = cache.digest(self._target, self._left_out, installation_key(), sources, changed)
        try:
            path = cache.built_once(cache.folder() / f"{field}-{key}.json", write)
        except Broken as error:
            # These come from Inductor's internals, and a campaign works without them.
            return {"warning": f"steering cannot read this release's {field}: {error}"}
        reply: Json = json.loads(path.read_text())
        return reply


def _seeds(has_gpu: bool) -> list[str]:
    from . import lowerings, patterns, rewrites

    torch.manual_seed(0)
    return list(dict.fromkeys([*patterns.graphs(), *rewrites.graphs(), *lowerings.graphs(has_gpu)]))

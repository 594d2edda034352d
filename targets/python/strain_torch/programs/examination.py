"""From one call, and a snapshot from before it, to a verdict."""

import dataclasses
import shutil
import tempfile
from pathlib import Path

import torch

from ..backends.base import Variant
from ..protocol import Json
from . import compiled, verdicts
from .calls import Call
from .eager import Backward, Manner, Trace, run_eagerly, save_inputs
from .sight import Sight
from .snapshot import Snapshot
from .supervisor import Supervisor
from .verdicts import is_finding, undecided, word_of

_GROSS_STRAIN = 100
"""Times what honest rounding allows."""
_MOST_UNKNOWN_OPERATORS = 12
# In another layout, the same draws would go to other elements.
_EAGERS_DRAWS = {"fallback_random": True, "layout_optimization": False}
_ABOUT_DRAWS = (
    "what depends on random numbers was judged in a second compilation, with fallback_random"
)


class _Unknown(Exception):
    """The reference refuses the graph, perhaps for the operator that is the argument."""


class Examination:
    def __init__(
        self, supervisor: Supervisor, snapshot: Snapshot, call: Call, backward: Backward | None
    ) -> None:
        self._supervisor = supervisor
        self._snapshot = snapshot
        self._call = call
        self._manner = Manner(backward=backward)
        self._folder = Path(tempfile.mkdtemp(prefix="call-", dir=supervisor.scratch))
        self._obstacle = ""
        """Why eager's operators could not be followed."""
        self._eager = self._run_eagerly()

    @property
    def graph(self) -> str | None:
        """Its path. There is none if eager fails."""
        return self._trace.graphs["graph"] if "trace" in self._eager else None

    @property
    def _trace(self) -> Trace:
        trace: Trace = self._eager["trace"]
        return trace

    def saved_call(self) -> str | None:
        """The path of a graph with the call's inputs."""
        return self.graph or self._snapshot.run(save_inputs, self._folder).get("graph")

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def of_failure(self, outcome: Json) -> Json | None:
        """The compiled call has failed. None if that is the program's own exception."""
        if outcome["status"] == "memory" or "trace" in self._eager:
            return verdicts.of_failure(outcome)
        return None if "raises" in self._eager else self._without_eager()

    def of_result(self, look: compiled.Look, is_thorough: bool) -> Json:
        """Unless it is thorough, the call is not judged in pieces."""
        while "trace" in self._eager:
            try:
                return self._weigh(look, is_thorough)
            except _Unknown as unknown:
                self._learn(*unknown.args)
        if not self._eager.get("is_refusal") or _is_distributed():
            return self._without_eager()
        detail = f"eager raises {self._eager['raises']}, and the compiled code answers"
        verdict = verdicts.finding("missing-error", detail, self._eager["log"])
        if self._reads_outside():
            verdict.update(kind="memory", detail=f"{detail} with what lies outside a tensor")
        return {**verdict, **self._eager["place"]}

    def blame(self, verdict: Json, variants: list[Variant]) -> dict[str, str]:
        """For each note, the value of the first variant that still fails that way."""
        notes: dict[str, str] = {}
        for variant in variants:
            is_moot = variant.note == "code" and not notes.get("stage", "").startswith("inductor")
            if variant.note not in notes and not is_moot and self.fails_as(verdict, variant):
                notes[variant.note] = variant.value
        return notes

    def fails_as(self, verdict: Json, variant: Variant) -> bool:
        reply = self._run_again(variant)
        if "sight" not in reply:
            return bool(reply["status"] == word_of(verdict))
        if "trace" not in self._eager:
            return True
        return word_of(self._judge(self._trace, reply["sight"])) == word_of(verdict)

    def _run_eagerly(self) -> Json:
        reply = self._snapshot.run(run_eagerly, self._manner, self._folder)
        if "trace" in reply or not self._manner.is_followed:
            return reply
        self._obstacle = reply.get("raises") or reply["message"]
        self._manner.is_followed = False
        return self._run_eagerly()

    def _learn(self, operator: str, cause: str) -> None:
        unknown = self._manner.unknown
        if not self._manner.is_followed:
            self._eager = {"message": cause}
            return
        if operator and operator not in unknown and len(unknown) < _MOST_UNKNOWN_OPERATORS:
            unknown.append(operator)
        else:
            self._obstacle, self._manner.is_followed = cause, False
        self._eager = self._run_eagerly()

    def _without_eager(self) -> Json:
        cause = self._eager.get("raises") or self._eager["message"]
        return undecided("the call cannot be repeated in eager, in a fork of the program", cause)

    def _run_again(self, variant: Variant) -> Json:
        trace = self._eager.get("trace")
        if trace and "draws" in trace.facts:
            variant = compiled.with_options(variant, **_EAGERS_DRAWS)
        return self._snapshot.run(compiled.run_again, variant, trace, self._manner.backward)

    def _reads_outside(self) -> bool:
        """Whether its result changes with the bytes that lie around the tensors."""
        if not self._call.compiled.backend:
            return False
        first, second = (self._run_again(Variant(settings={"paint": b})) for b in (0x3F, 0xC1))
        if "sight" not in first or "sight" not in second:
            return "memory" in (first.get("status"), second.get("status"))
        return bool(first["sight"].digests != second["sight"].digests)

    def _weigh(self, look: compiled.Look, is_thorough: bool) -> Json:
        trace, seen = self._trace, look(self._trace)
        if "draws" in trace.facts:
            verdict = self._weigh_draws(seen, is_thorough)
        else:
            verdict = self._judge(trace, seen, is_thorough)
            verdict = self._doubt(verdict, seen) if is_finding(verdict) else verdict
        if verdict["verdict"] == "agree" and "writes elsewhere" in trace.facts:
            return undecided("it changes a tensor that cannot be found again after the call")
        return verdict

    def _weigh_draws(self, seen: Sight, is_thorough: bool) -> Json:
        trace = self._trace
        if seen.random_state == trace.sight.random_state:
            verdict = self._judge(trace, seen, is_thorough)
            if not is_finding(verdict):
                return verdict
        if "blind" in trace.graphs and "reads values" not in trace.facts:
            verdict = self._judge(trace, seen, graph="blind")
            if is_finding(verdict) and is_finding(verdict := self._doubt(verdict, seen, "blind")):
                return verdict
        reply = self._run_again(Variant()) if self._call.compiled.backend else {}
        if "sight" not in reply:
            reason = "it draws random numbers, and cannot be compiled to draw eager's"
            return undecided(reason, reply.get("message", ""))
        verdict = self._judge(trace, reply["sight"], is_thorough)
        if is_finding(verdict):
            if reply["sight"].random_state != trace.sight.random_state:
                return undecided("even with fallback_random, it draws other numbers than eager")
            verdict = self._doubt(verdict, reply["sight"])
        return {**verdict, "notes": {**verdict.get("notes", {}), "draws": _ABOUT_DRAWS}}

    def _doubt(self, verdict: Json, seen: Sight, graph: str = "graph") -> Json:
        """Looks for a cause other than the compiler."""
        trace = self._trace
        if not self._manner.is_followed and word_of(verdict) in ("value", "mutation", "gradient"):
            reason = (
                "it differs from eager, whose operators could not be followed to see by how much"
            )
            return undecided(reason + " it may", self._obstacle)
        if "draws from numpy" in trace.facts:
            return undecided("it draws from NumPy's generator, which Dynamo replaces by PyTorch's")
        again = self._trace_anew(self._manner, "again")
        if again is None or again.sight.call_result != trace.sight.call_result:
            return undecided("eager itself gives other results each time, from the same state")
        varying = {path for path, _ in verdicts.differences(trace, again.sight, False)}
        if varying and not is_finding(verdict := self._judge(trace, seen, False, graph, varying)):
            return verdict
        other = self._trace_anew(dataclasses.replace(self._manner, claims_to_compile=True), "other")
        if other is None or other.sight == trace.sight or other.wanted != trace.wanted:
            return verdict
        if is_finding(second := self._judge(other, seen, False, graph, varying)):
            return verdict
        if word_of(verdict) in ("mutation", "alias", "stride"):
            return second
        reason = "the program itself computes something else where torch.compiler.is_compiling()"
        return undecided(reason, verdict["detail"])

    def _trace_anew(self, manner: Manner, name: str) -> Trace | None:
        (self._folder / name).mkdir(exist_ok=True)
        return self._snapshot.run(run_eagerly, manner, self._folder / name).get("trace")

    def _judge(
        self,
        trace: Trace,
        seen: Sight,
        is_thorough: bool = False,
        graph: str = "graph",
        ignored: set[str] | None = None,
    ) -> Json:
        promises = self._call.compiled.promises
        can_be_cut = self._call.compiled.compile_alike is not None
        differences = verdicts.differences(trace, seen, promises.get("aliasing", True))
        others = [verdict for path, verdict in differences if path not in (ignored or ())]
        event = {
            "event": "judge",
            "graph": trace.graphs[graph],
            "outcome": {
                "status": "finished",
                "calls": [seen.call_result],
                "own_eager": [trace.sight.call_result],
                "notes": self._supervisor.notes,
                **promises,
            },
            "pieces": is_thorough and self._manner.is_followed and can_be_cut,
            "doubts_path": bool(others) and "reads values" in trace.facts,
        }
        answer = self._supervisor.tell(event, self._run_piece)
        if "unknown" in answer:
            raise _Unknown(answer["unknown"], answer["cause"])
        verdict = verdicts.in_words_of(trace, answer["verdict"], self._manner.backward is not None)
        is_slight = word_of(verdict) == "value" and answer["strain"] < _GROSS_STRAIN
        if is_slight and "writes elsewhere" in trace.facts:
            return undecided("it differs slightly, and so may a tensor that it keeps hidden")
        if answer["is_predictable"] and others:
            counts = {
                name: verdict[name]
                for name in ("elements", "judged", "unjudged")
                if name in verdict
            }
            return verdicts.gravest(verdict, *({**other, **counts} for other in others))
        return verdict

    def _run_piece(self, test: Json) -> Json:
        return self._snapshot.run(compiled.run_piece, test)


def _is_distributed() -> bool:
    return torch.distributed.is_available() and torch.distributed.is_initialized()

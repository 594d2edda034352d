"""Stands around each compiled call and each backward pass of a program."""

import contextlib
import faulthandler
import json
import os
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import MemoryFault
from ..observation import failures
from ..observation.guards import installed_guards
from ..protocol import Json
from ..recorder.places import shortened
from ..worker import limits
from . import blame, compiled, gradients, verdicts
from .calls import Call, Origin
from .eager import Backward
from .examination import Examination
from .functions import Budget, Function
from .snapshot import Snapshot
from .supervisor import Supervisor

_MOST_WAITING = 12
_MOST_WAITING_OF_ONE = 3


@dataclass
class _Watched:
    """A call with a snapshot."""

    call: Call
    function: Function
    number: int
    snapshot: Snapshot
    graphs: frozenset[int] = frozenset()
    is_sample: bool = False
    tap: gradients.Tap | None = None


class Watcher:
    def __init__(self, supervisor: Supervisor) -> None:
        self.local = threading.local()
        """Has `graphs`, the set of those that have run, while this thread is within a call."""
        self.on_finding: Callable[[str], None] = lambda text: None
        self.last_failure: BaseException | None = None
        """The last exception that was put down to a compiler."""
        self._supervisor = supervisor
        self._judges_all = supervisor.settings["all_calls"]
        self._functions: dict[Origin, Function] = {}
        self._latest: Function | None = None
        self._waiting: list[_Watched] = []
        """For a backward pass."""
        self._snapshots, self._samples = Budget(3, 0.1), Budget(6, 0.1)
        self._required = Budget(0, 0)
        self._lock = threading.RLock()
        self._pid = os.getpid()

    def call(self, call: Call) -> Any:
        if os.getpid() != self._pid or torch.compiler.is_compiling():
            return call.on(call.compiled.run)
        with self._lock, self._busy() as graphs:
            function = self._latest = self._function(call.compiled.origin)
            function.calls += 1
            if obstacle := call.compiled.obstacle or _obstacle():
                function.add(verdicts.undecided(obstacle), obstacle, is_required=True)
                return call.on(call.compiled.run)
            watched = self._watch(call, function)
            try:
                return self._run(call, function, watched, graphs)
            finally:
                if watched is not None and watched.tap is None:
                    with self._spending(self._snapshots):
                        watched.snapshot.close()

    def attempt(self, call: Call, build: Callable[[], Any]) -> Any:
        """`build` compiles ahead of time, for calls like that one."""
        with self._lock, self._busy():
            function = self._function(call.compiled.origin)
            try:
                with self._calling(function, None):
                    return build()
            except Exception as error:
                watched = _Watched(call, function, 0, Snapshot(call, self._supervisor.scratch))
                with contextlib.closing(watched.snapshot):
                    self._judge_failure(watched, None, error)
                raise

    def backward(self, run: Callable[[], Any], is_partial: bool) -> Any:
        """`is_partial` says that only some gradients are asked for."""
        if os.getpid() != self._pid or self._latest is None:
            return run()
        with self._lock, self._busy():
            autocast = gradients.Autocast.now()
            function = self._waiting[-1].function if self._waiting else self._latest
            try:
                with self._calling(function, None, " in a backward pass"):
                    result = run()
            except Exception as error:
                is_compilers = failures.passed_through_compiler(error)
                self._judge_gradients(autocast, is_partial, error if is_compilers else None, True)
                raise
            self._judge_gradients(autocast, is_partial, self._damage(bool(self._waiting)), False)
            return result

    def note_graph(self, number: int) -> None:
        """That compiled graph is running."""
        if hasattr(self.local, "graphs"):
            self.local.graphs.add(number)

    def note_launch(self, error: Exception, place: traceback.FrameSummary) -> None:
        """A simulated kernel has failed that the program launched outside any compiled call."""
        origin = Origin(place.name, shortened(place.filename), place.lineno or 0, "")
        function = self._function(origin)
        function.calls += 1
        verdict = verdicts.of_failure(failures.outcome_of_exception(error))
        self._conclude(function, verdict, None, True)

    def finish(self) -> None:
        with self._lock, self._busy():
            for watched in list(self._waiting):
                self._stop_waiting(watched)
            if self._latest is not None and (damage := self._damage(True)):
                verdict = verdicts.of_failure(failures.outcome_of_exception(damage))
                self._latest.add(verdict, None, is_required=True)
            for function in self._functions.values():
                self._report(function)

    def take_summaries(self) -> list[Json]:
        """Finishes, and then starts anew. There is one for each function that has been called."""
        with self._lock:
            self.finish()
            functions, self._functions, self._latest = self._functions, {}, None
            return [function.summary() for function in functions.values() if function.calls > 0]

    def _function(self, origin: Origin) -> Function:
        return self._functions.setdefault(origin, Function(origin))

    def _watch(self, call: Call, function: Function) -> _Watched | None:
        is_new = (form := call.form()) not in function.forms
        function.forms.add(form)
        is_sample = self._judges_all or (function.is_due() and self._samples.allows(function.cost))
        is_owed = bool(function.graphs - function.judged)
        if not (is_new or is_sample or is_owed or self._snapshots.allows()):
            return None
        with self._spending(self._snapshots):
            snapshot = Snapshot(call, self._supervisor.scratch)
        return _Watched(call, function, function.calls, snapshot, is_sample=is_sample)

    def _run(self, call: Call, function: Function, watched: _Watched | None, ran: set[int]) -> Any:
        examination = None
        if watched is not None and function.calls == 1:
            # If the call then crashes, it is known that eager does not.
            with self._spending(self._required):
                examination = Examination(self._supervisor, watched.snapshot, call, None)
        first_node = gradients.next_node_number()
        try:
            with self._calling(function, examination):
                returned = call.on(call.compiled.run)
        except Exception as error:
            function.graphs |= ran
            function.judged |= ran
            if watched is not None:
                self._judge_failure(watched, examination, self._damage(True) or error)
            elif failures.passed_through_compiler(error):
                reason = "a call that was not watched failed to compile; --all-calls watches all"
                function.add(verdicts.undecided(reason), reason, is_required=True)
            raise
        function.graphs |= ran
        is_required = bool(ran - function.judged) or (self._judges_all and bool(ran))
        is_judged = watched is not None and (is_required or watched.is_sample)
        damage = self._damage(is_judged)
        if watched is None:
            if damage is not None:
                verdict = verdicts.of_failure(failures.outcome_of_exception(damage))
                self._conclude(function, {**verdict, "call": function.calls}, None, True)
            return returned
        watched.graphs = frozenset(ran)
        if damage is not None:
            function.judged |= ran
            self._judge_failure(watched, examination, damage)
        elif is_judged:
            look = compiled.look_at_result(call, returned)
            self._judge(watched, examination, look, None, is_required)
        if torch.is_grad_enabled() and (is_judged or ran & function.differentiable):
            self._wait_for_gradients(watched, returned, first_node)
        return returned

    def _judge(
        self,
        watched: _Watched,
        examination: Examination | None,
        look: compiled.Look,
        backward: Backward | None,
        is_required: bool,
    ) -> None:
        function, start = watched.function, time.monotonic()
        with self._spending(self._required if is_required else self._samples):
            examination = examination or Examination(
                self._supervisor, watched.snapshot, watched.call, backward
            )
            verdict = examination.of_result(look, is_thorough=is_required)
            if verdicts.is_finding(verdict) and not is_required and verdict.get("variable"):
                verdict = examination.of_result(look, is_thorough=True)
            if not watched.graphs and not verdicts.is_finding(verdict):
                examination.close()
                return
            if backward is None:
                function.judged |= watched.graphs
                function.judged_calls += is_required or verdict["verdict"] != "undecided"
                function.last_judged = watched.number
                # Pieces and compilations make a first call dearer than a sample is.
                function.cost = (time.monotonic() - start) / (2 if is_required else 1)
            self._settle(watched, examination, verdict, is_required, backward)

    def _judge_failure(
        self,
        watched: _Watched,
        examination: Examination | None,
        error: Exception,
        backward: Backward | None = None,
    ) -> None:
        if broken := failures.broken_environment(error):
            self._supervisor.tell({"broken": broken})
        examination = examination or Examination(
            self._supervisor, watched.snapshot, watched.call, backward
        )
        if (verdict := examination.of_failure(failures.outcome_of_exception(error))) is None:
            examination.close()
            return
        self.last_failure = error
        watched.function.judged_calls += backward is None and watched.number > 0
        self._settle(watched, examination, verdict, True, backward)

    def _settle(
        self,
        watched: _Watched,
        examination: Examination,
        verdict: Json,
        is_required: bool,
        backward: Backward | None,
    ) -> None:
        function = watched.function
        verdict = {**verdict, "call": watched.number}
        known = function.finding
        if verdicts.is_finding(verdict) and (
            not known or verdicts.gravest(known, verdict) != known
        ):
            narrows = self._supervisor.settings["narrows"]
            notes = blame.notes_on(examination, watched.call, verdict, narrows)
            verdict.update(notes={**verdict.get("notes", {}), **notes})
            verdict["graph"] = examination.saved_call() if narrows else None
        else:
            examination.close()
        self._conclude(function, verdict, (watched.graphs, backward is None), is_required)

    def _conclude(self, function: Function, verdict: Json, variant: Any, is_required: bool) -> None:
        function.add(verdict, variant, is_required)
        self._report(function)
        if verdicts.is_finding(verdict):
            summary = {**function.summary(), "verdict": verdict}
            self.on_finding(self._supervisor.tell({"event": "describe", **summary})["text"])

    def _report(self, function: Function) -> None:
        if function.calls > 0 or verdicts.word_of(function.summary()["verdict"]) != "unsupported":
            self._supervisor.tell({"event": "function", **self._summary(function)})

    def _summary(self, function: Function) -> Json:
        return {"number": list(self._functions).index(function.origin), **function.summary()}

    def _wait_for_gradients(self, watched: _Watched, returned: Any, first_node: int) -> None:
        function = watched.function
        rivals = [other for other in self._waiting if other.function is function]
        with self._spending(self._snapshots):
            tap = compiled.tap_on(watched.call, returned, first_node)
        if not tap.has_outputs:
            return
        function.differentiable |= watched.graphs - function.differentiated
        # The first is kept, since a recurrent cell's backward pass comes after many calls.
        if len(rivals) >= _MOST_WAITING_OF_ONE and not self._judges_all:
            self._stop_waiting(rivals[1])
        if len(self._waiting) >= _MOST_WAITING:
            self._stop_waiting(self._waiting[0])
        watched.tap = tap
        self._waiting.append(watched)

    def _stop_waiting(self, watched: _Watched) -> None:
        assert watched.tap is not None
        watched.tap.close()
        watched.snapshot.close()
        self._waiting.remove(watched)

    def _judge_gradients(
        self, autocast: gradients.Autocast, is_partial: bool, error: Exception | None, failed: bool
    ) -> None:
        for watched in [w for w in self._waiting if w.tap is not None and w.tap.was_reached]:
            assert watched.tap is not None
            function, tap = watched.function, watched.tap
            is_required = self._judges_all or bool(watched.graphs & function.differentiable)
            if (cotangents := tap.cotangents()) is None:
                reason = "a gradient reaches it by a way that cannot be repeated in eager"
                function.add(verdicts.undecided(reason), reason, is_required)
            elif is_required or error or self._samples.allows(function.cost):
                is_whole = not (is_partial or tap.is_reentrant)
                backward = Backward(cotangents, autocast, set(tap.leaving), is_whole)
                if error is not None:
                    self._judge_failure(watched, None, error, backward)
                    error, failed = None, True
                elif not failed:
                    self._judge(
                        watched, None, compiled.look_at_gradients(tap), backward, is_required
                    )
                    function.differentiable -= watched.graphs
                    function.differentiated |= watched.graphs
            self._stop_waiting(watched)
        if isinstance(error, MemoryFault) and self._latest is not None:
            verdict = verdicts.of_failure(failures.outcome_of_exception(error))
            self._conclude(self._latest, verdict, None, True)

    def _damage(self, is_thorough: bool) -> MemoryFault | None:
        try:
            if (guards := installed_guards()) is not None:
                guards.check(is_thorough)
        except MemoryFault as fault:
            return fault
        return None

    @contextlib.contextmanager
    def _busy(self) -> Iterator[set[int]]:
        self.local.graphs = set()
        try:
            yield self.local.graphs
        finally:
            del self.local.graphs

    @contextlib.contextmanager
    def _spending(self, budget: Budget) -> Iterator[None]:
        start = time.monotonic()
        yield
        budget.spend(time.monotonic() - start)

    @contextlib.contextmanager
    def _calling(
        self, function: Function, examination: Examination | None, where: str = ""
    ) -> Iterator[None]:
        """Compiled code runs within. If it kills the process, the supervisor learns where."""
        note = {**self._summary(function), "where": where}
        if examination is not None:
            note.update(graph=examination.graph, eager_fails=examination.graph is None)
        self._supervisor.leave_note(json.dumps({**note, "verdict": None}))
        if limits.chosen_seconds is not None:
            faulthandler.dump_traceback_later(limits.chosen_seconds, exit=True, file=2)
        if (guards := installed_guards()) is not None:
            guards.widen(True)
        try:
            yield
        finally:
            if guards is not None:
                guards.widen(False)
            if limits.chosen_seconds is not None:
                faulthandler.cancel_dump_traceback_later()
            self._supervisor.leave_note("")


def _obstacle() -> str:
    if torch.cuda.is_initialized():
        if torch.cuda.max_memory_allocated() > 0:
            return "the program uses a GPU, which the fork that runs eager cannot"
        return (
            "CUDA has been started, as torch.compile does wherever it sees a GPU, and a fork "
            "cannot follow that; for a program on the CPU, set CUDA_VISIBLE_DEVICES to nothing"
        )
    if torch._C._are_functorch_transforms_active():
        return "it is called within a transform of torch.func, whose tensors cannot be read"
    return ""

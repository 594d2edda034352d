"""Answers the requests of docs/reference/protocol.md. Tests run in forks, so this stays clean."""

import contextlib
import functools
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from .. import backends, protocol
from ..backends.base import Variant
from ..errors import Broken, Refused
from ..language.graph import Test, walk
from ..observation.guards import Guards
from ..observation.observe import observe
from ..protocol import Channel, Json
from ..reproducer import write_reproducer
from ..setup import cache, environment, gpu, gpu_sanitizer
from ..steering import requests as steering
from . import limits
from .forks import Ask, Forks, Job

_PROMISES = (
    "strides",
    "aliasing",
    "mutation",
    "gradients",
    "accuracy",
    "wrapping",
    "dtypes",
    "operators",
)
_CANARY = """\
# strain 1

def graph(x):
    y = relu.default(x)
    return y

call(f32([37]))
"""


class Worker(contextlib.ExitStack):
    def __init__(self, backend: str, device: str, sanitize: bool, channel: Channel) -> None:
        super().__init__()
        scratch = tempfile.TemporaryDirectory(prefix="torch-", dir=os.environ.get("STRAIN_SCRATCH"))
        self._scratch = Path(self.enter_context(scratch)).absolute()
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(self._scratch / "inductor")
        self._name = backend
        self._sanitize = sanitize
        self._sanitizing_worker: Channel | None = None
        self._forks = Forks(self._scratch, on_fork=channel.close)
        place = backends.tensor_device(backend, device)
        self._facts = {"python": platform.python_version(), "device": self._name_device(place)}
        if place != "cpu":
            gpu.use_full_precision()
        if gpu_sanitizer.is_watching():
            gpu_sanitizer.prove_that_it_sees(lambda work: self._forks.run_one(work, seconds=120))
        self._steering = (
            steering.Steering(backend, place, self._forks) if backend in steering.TARGETS else None
        )
        self._steering_handlers = self._steering.handlers if self._steering else {}
        self._backend = backends.load(backend, device if place == "cpu" else place, self._scratch)
        self._guards = Guards() if environment.compiler() else None
        self._facts["guard zones"] = "yes" if self._guards and place == "cpu" else "no"

    def answer(self, request: Json) -> Json:
        handlers: dict[str, Callable[[Json], Json]] = {
            "hello": self._hello,
            "run": self._run,
            "canary": lambda request: {"test": _CANARY},
            "blame": self._blame,
            "reproducer": self._reproducer,
            **self._steering_handlers,
        }
        try:
            if request.get("request") not in handlers:
                raise Refused(
                    f"{self._name} does not answer the request {request.get('request')!r}"
                )
            return handlers[request["request"]](request)
        except Refused as error:
            return {"refused": str(error)}
        except (Broken, OSError) as error:
            return {"broken": str(error)}

    def _name_device(self, device: str) -> str:
        if device == "cpu":
            return device

        # A process that has touched CUDA cannot be forked, so a fork asks.
        def ask_cuda() -> Json:
            return {"name": torch.cuda.get_device_name()} if torch.cuda.is_available() else {}

        if name := self._forks.run_one(ask_cuda, seconds=120).get("name"):
            return f"cuda ({name})"
        cause = "sees no GPU" if torch.version.cuda else "was built without CUDA"
        asker = self._name if self._name == "tensorrt" else "--device cuda"
        raise Broken(f"{asker} needs a GPU, and PyTorch {torch.__version__} {cause}")

    def _hello(self, request: Json) -> Json:
        backend = self._backend
        runs_canary = (
            backend.runs
            and "f32" in (backend.dtypes or ["f32"])
            and {"abs", "relu"} <= set(backend.operators or ["abs", "relu"])
        )
        reply = {
            "protocol": protocol.VERSION,
            "release": backend.release(),
            # A GPU's tests share no build, and a batch of them would hold a campaign for minutes.
            "batch": backend.batch if backend.device == "cpu" else 1,
            "facts": {**self._facts, **backend.facts()},
            "requests": ["canary"] * runs_canary
            + ["blame", "reproducer", *self._steering_handlers],
            "faults": [],
            "structure": True,
            "depths": list(backend.depths),
            "extensions": backend.extensions,
            "option_names": backend.option_names(),
            **{name: getattr(backend, name) for name in _PROMISES},
        }
        if backend.options:
            reply["options"] = backend.options
        if backend.probe_key:
            reply["probe"] = cache.digest(backend.probe_key, backend.release(), torch.__version__)
        return reply

    def _run(self, request: Json) -> Json:
        if request.get("sanitize") and not self._sanitize and self._backend.builds_kernels:
            return self._ask_sanitizing_worker(request)
        tests = [Test.from_json(test) for test in request["tests"]]
        variant = Variant(
            sabotage=request.get("sabotage", False), probes=request.get("probe", False)
        )
        variant = self._backend.depths.get(request.get("depth", ""), variant)
        if variant.shares_a_fork:
            return {"outcomes": self._observe_together(tests, variant)}
        plain, notes_reach = request.get("plain", False), request.get("reach", False)
        return {"outcomes": self._observe(tests, variant, plain, notes_reach)}

    def _observe(
        self, tests: list[Test], variant: Variant, plain: bool, notes_reach: bool = False
    ) -> list[Json]:
        noting = self._steering if notes_reach else None

        def job(test: Test) -> Job:
            def work(ask: Ask) -> Json:
                if not plain:
                    self._backend.take_shortcuts(test, ask)
                return observe(test, self._backend, variant, self._guards)

            return Job(noting.noting_reach(work) if noting else work, self._time_limit(test))

        self._backend.warm_up(thoroughly=len(tests) > 1)
        outcomes = self._run_jobs([job(test) for test in tests])
        for outcome in outcomes:
            if "refused" in outcome:
                raise Refused(outcome["refused"])
            if "broken" in outcome:
                raise Broken(outcome["broken"])
            if noting:
                noting.keep_only_news(outcome)
        return outcomes

    def _run_jobs(self, jobs: list[Job]) -> list[Json]:
        if not gpu_sanitizer.is_watching():
            return self._forks.run(jobs, self._backend.answer_all)

        def run_alone(job: Job) -> Json:
            return self._forks.run([job], self._backend.answer_all)[0]

        return [gpu_sanitizer.watched(functools.partial(run_alone, job)) for job in jobs]

    def _observe_together(self, tests: list[Test], variant: Variant) -> list[Json]:
        """If their fork dies, each gets its own."""

        def work(ask: Ask) -> Json:
            self._backend.take_shortcuts(tests[0], ask)
            outcomes = []
            for test in tests:
                outcomes.append(observe(test, self._backend, variant, None))
                if not variant.mode:
                    torch._dynamo.reset()
            return {"outcomes": outcomes}

        self._backend.warm_up(thoroughly=True)
        [reply] = self._forks.run([Job(work, max(map(self._time_limit, tests)))])
        if all("status" in outcome for outcome in reply.get("outcomes", [{}])):
            return list(reply["outcomes"])
        return self._observe(tests, variant, plain=True)

    def _time_limit(self, test: Test) -> float:
        usual = self._backend.seconds + 2 * len(list(walk(test.graph.statements)))
        return limits.seconds_or(usual * (3 if self._sanitize else 1))

    def _blame(self, request: Json) -> Json:
        """Runs the variant numbered `variant`, or all of them if there is no number."""
        test = Test.from_json(request["test"])
        variants = self._backend.variants()
        if "variant" in request:
            variants = variants[request["variant"] :][:1]
        entries = []
        for variant in variants:
            entry: Json = {"note": variant.note, "value": variant.value}
            if request.get("run", True) and variant.note not in request.get("known", []):
                entry["outcome"] = self._observe([test], variant, plain=False)[0]
            entries.append(entry)
        return {"variants": entries}

    def _reproducer(self, request: Json) -> Json:
        test = Test.from_json(request["test"])

        def in_fork(work: Callable[[], Json]) -> Json:
            # A script runs the graph twice, and Inductor's first build takes a while.
            return self._forks.run_one(work, 60 + 2 * self._time_limit(test))

        if own := self._backend.own_reproducer(test, request, in_fork):
            return own if "status" not in own else {"refused": f"{own['message']}\n{own['log']}"}
        if request.get("format", "python") != "python":
            raise Refused(f"{self._name} writes python reproducers, not {request['format']}")
        finding, check = request.get("finding"), request.get("check", False)
        if finding or check:
            self._backend.warm_up(thoroughly=False)
        facts = {self._backend.name: self._backend.release(), **self._hello(request)["facts"]}
        return write_reproducer(test, self._backend, finding, check, facts, in_fork)

    def _ask_sanitizing_worker(self, request: Json) -> Json:
        """A sanitizer must be loaded first, so it needs a process of its own."""
        if self._sanitizing_worker is None:
            command = [sys.executable, sys.argv[0], "serve", self._name, "--sanitize"]
            command += ["--device", self._backend.device]
            if limits.chosen_seconds is not None:
                command += ["--timeout", str(3 * limits.chosen_seconds)]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.enter_context(process)
            assert process.stdout and process.stdin
            self._sanitizing_worker = Channel(process.stdout, process.stdin)
        try:
            self._sanitizing_worker.send(request)
            reply = self._sanitizing_worker.receive()
        except (BrokenPipeError, protocol.ProtocolError):
            reply = None
        if reply is None:
            self._sanitizing_worker = None
        elif "broken" not in reply:
            return reply
        # A finding of the guard zones stands, even where nothing can name its line.
        outcome = {
            "status": "unsupported",
            "message": "the sanitizer does not run here",
            "log": reply["broken"] if reply else "",
        }
        return {"outcomes": [outcome] * len(request["tests"])}

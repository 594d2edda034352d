"""What the worker needs from a compiler. Only `compile` and `script_compile` are required."""

import abc
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ..errors import Broken
from ..language.graph import Test
from ..protocol import Json
from ..worker.forks import Ask

Function = Callable[..., Any]
InFork = Callable[[Callable[[], Json]], Json]

EXTENSIONS = (
    "grad_modes",
    "autocast",
    "control_flow",
    "transforms",
    "checkpoints",
    "custom_ops",
    "numbers",
    "spellings",
    "refusals",
    "random",
    "complex",
    "float8",
)


@dataclass(frozen=True)
class Variant:
    """A way to run a test. If the test still fails that way, the finding's `note` is `value`."""

    note: str = ""
    value: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    sabotage: bool = False
    """Compile `relu` wrongly, to prove that a failure would be seen."""
    probes: bool = False
    """All that is asked is whether the graph is supported."""
    mode: Callable[[], AbstractContextManager[None]] | None = None
    """Nothing is compiled: the graph runs eagerly within this, which must leave no state behind."""
    shares_a_fork: bool = False
    """Its tests run one after another in one process. That is quick, and proves nothing."""


@dataclass
class ScriptPart:
    """How a script compiles: definitions, and an expression in which `{}` is the model."""

    expression: str
    setup: list[str] = field(default_factory=list)
    gives_tuple: bool = False
    """Whether the compiled function returns even a single result in a tuple."""


def with_wrong_relu(function: Function) -> Function:
    """Sabotages the canary for a compiler whose insides we cannot reach."""
    return lambda x: function(x.abs())


class Backend(abc.ABC):
    name: str
    batch = 8
    seconds = 60
    """What a graph of no operators may take."""
    strides = aliasing = mutation = gradients = accuracy = wrapping = True
    """What it promises to keep of eager's behaviour (docs/reference/targets.md)."""
    dtypes: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    """Those that it supports; empty for all."""
    probe_key = ""
    """If set, its operators are learned by probing, and anew when this or the release changes."""
    runs = True
    """False when it only compiles."""
    needs_module = False
    """Whether `compile` must get an `nn.Module` even for a graph without parameters."""
    builds_kernels = False
    """Whether it generates C++, which AddressSanitizer can check."""
    reads_python = False
    """Whether it compiles the function's own code, and sees what lies around it at each call."""
    simulates = ""
    """The device that its reproducers are for, if nothing here can run them."""

    def __init__(self, device: str, scratch: Path) -> None:
        self.device = device
        self.options: dict[str, float] = {}
        """Compile options for the generator to vary, with their shares."""
        self.extensions = dict.fromkeys(EXTENSIONS, 0.0)
        """Those of the language that it takes, and the shares of generated graphs that get them."""
        self.depths: dict[str, Variant] = {}
        """Ways to run only its first stages, by the protocol's names, if they are much quicker."""
        self._warmth = 0

    @abc.abstractmethod
    def compile(self, function: Function, test: Test, variant: Variant) -> Function:
        """Runs in a fork. The result serves all calls; one that it cannot is Unsupported."""

    @abc.abstractmethod
    def script_compile(self, test: Test) -> ScriptPart:
        """What `compile` does, as source for a reproducer."""

    def admit(self, test: Test) -> None:  # noqa: B027
        """Raises Unsupported for a test that the compiler makes no promise about."""

    def has_eager_draws(self, test: Test) -> bool:
        """Whether it promises that random operators give what eager's do under one seed."""
        return False

    def own_reproducer(self, test: Test, request: Json, in_fork: InFork) -> Json | None:
        """The reply to a `reproducer` request, if it has that format beside Python."""
        return None

    def release(self) -> str:
        return torch.__version__.partition("+")[0]

    def facts(self) -> dict[str, str]:
        """What is really being tested: eager's kernels, unless a subclass says otherwise."""
        capability = torch.backends.cpu.get_cpu_capability().lower()
        return {"isa": "scalar" if capability in ("default", "no avx") else capability}

    def option_names(self) -> list[str]:
        """Those that a graph may use, beside the ones that the supervisor knows."""
        return []

    def variants(self) -> list[Variant]:
        """For each note, from the variant that leaves out most to one that leaves out nothing."""
        return []

    def take_shortcuts(self, test: Test, ask: Ask) -> None:  # noqa: B027
        """Runs in a fork unless the request is `plain`. What it asks goes to `answer_all`."""

    def answer_all(self, questions: list[Any]) -> list[Any]:
        return [None] * len(questions)

    def warm_up(self, thoroughly: bool) -> None:
        """Does once, in the parent, the lazy set-up that every fork would repeat."""
        wanted = 2 if thoroughly else 1
        # A process that has touched CUDA cannot be forked.
        if self.device == "cpu" and self._warmth < wanted:
            try:
                self.rehearse(thoroughly)
            except Exception as error:
                raise Broken(f"{self.name} fails on a trivial function: {error}") from error
            self._warmth = wanted

    def rehearse(self, thoroughly: bool) -> None:  # noqa: B027
        """Compiles something, and leaves no state that could change a verdict."""

"""Forks, guard zones and the titles of failures."""

import ctypes
import os
import signal
import sys

import pytest
import torch

from strain_torch.observation import failures
from strain_torch.observation.guards import Guards
from strain_torch.worker.forks import Forks, Job

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def test_a_death_costs_one_job(tmp_path):
    def crash(ask):
        os.write(2, b"last words")
        os.kill(os.getpid(), signal.SIGSEGV)

    def free_twice(ask):
        libc = ctypes.CDLL(None)
        libc.malloc.restype = ctypes.c_void_p
        block = ctypes.c_void_p(libc.malloc(5000))
        libc.free(block)
        libc.free(block)

    jobs = [
        Job(lambda ask: {"status": ask(1)}, 60),
        Job(crash, 60),
        Job(free_twice, 60),
        Job(lambda ask: signal.pause(), 0.2),
        Job(lambda ask: sys.exit(), 60),
        Job(lambda ask: {"status": ask(ask(2))}, 60),
    ]
    rounds = []

    def answer_all(questions):
        rounds.append(questions)
        return [10 * question for question in questions]

    results = Forks(tmp_path).run(jobs, answer_all)
    assert [r["status"] for r in results] == [10, "crash", "memory", "timeout", "crash", 200]
    assert results[1]["message"] == "signal SIGSEGV" and "last words" in results[1]["log"]
    assert rounds == [[1, 2], [20]]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("offset", "freed", "message"),
    [
        (40, False, "write past the end of a buffer"),
        (400, True, "write past the end of a buffer"),
        (-1, False, "write before the start of a buffer"),
        (39, True, None),
    ],
)
def test_guard_zones(tmp_path, offset, freed, message):
    guards = Guards()

    def work():
        guards.install()
        tensor = torch.empty(10)
        unwritten = bool(tensor.isnan().all())
        ctypes.memset(tensor.data_ptr() + offset, 0, 1)
        if freed:
            del tensor
        try:
            guards.check()
        except Exception as error:
            return {"unwritten": unwritten, **failures.outcome_of_exception(error)}
        return {"unwritten": unwritten}

    result = Forks(tmp_path).run_one(work, 60)
    assert result["unwritten"] and result.get("message") == message


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "shape '[6, 16]' is invalid for input of size 9",
            "shape '[1]' is invalid for input of size 20",
        ),
        ("expected size 3==4, stride -1==2 at dim=0", "expected size 30==1, stride 5==7 at dim=2"),
        ("buf3 of torch.float16 in /a/b/c.py:3", "arg0_1 of torch.int8 in /tmp/x_1/y.py:77"),
        ("no rule for aten.add.Tensor(s0, (2, [3]))", "no rule for aten.sum.default(1)\nmore"),
    ],
)
def test_duplicates_get_one_title(first, second):
    assert failures.normalize(first) == failures.normalize(second)


def test_a_title_names_the_innermost_pytorch_function():
    with pytest.raises(ValueError) as caught:
        torch.nn.functional.dropout(torch.ones(1), p=7.5)
    assert failures.title_of(caught.value) == (
        "ValueError in dropout: dropout probability has to be between N and N, but got N"
    )


def test_a_title_names_the_error_that_dynamo_only_quotes():
    observed = type("ObservedRuntimeError", (Exception,), {})
    text = (
        'raised exception RuntimeError("Dynamo failed to run FX node with fake tensors: '
        'call_function aten.add.out(*(FakeTensor(..., size=(6, s4)),), **{{}}): got {}")'
    )
    titles = [
        failures.title_of(observed(text.format(cause)))
        for cause in (
            "RuntimeError('Cannot call numel()\\\\nat x.cpp')",
            "AssertionError('rank 3 is not 4')",
        )
    ]
    assert titles == [
        "RuntimeError on fake tensors: Cannot call numel(..)",
        "AssertionError on fake tensors: rank N is not N",
    ]

"""A small supervisor: starts a worker, and turns tensors into frames and back."""

import json
import os
import subprocess
import sys
from pathlib import Path

import torch

from strain_torch.language import tensors
from strain_torch.language.dtypes import DTYPES
from strain_torch.language.graph import Graph
from strain_torch.protocol import Channel

MAIN = Path(__file__).parents[2] / "targets/python/main.py"
# Another release can be tried, though the tests of known bugs are for the bundled one.
PYTHON = os.environ.get("STRAIN_TEST_PYTHON", sys.executable)


class Client:
    def __init__(self, *arguments, python=PYTHON, **environment):
        self.process = subprocess.Popen(
            [python, MAIN, "serve", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **environment},
        )
        self._channel = Channel(self.process.stdout, self.process.stdin)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._channel.close()
        self.process.wait()

    def ask(self, request, **fields):
        self._channel.send({"request": request, **fields})
        return self._channel.receive()

    def run(self, *tests, **fields):
        reply = self.ask("run", tests=tests, **fields)
        assert "outcomes" in reply, reply
        return reply["outcomes"]


def structure_of(text):
    """By the supervisor's own parser, whose path CTest gives."""
    parser = os.environ["GRAPH_STRUCTURE"]
    return json.loads(
        subprocess.run([parser], input=text, text=True, stdout=subprocess.PIPE, check=True).stdout
    )


def parse(text):
    return Graph.from_json(structure_of(text))


def frame(values):
    writer = tensors.ResultWriter()
    described = [writer.describe(value) for value in values]
    return {"values": described, "storages": writer.storages()}


def make_test(function, *calls, head="", parameters=()):
    """`function` is graph text from `def` to `return`; each call is a list of values."""

    def describe(value):
        # The worker reads nothing else of a call's text.
        return f"f32([], grad={value.requires_grad})" if torch.is_tensor(value) else "None"

    lines = [f"call({', '.join(map(describe, call))})" for call in calls]
    text = "\n".join([head, function, *lines, ""])
    return {
        "graph": text,
        "structure": structure_of(text),
        "parameters": frame(parameters),
        "calls": [frame(call) for call in calls],
    }


def values_of(result, key="outputs"):
    def load(value):
        if not tensors.is_tensor(value):
            return value
        elements = tensors.elements_of(result["storages"][value["storage"]], DTYPES[value["dtype"]])
        return elements.as_strided(value["shape"], value["strides"], value["offset"])

    return [load(value) for value in result[key]]


def agrees(outcome):
    """Whether compiled and eager gave close outputs, inputs and gradients in every call."""
    assert outcome["status"] == "finished", outcome
    keys = ("outputs", "inputs", "gradients")
    compiled, eager = (
        [value for result in outcome[side] for key in keys for value in values_of(result, key)]
        for side in ("calls", "own_eager")
    )
    return len(compiled) == len(eager) and all(map(_close, compiled, eager))


def _close(actual, expected):
    if not (torch.is_tensor(actual) and torch.is_tensor(expected)):
        return type(actual) is type(expected) and actual == expected
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    if not expected.is_floating_point():
        return torch.equal(actual, expected)
    return torch.allclose(actual, expected, rtol=1e-4, atol=1e-4, equal_nan=True)

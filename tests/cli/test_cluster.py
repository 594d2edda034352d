"""Campaigns on a real Ray cluster of two nodes, both on the loopback interface."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

HEAD = "127.0.0.2"
CAMPAIGN = ["fuzz", "--target", "interp", "--fault", "wrong-stride", "--seed", 5, "--out", "out"]


class Node:
    def __init__(self, strain, tools, name, *flags):
        self.mark = f"NODE={strain.folder}/{name}\0".encode()
        self.log = strain.folder / f"{name}.log"
        command = [tools / "bin/ray", "start", "--block", "--num-cpus=1", "--num-gpus=0"]
        command += ["--object-store-memory=100000000", "--disable-usage-stats", *flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                env={**strain.environment, "NODE": f"{strain.folder}/{name}"},
                stdout=log,
                stderr=log,
            )

    def is_up(self):
        assert self.process.poll() is None, self.log.read_text()
        return "Ray runtime started" in self.log.read_text()

    def processes(self):
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self.mark in (process / "environ").read_bytes():
                    found[int(process.name)] = (process / "cmdline").read_text()
        return found

    def is_fuzzing(self):
        return any("strain-native-worker" in command for command in self.processes().values())

    def kill(self):
        for number in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(number, signal.SIGKILL)
        self.process.wait()


@pytest.fixture
def cluster(strain, tools):
    with socket.socket() as probe:
        probe.bind((HEAD, 0))
        port = probe.getsockname()[1]
    strain.environment.update(
        PYTHONUNBUFFERED="1", RAY_USAGE_STATS_ENABLED="0", SPT_NOENV="1", RAY_AUTH_MODE="disabled"
    )
    # Its sockets' paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, contextlib.ExitStack() as nodes:
        flags = [f"--node-ip-address={HEAD}", f"--port={port}", f"--temp-dir={folder}"]
        head = Node(strain, tools, "head", "--head", "--include-dashboard=false", *flags)
        nodes.callback(head.kill)
        strain.wait_until(head.is_up)
        other = Node(
            strain, tools, "other", f"--address={HEAD}:{port}", "--node-ip-address=127.0.0.3"
        )
        nodes.callback(other.kill)
        strain.wait_until(other.is_up)
        yield ["--ray", f"{HEAD}:{port}", "--ray-python", tools / "bin/python"], other


def test_a_campaign_survives_the_death_of_a_node(strain, cluster):
    flags, other = cluster
    process = strain.start(*CAMPAIGN, *flags, "--count", 400, "--json")
    strain.wait_until(lambda: other.is_fuzzing() or process.poll() is not None)
    other.kill()
    out, err = process.communicate()
    assert process.returncode == 1, err
    assert "2 shards" in err
    assert "lost its slice" in err
    report = json.loads(out)
    assert report["graphs"] == 400
    assert [finding["status"] for finding in report["findings"]] == ["new"]
    state = json.loads((strain.folder / "out/campaign.json").read_text())
    assert state["positions"] == {"5 1/2": 200, "5 2/2": 200}

    second = strain.json(*CAMPAIGN, *flags, "--time", "6s", "--ray-slice", "1s")
    assert second["graphs"] > 0
    assert [finding["status"] for finding in second["findings"]] == ["known"]
    assert not (strain.folder / "out/cluster").exists()
    assert "typo" in strain.run(*CAMPAIGN, *flags, "--fault", "typo", status=2)[1]


def test_without_ray_it_says_what_to_install(strain):
    flags = ["--ray", f"{HEAD}:1", "--ray-python", sys.executable]
    assert "pip install ray" in strain.run(*CAMPAIGN, *flags, status=3)[1]

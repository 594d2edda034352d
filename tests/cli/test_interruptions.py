"""Signals and full disks: what has been reported stays whole, and the same command resumes."""

import contextlib
import json
import random
import re
import resource
import signal
import sqlite3
import sys
import time

import pytest

FAULTS = ["--target", "interp", "--fault", "wrong-stride,lost-offset,any-gives-bool"]
CAMPAIGN = ["fuzz", *FAULTS, "--out", "out", "--jobs", 2]


def announced(printed):
    return set(re.findall(r"new finding out/findings/(\d+)", printed))


def next_announced(process):
    while not (ids := announced(line := process.stderr.readline())):
        assert line
    return ids


def whole_findings(strain):
    """Reporting reads every record and graph."""
    findings = strain.json("report", "out")["findings"]
    for finding in findings:
        folder = strain.folder / "out/findings" / finding["id"]
        record = json.loads((folder / "finding.json").read_text())
        files = ["README.md", "original.graph", *(v["file"] for v in record["variants"])]
        assert all((folder / name).stat().st_size > 0 for name in files)
    return {finding["id"]: finding for finding in findings}


def position(strain):
    return sum(json.loads((strain.folder / "out/campaign.json").read_text())["positions"].values())


def saved_failures(strain):
    with contextlib.closing(sqlite3.connect(strain.folder / "out/memory.sqlite")) as memory:
        return set(memory.execute("SELECT id, graph FROM failures"))


def test_fifty_kills_lose_nothing(strain):
    moments = random.Random(1)
    command = [*CAMPAIGN, "--seed", 5, "--time", "10m"]
    reported, saved, positions = set(), set(), [0]
    for kill in range(50):
        process = strain.start(*command)
        # Most fall in the search, however slow the machine is, and the others in start-up.
        if kill % 5 != 4:
            assert "testing interp" in process.stderr.readline()
        # A slow machine ends no reduction between two kills, which would leave nothing to lose.
        if kill == 10 and not reported:
            reported = next_announced(process)
        time.sleep(moments.uniform(0, 1 if kill % 5 != 4 else 0.5))
        assert process.poll() is None
        process.kill()
        reported |= announced(process.stderr.read())
        process.communicate()
        strain.wait_until(lambda: not strain.workers())
        findings = whole_findings(strain)
        assert reported <= findings.keys()
        assert saved <= (saved := saved_failures(strain))
        reported = set(findings)
        positions.append(position(strain))
    assert positions == sorted(positions)

    last = strain.json(*CAMPAIGN, "--count", 60, status=1)
    assert (last["seed"], last["pending"], position(strain)) == (5, 0, positions[-1] + 60)
    assert reported
    assert reported <= {finding["id"] for finding in last["findings"]}
    assert len(last["findings"]) <= 3
    for finding in last["findings"]:
        # No run has ended on it yet.
        assert finding["status"] == "new"
        assert strain.json("run", finding["graph"], *FAULTS, status=1)["kind"] == finding["kind"]
    assert not list(strain.scratch.iterdir())
    assert not list(strain.folder.rglob("*~"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_reports_what_it_has(strain, number):
    process = strain.start(*CAMPAIGN, "--seed", 5, "--time", "10m", "--json")
    next_announced(process)
    process.send_signal(number)
    report = strain.parse(process)
    assert process.returncode == 1
    assert {finding["id"] for finding in report["findings"]} == whole_findings(strain).keys()
    assert not strain.workers()
    assert not list(strain.scratch.iterdir())


def test_a_folder_that_cannot_grow_is_status_3_and_resumes(strain):
    strain.run(*CAMPAIGN, "--seed", 5, "--count", 60, "--part", status=1)
    before = whole_findings(strain)

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    process = strain.start(*CAMPAIGN, "--time", "10m", preexec_fn=no_room)
    assert "cannot" in process.communicate()[1]
    assert process.returncode == 3
    assert whole_findings(strain).keys() == before.keys()
    after = strain.json(*CAMPAIGN, "--count", 0, status=1)
    assert {finding["status"] for finding in after["findings"]} == {"new"}


def test_a_compiler_without_disk_is_no_finding(strain):
    strain.write(
        "full.py",
        "def compile(model, examples):\n    open('/dev/full', 'wb', buffering=0).write(b'x')\n",
    )
    strain.write("g.graph", "def graph(x):\n    y = sin(x)\n    return y\ncall(f32([2]))\n")
    assert "No space left" in strain.run("run", "g.graph", "--target", "full.py", status=3)[1]


def test_a_kill_takes_a_workers_children_along(strain):
    script = f"#!{sys.executable}\nimport os, time\nos.fork() or os.setsid()\ntime.sleep(600)\n"
    target = strain.folder / strain.write("target", script)
    target.chmod(0o755)
    process = strain.start("fuzz", "--target", target, "--jobs", 1)
    strain.wait_until(lambda: len(strain.workers()) == 2)
    process.kill()
    strain.wait_until(lambda: not strain.workers())
    process.communicate()


def test_only_abandoned_temporary_folders_are_cleared(strain):
    strain.write("tmp/strain-thesis/chapter", "mine")
    strain.write("tmp/strain-aB3dEf/strain-scratch/log", "")
    running = strain.start("fuzz", "--time", "10m", "--jobs", 1, "--seed", 1)
    assert "testing cpu" in running.stderr.readline()
    in_use = set(strain.scratch.iterdir())
    strain.run("fuzz", "--target", "interp", "--count", 1, "--seed", 1)
    assert set(strain.scratch.iterdir()) == in_use
    running.terminate()
    running.communicate()
    assert [path.name for path in strain.scratch.iterdir()] == ["strain-thesis"]

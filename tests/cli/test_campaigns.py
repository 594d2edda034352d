import json
import os
import signal
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("target", ["cpu", "interp"])
def test_an_honest_compiler_gives_no_finding(strain, target):
    report = strain.json("fuzz", "--target", target, "--count", 400, "--seed", 1)
    assert report["findings"] == []
    assert report["graphs"] == report["agree"] + report["undecided"] + report["unsupported"] == 400
    assert report["checked_share"] > 0.9
    assert sum(report["skips"].values()) == report["undecided"] + report["unsupported"] < 40
    assert not strain.workers()
    assert not list(strain.scratch.iterdir())


@pytest.mark.parametrize(
    ("fault", "kind", "stage"),
    [
        ("tail-store", "memory", "vectorize"),
        ("wrong-stride", "stride", "choose-layouts"),
        ("lost-offset", "value", "simplify-views"),
    ],
)
def test_a_planted_fault_is_one_small_finding(strain, fault, kind, stage):
    report = strain.json(
        "fuzz", "--fault", fault, "--count", 60, "--seed", 1, "--jobs", 1, status=1
    )
    (finding,) = report["findings"]
    assert (finding["kind"], finding["notes"]["pass"]) == (kind, stage)
    assert finding["operators"] <= 3
    assert strain.json("run", finding["graph"], "--fault", fault, status=1)["kind"] == kind
    assert strain.json("run", finding["graph"])["verdict"] == "agree"
    readme = (strain.folder / finding["graph"]).with_name("README.md").read_text()
    assert f"--fault {fault}" in readme
    assert finding["detail"] in readme


def test_the_same_folder_continues_and_remembers(strain):
    campaign = ["fuzz", "--target", "interp", "--fault", "wrong-stride", "--out", "a b"]
    first = strain.json(*campaign, "--count", 60, "--seed", 5, status=1)
    second = strain.json(*campaign, "--count", 60)
    assert second["seed"] == 5
    assert [finding["new"] for finding in second["findings"]] == [False]
    assert second["findings"][0]["hits"] > first["findings"][0]["hits"]
    assert json.loads((strain.folder / "a b/campaign.json").read_text())["positions"] == {
        "5 1/1": 120
    }


def test_a_failure_fails_the_job_before_it_is_reduced(strain):
    campaign = ["fuzz", "--target", "interp", "--fault", "wrong-stride", "--out", "n", "--seed", 5]
    hasty = ["--count", 60, "--reduce-time", 0]
    first = strain.json(*campaign, *hasty, status=1)
    assert first["pending"] == first["failing"] > 1
    assert [finding["state"] for finding in first["findings"]] == ["not yet reduced"]
    finished = strain.json(*campaign, "--count", 0)
    assert finished["pending"] == 0
    assert [(f["id"], f["state"]) for f in finished["findings"]] == [("001", "reduced")]
    # Now they resemble what is known, and the other bug's do not.
    assert strain.json(*campaign, *hasty)["pending"] > 0
    strain.run(*campaign, *hasty, "--fault", "lost-offset", status=1)


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("zero-lanes-in-min", "tail-store"),
        ("reduction-tail-store", "tail-store"),
        ("stale-offset", "stale-float"),
    ],
)
def test_another_bug_in_a_known_pass_is_new(strain, corpus, known, new):
    def night(given, *faults, status):
        flags = ["--count", 0, "--out", "n", "--from", corpus / f"faults/{given}.graph"]
        return strain.json("fuzz", "--fault", ",".join(faults), *flags, status=status)

    night(known, known, status=1)
    assert night(known, known, status=0)["failing"] == 1
    assert len(night(new, known, new, status=1)["findings"]) == 2


def test_a_folder_that_is_not_its_own_is_left_alone(strain):
    (strain.folder / "thesis").mkdir()
    (strain.folder / "thesis/report.json").write_text("mine")
    assert "holds no campaign" in strain.run("fuzz", "--count", 1, "--out", "thesis", status=2)[1]
    assert [path.read_text() for path in (strain.folder / "thesis").iterdir()] == ["mine"]


def test_the_same_seed_gives_the_same_files(strain):
    for out in ("a", "b"):
        strain.run("gen", "--seed", 9, "--count", 20, "--out", out)
    a, b = ([path.read_text() for path in sorted((strain.folder / out).iterdir())] for out in "ab")
    assert a == b
    assert len(set(a)) == 20


def faulty_target(strain, misdeed):
    """Our interpreter behind a proxy that misbehaves on every graph with a `neg`."""
    native = Path(strain.program).with_name("strain-native-worker")
    path = strain.folder / "target"
    path.write_text(f"""#!{sys.executable}
import os, struct, subprocess, sys, time
worker = subprocess.Popen([{str(native)!r}, "interp"], stdin=subprocess.PIPE)
while prefix := sys.stdin.buffer.read(12):
    header, blobs = struct.unpack("<II", prefix[4:])
    sizes = sys.stdin.buffer.read(8 * blobs)
    body = sys.stdin.buffer.read(header + sum(struct.unpack(f"<{{blobs}}Q", sizes)))
    if b"neg.default" in body and b'"run":false' not in body:
        {misdeed}
    worker.stdin.write(prefix + sizes + body)
    worker.stdin.flush()
""")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("misdeed", "kind", "limit"),
    [
        ("os.abort()", "crash", []),
        ("time.sleep(600)", "timeout", ["--timeout", "1s"]),
        ("hoard = b'x' * (600 << 20); time.sleep(600)", "memory", ["--memory", 400]),
    ],
)
def test_a_dying_target_costs_one_graph(strain, misdeed, kind, limit):
    only = ["--only", "neg,sin,cos,f32", "--without", "mutation,out,motifs", "--operators", 1]
    campaign = ["fuzz", "--target", faulty_target(strain, misdeed), "--count", 12, "--seed", 2]
    report = strain.json(*campaign, *only, *limit, "--reduce-time", 0, "--out", "out", status=1)
    assert report["agree"] > 0
    assert report["failing"] > 0
    assert report["agree"] + report["failing"] == 12
    pending = (strain.folder / "out/pending").glob("*.json")
    assert {json.loads(path.read_text())["kind"] for path in pending} == {kind}
    assert not strain.workers()


def has_checked_graphs(strain):
    state = strain.folder / "out/campaign.json"
    return state.exists() and any(json.loads(state.read_text())["positions"].values())


def test_a_dying_reference_costs_one_graph(strain):
    # Eager crashes by itself on some other operators, and could be restarting when it is killed.
    flags = "--target interp --only add,sum --time 10m --jobs 1 --seed 1 --out out --json"
    process = strain.start("fuzz", *flags.split())
    strain.wait_until(lambda: has_checked_graphs(strain))
    (reference,) = (pid for pid, command in strain.workers().items() if "reference" in command)
    os.kill(reference, signal.SIGSEGV)
    strain.wait_until(
        lambda: any(
            "reference" in command and pid != reference for pid, command in strain.workers().items()
        )
    )
    strain.wait_until(lambda: list((strain.folder / "out").glob("reference/*.txt")))
    process.send_signal(signal.SIGINT)
    report = json.loads(process.communicate()[0])
    assert process.returncode == 130
    assert report["findings"] == []
    assert report["skips"]["undecided: the reference, eager LibTorch, stopped: signal SIGSEGV"] == 1
    assert not strain.workers()


def test_killing_the_supervisor_leaves_no_worker(strain):
    process = strain.start("fuzz", "--time", "10m", "--jobs", 2, "--seed", 1)
    strain.wait_until(lambda: len(strain.workers()) == 4)
    process.kill()
    process.communicate()
    strain.wait_until(lambda: not strain.workers())

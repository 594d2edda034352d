import hashlib
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def libfuzzer(strain, name, *flags, seeds=None):
    corpus = strain.folder / "inputs"
    shutil.copytree(ROOT / seeds, corpus) if seeds else corpus.mkdir()
    command = [Path(strain.program).with_name(name), "-seed=1", *flags, corpus]
    return subprocess.run(command, cwd=strain.folder, capture_output=True, errors="replace")


@pytest.mark.parametrize(
    ("name", "runs", "seeds"),
    [
        ("strain-guided-fuzzer", 150, None),
        ("strain-graph-text-fuzzer", 5000, "corpus/cpu"),
        ("strain-protocol-fuzzer", 5000, "fuzz/libfuzzer/seeds"),
    ],
)
def test_each_libfuzzer_target_finds_nothing_and_learns(strain, name, runs, seeds):
    result = libfuzzer(strain, name, f"-runs={runs}", seeds=seeds)
    assert result.returncode == 0, result.stderr
    assert f"Done {runs} runs" in result.stderr
    assert "\tNEW " in result.stderr


def test_the_fuzzer_alone_leaves_a_graph_that_fails_the_ordinary_way(strain):
    assert libfuzzer(strain, "strain-guided-fuzzer", "-runs=500", "--fault=wrong-stride").returncode
    (artifact,) = strain.folder.glob("crash-*")
    assert strain.json("run", artifact, "--fault", "wrong-stride", status=1)["kind"] == "stride"


def test_a_guided_campaign_goes_on_after_a_crash_and_reduces(strain):
    flags = ["--fault", "tail-store", "--max-failures", 2, "--count", 500, "--jobs", 1]
    report = strain.json("fuzz", "--guided", *flags, "--seed", 1, status=1)
    (finding,) = report["findings"]
    assert (finding["kind"], finding["hits"]) == ("memory", 2)
    assert finding["operators"] <= 2
    assert not strain.workers()


def test_a_working_corpus_persists_and_is_pruned_without_losing_lines(strain):
    campaign = ["fuzz", "--guided", "--count", 40, "--seed", 1, "--jobs", 1, "--out", "it's; here"]
    corpus = strain.folder / "it's; here/corpus"
    assert strain.json(*campaign)["graphs"] == 40
    first = set(corpus.iterdir())
    strain.run(*campaign)
    assert len(first & set(corpus.iterdir())) > len(first) / 2 > 5

    # The same graph with a comment reaches nothing new.
    some = min(corpus.iterdir())
    again = some.read_bytes() + b"# again\n"
    (corpus / hashlib.sha1(again).hexdigest()).write_bytes(again)
    coverage = ["coverage", "it's; here", "--target", "cpu"]
    before = strain.json(*coverage)
    pruned = strain.json("prune", "it's; here")
    assert pruned["before"] > pruned["graphs"] == len(list(corpus.iterdir()))
    assert strain.json(*coverage)["covered"] > 0.99 * before["covered"]


def test_guidance_needs_our_own_compiler(strain):
    assert "cpu, interp" in strain.run("fuzz", "--guided", "--target", "inductor", status=2)[1]
    assert not (strain.folder / "strain-out").exists()


def test_coverage_tells_which_files_a_graph_reaches(strain):
    graph = "def graph(x):\n    y = cumsum(x, 0)\n    return y\ncall(f32([9]))\n"
    (strain.folder / "g.graph").write_text(graph)
    report = strain.json("coverage", "g.graph", "--target", "interp", "--out", "pages")
    assert report["files"]["interp/interpreter.cpp"]["covered"] > 50
    assert report["files"]["cpu/codegen.cpp"]["covered"] == 0
    assert not any(name.startswith(("faults/", "cuda/driver/")) for name in report["files"])
    assert 0.1 < report["share"] < 0.6
    assert (strain.folder / "pages/index.html").exists()

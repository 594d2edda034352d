"""mark and split, from night to night and through merges."""

import json
import shutil

import pytest

FAULTS = ["--fault", "wrong-stride", "--fault", "any-gives-bool"]
LINK = "https://example.org/issues/1"


def night(strain, *flags, out="nightly", status=0):
    report = strain.json(
        "fuzz", "--target", "interp", "--count", 0, "--out", out, *flags, status=status
    )
    return {finding["id"]: finding for finding in report["findings"]}


@pytest.fixture
def nightly(strain, corpus):
    graphs = [corpus / "faults/wrong-stride.graph", corpus / "faults/any-gives-bool.graph"]
    assert len(night(strain, *FAULTS, "--jobs", 1, "--from", *graphs, status=1)) == 2
    return strain.folder / "nightly"


def test_marks_show_in_the_reports_and_outlast_a_night(strain, nightly):
    strain.run("mark", nightly / "findings/001", "--reported", LINK)
    strain.run("mark", nightly / "findings/002", "--duplicate-of", 1, "--note", "<b>same</b>")
    findings = night(strain, *FAULTS)
    assert (findings["001"]["mark"]["kind"], findings["001"]["link"]) == ("reported", LINK)
    assert findings["002"]["mark"]["duplicate_of"] == "001"
    assert "duplicate of 001: &lt;b&gt;same" in (nightly / "report.html").read_text()
    results = json.loads((nightly / "report.sarif").read_text())["runs"][0]["results"]
    assert sorted("suppressions" in result for result in results) == [False, True]

    assert (
        "itself" in strain.run("mark", nightly / "findings/001", "--duplicate-of", 2, status=2)[1]
    )
    assert (
        "no finding 009"
        in strain.run("mark", nightly / "findings/001", "--duplicate-of", 9, status=2)[1]
    )
    strain.run("mark", nightly / "findings/001", "--reported", "javascript:x", status=2)
    strain.run("mark", nightly / "findings/001", status=2)
    assert strain.json("mark", nightly / "findings/001", "--clear")["link"] == ""


def test_only_wont_fix_keeps_a_return_from_failing_the_job(strain, nightly):
    strain.run("mark", nightly / "findings/001", "--wont-fix")
    strain.run("mark", nightly / "findings/002", "--reported", LINK)
    assert {finding["status"] for finding in night(strain).values()} == {"fixed"}
    findings = night(strain, *FAULTS, status=1)
    assert [findings[id]["status"] for id in ("001", "002")] == ["known", "returned"]


def test_the_later_mark_wins_a_merge(strain, nightly):
    strain.run("mark", nightly / "findings/001", "--wont-fix")
    for shard in ("a", "b"):
        shutil.copytree(nightly, strain.folder / shard)
        night(strain, *FAULTS, out=shard)
    strain.run("mark", "a/findings/001", "--clear")
    strain.run("mark", "b/findings/002", "--reported", LINK)
    for out, sources in (("nightly", ["a", "b"]), ("fresh", ["b", "a"])):
        findings = strain.json("merge", *sources, "--out", out)["findings"]
        assert {f["id"]: f["mark"]["kind"] for f in findings} == {"001": "", "002": "reported"}


def test_a_split_variant_stays_apart(strain):
    fault = ["--fault", "tail-store", "--jobs", 1]
    flags = ["--target", "interp", "--count", 60, "--seed", 5, "--out", "nightly", *fault]
    before = strain.json("fuzz", *flags, status=1)["findings"]
    finding = next(finding for finding in before if finding["variants"] > 1)
    folder = strain.folder / "nightly/findings" / finding["id"]
    assert "reduced-2.graph" in strain.run("split", folder, status=2)[1]
    shutil.copytree(strain.folder / "nightly", strain.folder / "old")
    moved = (folder / "reduced-2.graph").read_text()
    new = strain.json("split", folder / "reduced-2.graph")["id"]
    assert (folder.parent / new / "reduced.graph").read_text() == moved

    night(strain, *fault, out="old")
    for out, sources in (("nightly", ["old"]), ("fresh", ["old", "nightly"])):
        after = {f["id"]: f for f in strain.json("merge", *sources, "--out", out)["findings"]}
        assert len(after) == len(before) + 1
        assert (after[finding["id"]]["variants"], after[new]["variants"]) == (
            finding["variants"] - 1,
            1,
        )

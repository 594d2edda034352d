"""What a campaign remembers from night to night, and from shard to shard."""

import json
import shutil
import sys

STRIDE = ["--fault", "wrong-stride"]
OFFSET = ["--fault", "lost-offset"]
FUZZ = ["fuzz", "--target", "interp", "--seed", 5, "--jobs", 1]
DYING = rf"""#!{sys.executable} -S
import os, struct
os.read(0, 4096)
hello = b'{{"protocol": 1}}'
os.write(1, b"STR1" + struct.pack("<II", len(hello), 0) + hello)
os.read(0, 1)
"""


def statuses(report):
    return {finding["kind"]: finding["status"] for finding in report["findings"]}


def test_a_finding_is_new_then_known_then_fixed_then_back(strain):
    def night(*faults, count=60, status):
        return strain.json(*FUZZ, "--out", "n", "--count", count, *faults, status=status)

    first = night(*STRIDE, *OFFSET, count=100, status=1)
    assert statuses(first) == {"stride": "new", "value": "new"}
    assert statuses(strain.json("report", "n")) == statuses(first)
    assert statuses(night(*STRIDE, *OFFSET, status=0)) == {"stride": "known", "value": "known"}
    assert statuses(night(*STRIDE, status=0)) == {"stride": "known", "value": "fixed"}
    assert statuses(night(status=0)) == {"stride": "fixed", "value": "fixed"}
    assert statuses(night(*OFFSET, count=0, status=1)) == {"stride": "fixed", "value": "returned"}
    last = night(*OFFSET, count=0, status=0)
    assert [event["status"] for event in last["findings"][0]["history"]] == [
        "new",
        "fixed",
        "returned",
    ]
    assert [finding["id"] for finding in last["findings"]] == [f["id"] for f in first["findings"]]


def test_a_finding_records_versions_options_and_seed(strain):
    flags = [*STRIDE, "--timeout", "50s", "--without", "f16", "--count", 80, "--out", "n"]
    strain.run(*FUZZ, *flags, status=1)
    record = json.loads((strain.folder / "n/findings/001/finding.json").read_text())
    subject = record["subject"]
    assert subject["version"] in strain.run("--version")[0]
    assert "LibTorch" in subject["facts"]["reference"]
    assert subject["flags"] == ["--target", "interp", *STRIDE, "--timeout", "50s"]
    assert "--without f16 --seed 5" in " ".join(subject["search_flags"])
    assert record["variants"][0]["seed"] == 5


def test_four_shards_share_no_graph_and_merge_to_one_finding(strain):
    def night(number, *faults, count=40):
        shards = [f"{number}-{i}" for i in range(1, 5)]
        for i, shard in enumerate(shards, 1):
            if number > 1:
                shutil.copytree(strain.folder / f"state-{number - 1}", strain.folder / shard)
            flags = ["--shard", f"{i}/4", "--count", count, "--out", shard, "--json"]
            strain.parse(strain.start(*FUZZ, *faults, *flags))
        merge = strain.start("merge", *shards, "--out", f"state-{number}", "--json")
        return strain.parse(merge), merge.returncode

    first, status = night(1, *STRIDE)
    assert (status, first["graphs"], statuses(first)) == (1, 160, {"stride": "new"})
    assert len(first["findings"]) == 1
    parts = [strain.json("report", f"1-{i}") for i in range(1, 5)]
    hits = sum(finding["hits"] for part in parts for finding in part["findings"])
    assert first["findings"][0]["hits"] == hits
    assert strain.json("run", *first["findings"][0]["command"][2:], status=1)["kind"] == "stride"

    again = strain.json("merge", "1-1", "1-2", "1-3", "1-4", "--out", "state-1")
    assert (again["graphs"], again["findings"][0]["hits"]) == (160, hits)

    second, status = night(2, *STRIDE, count=0)
    assert (status, second["graphs"], statuses(second)) == (0, 0, {"stride": "known"})
    assert second["findings"][0]["hits"] == hits
    third, status = night(3, count=5)
    assert (status, third["graphs"], statuses(third)) == (0, 20, {"stride": "fixed"})
    fourth, status = night(4, *STRIDE, count=0)
    assert (status, statuses(fourth)) == (1, {"stride": "returned"})


def test_shards_divide_a_seeds_graphs_between_them(strain):
    """A target that dies on every graph leaves each of them in pending/."""
    target = strain.folder / strain.write("dying", DYING)
    target.chmod(0o755)
    flags = ["fuzz", "--target", target, "--seed", 3, "--reduce-time", 0, "--jobs", 1]
    graphs = []
    for shard, count in [("1/4", 10), ("2/4", 10), ("3/4", 10), ("4/4", 10), ("1/1", 40)]:
        out = shard.replace("/", "-")
        strain.run(*flags, "--shard", shard, "--count", count, "--out", out, status=1)
        graphs.append({path.read_text() for path in strain.folder.glob(f"{out}/pending/*.graph")})
    *shards, whole = graphs
    assert sum(map(len, shards)) == len(whole) > 30
    assert set().union(*shards) == whole


def test_fresh_shards_merge_into_a_folder_that_remembers(strain):
    for night, (status, standing) in enumerate([(1, "new"), (0, "known")]):
        flags = ["--shard", f"{night + 1}/2", "--count", 80, "--out", night]
        strain.run(*FUZZ, *STRIDE, *flags, status=1)
        merged = strain.json("merge", night, "--out", "state", status=status)
        assert (merged["graphs"], statuses(merged)) == (80, {"stride": standing})


def test_what_a_copy_has_reduced_is_no_longer_pending(strain):
    first = strain.json(
        *FUZZ, *STRIDE, "--count", 60, "--reduce-time", 0, "--part", "--out", "state", status=1
    )
    assert first["pending"] > 0
    shutil.copytree(strain.folder / "state", strain.folder / "shard")
    strain.run(*FUZZ, *STRIDE, "--count", 0, "--out", "shard", status=1)
    merged = strain.json("merge", "state", "shard", "--out", "state", status=1)
    assert (merged["graphs"], merged["pending"], statuses(merged)) == (60, 0, {"stride": "new"})
    assert not list((strain.folder / "state/pending").iterdir())


def test_merge_refuses_what_does_not_belong_together(strain):
    strain.run(*FUZZ, "--count", 1, "--out", "a")
    strain.run("fuzz", "--count", 1, "--seed", 1, "--out", "b")
    strain.write("thesis/report.html", "mine")
    assert "merge each target apart" in strain.run("merge", "a", "b", "--out", "c", status=2)[1]
    assert "holds no campaign" in strain.run("merge", "a", "thesis", "--out", "c", status=2)[1]
    assert not (strain.folder / "c").exists()
    assert "holds no campaign" in strain.run("merge", "a", "--out", "thesis", status=2)[1]
    assert "holds no campaign" in strain.run("report", "thesis", status=2)[1]
    assert [path.read_text() for path in (strain.folder / "thesis").iterdir()] == ["mine"]


def test_another_instruction_set_fixes_nothing(strain, corpus):
    night = ["fuzz", "--count", 0, "--out", "n"]
    strain.run(*night, *STRIDE, "--from", corpus / "faults/wrong-stride.graph", status=1)
    strain.environment["STRAIN_ISA"] = "sse2"
    assert statuses(strain.json(*night)) == {"stride": "known"}
    del strain.environment["STRAIN_ISA"]
    assert statuses(strain.json(*night)) == {"stride": "fixed"}

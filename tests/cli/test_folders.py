"""A campaign's folder: damaged, edited, and of the released format."""

import json
import shutil
import sqlite3
from pathlib import Path

import pytest

STRIDE = ["--fault", "wrong-stride"]
FUZZ = ["fuzz", "--target", "interp", "--jobs", 1, "--out", "n"]


def statuses(report):
    return {finding["id"]: finding["status"] for finding in report["findings"]}


@pytest.fixture
def released(strain):
    """As Strain 0.1 left it: 001 is known and linked, 002 is fixed, and one failure waits."""
    return shutil.copytree(
        Path(__file__).with_name("data") / "campaign-format-1", strain.folder / "n"
    )


def test_format_1_opens_whole(strain, released):
    old = json.loads((released / "report.json").read_text())
    notes = released / "findings/002/README.md"
    notes.write_text(annotated := notes.read_text() + "\nMy notes.\n")
    (released / "findings/001/reduced.graph").write_text("a typo")
    memory = (released / "memory.sqlite").read_bytes()
    read = json.loads(strain.run("report", "n", "--as", "json")[0])
    assert strain.json("merge", "n", "--out", "merged")["pending"] == 1
    assert (released / "memory.sqlite").read_bytes() == memory

    migrated = strain.json("report", "n")
    for report in (read, migrated):
        assert all(report[field] == old[field] for field in old.keys() - {"findings"})
        for finding, before in zip(report["findings"], old["findings"], strict=True):
            assert all(
                finding[field] == before[field] for field in before.keys() - {"graph", "command"}
            )
    after = strain.json(*FUZZ, *STRIDE, "--count", 10)
    assert (after["seed"], after["pending"]) == (5, 0)
    assert statuses(after) == {"001": "known", "002": "fixed"}
    assert json.loads((released / "campaign.json").read_text())["positions"] == {"5 1/1": 150}
    assert notes.read_text() == annotated
    back = strain.json(*FUZZ, *STRIDE, "--fault", "lost-offset", "--count", 0, status=1)
    assert statuses(back) == {"001": "known", "002": "returned"}


def test_format_1_without_its_state_file_opens(strain, released):
    (released / "campaign.json").write_text("")
    assert statuses(strain.json(*FUZZ, *STRIDE, "--count", 0)) == {"001": "known", "002": "fixed"}


@pytest.mark.parametrize("is_migrated", [False, True])
def test_any_file_cut_short_opens_or_is_named(strain, released, is_migrated):
    if is_migrated:
        strain.run("report", "n")
    sound = released.rename(strain.folder / "sound")
    for name in [path.relative_to(sound) for path in sound.rglob("*") if path.is_file()]:
        content = (sound / name).read_bytes()
        for length in (0, len(content) // 2, len(content) - 3):
            shutil.rmtree(released, ignore_errors=True)
            shutil.copytree(sound, released)
            (released / name).write_bytes(content[:length])
            process = strain.start("report", "n", "--json")
            out, err = process.communicate()
            if process.returncode == 0:
                assert statuses(json.loads(out)) == {"001": "known", "002": "fixed"}
                continue
            assert name.name == "memory.sqlite" or not is_migrated
            assert process.returncode == 2
            assert name.stem in err and "Put back a copy" in err
            assert (released / name).read_bytes() == content[:length]


def test_editing_a_graph_fixes_nothing_and_deleting_a_folder_forgets(strain, released):
    strain.run("report", "n")
    graph = released / "findings/001/reduced.graph"
    graph.write_text(graph.read_text().replace(", strides=[1, 2]", ""))
    shutil.rmtree(released / "findings/002")
    assert statuses(strain.json(*FUZZ, *STRIDE, "--count", 0)) == {"001": "known"}


def test_the_memory_alone_is_the_campaign(strain, released):
    before = strain.json("report", "n")
    shutil.rmtree(released.rename(strain.folder / "old") / "findings")
    released.mkdir()
    shutil.copy(strain.folder / "old/memory.sqlite", released)
    assert strain.json("report", "n") == before
    strain.run(*before["findings"][0]["command"][1:], status=1)


def test_a_later_or_foreign_memory_is_refused_and_kept(strain):
    (strain.folder / "n").mkdir()
    database = sqlite3.connect(strain.folder / "n/memory.sqlite", isolation_level=None)
    database.execute("CREATE TABLE thesis (chapter)")
    assert "another program" in strain.run(*FUZZ, "--count", 1, status=2)[1]
    database.execute("PRAGMA user_version = 3")
    assert "a later Strain" in strain.run(*FUZZ, "--count", 1, status=2)[1]
    assert database.execute("SELECT name FROM sqlite_schema").fetchall() == [("thesis",)]
    database.close()

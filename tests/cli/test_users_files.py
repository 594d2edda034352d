"""No command costs the user a file."""

import shutil

import pytest

FAULT = ["--target", "interp", "--fault", "wrong-stride"]
FUZZ = ["fuzz", *FAULT, "--seed", 5, "--jobs", 1, "--out", "n"]
GRAPH = "def graph(x):\n    y = sin(x)\n    return y\ncall(f32([30, 40], strides=[1, 30]))\n"
SCRIPT = "import torch\ntorch.compile(lambda x: x.sin())(torch.rand(40, 30).t())\n"
SIDE_NAMES = [".safetensors", ".other-1.graph", ".report.md", ".flags", ".graph~", ".strain.graph"]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def plant(strain, *names):
    """Returns a check that they are all still as they were."""
    for name in names:
        strain.write(name, f"the user's {name}\n")

    def check():
        for name in names:
            assert (strain.folder / name).read_text() == f"the user's {name}\n"

    return check


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["import", "model.py", "--unchecked"], 0),
        (["reduce", "model.py", *FAULT], 1),
        (["export", "g.graph", "--as", "python", "--target", "aot_eager"], 0),
        (["report", "n", "--as", "json"], 0),
        (["accept", "n/findings/001"], 0),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_an_output_replaces_only_an_earlier_one(strain, command, status):
    strain.write("model.py", SCRIPT)
    strain.write("g.graph", GRAPH)
    strain.run(*FUZZ, "--count", 0, "--from", "g.graph", status=1)
    untouched = plant(strain, "mine.graph", *(f"out{side}" for side in SIDE_NAMES))
    before = files_in(strain.folder / "n")
    for theirs in ("mine.graph", "n/findings/001/reduced.graph"):
        assert "--force" in strain.run(*command, "-o", theirs, status=2)[1]
    assert files_in(strain.folder / "n") == before

    out = strain.folder / strain.write("out.graph", "")
    for _ in range(2):
        strain.run(*command, "-o", out, status=status)
    out.write_text(edited := out.read_text() + "# mine now\n")
    assert "edited" in strain.run(*command, "-o", out, status=2)[1]
    assert out.read_text() == edited
    strain.run(*command, "-o", out, "--force", status=status)
    assert out.read_text() != edited
    untouched()


def test_a_device_and_a_link_are_written_through(strain):
    strain.write("g.graph", GRAPH)
    printed, _ = strain.run("reduce", "g.graph", *FAULT, "-o", "/dev/stderr", status=1)
    assert "add" in printed
    (strain.folder / "link.graph").symlink_to("real.graph")
    strain.run("reduce", "g.graph", *FAULT, "-o", "link.graph", status=1)
    assert (strain.folder / "link.graph").is_symlink()
    assert "add" in (strain.folder / "real.graph").read_text()


def test_recordings_go_with_their_graph_unless_a_copy_needs_them(strain):
    def import_with(seed):
        strain.write("model.py", SCRIPT.replace("torch.rand(40, 30)", f"torch.rand(40, {seed})"))
        strain.run("import", "model.py", "-o", "model.graph", "--unchecked")
        return len(list(strain.folder.glob("model.*.safetensors")))

    assert (import_with(30), import_with(31)) == (1, 1)
    shutil.copy(strain.folder / "model.graph", strain.folder / "kept.graph")
    assert import_with(32) == 2
    assert strain.json("run", "kept.graph")["elements"] == 40 * 31


def test_gen_leaves_an_edited_graph(strain):
    command = ["gen", "--seed", 1, "--count", 3, "--out", "graphs"]
    files = strain.json(*command)["files"]
    strain.run(*command, "--only", "sin")
    untouched = plant(strain, files[1])
    assert files[1] in strain.run(*command, status=2)[1]
    untouched()


def test_a_campaign_writes_beside_the_users_files(strain):
    strain.run(*FUZZ, "--count", 60, status=1)
    names = [str(path.relative_to(strain.folder)) for path in files_in(strain.folder / "n")]
    names.remove("n/memory.sqlite")
    others = ["findings/002/README.md", "pending/notes.json", "cluster/notes", "report.html.1~"]
    untouched = plant(strain, *names, *(f"n/{name}" for name in others))
    report = strain.json(*FUZZ, "--fault", "lost-offset", "--count", 80, status=1)
    assert {f["id"]: f["status"] for f in report["findings"]} == {"001": "known", "003": "new"}
    for finding in report["findings"]:
        assert strain.json(*finding["command"][1:], status=1)["kind"] == finding["kind"]
    assert "1 new" in (strain.folder / "n/summary.strain.md").read_text()
    for command in (["report", "n"], ["merge", "n", "--out", "n"], ["accept", "n/findings/001"]):
        strain.run(*command)
    untouched()

    strain.run("merge", "n", "--out", "next")
    notes = (strain.folder / "next/findings/001/README.md").read_text()
    assert notes == "the user's n/findings/001/README.md\n"


def test_a_failed_export_leaves_the_earlier_one(strain):
    strain.write("a.graph", GRAPH)
    strain.write("b.graph", GRAPH.replace("sin", "cos"))
    strain.write("bad.graph", GRAPH.replace("sin", "special_airy_ai"))
    strain.run("export", "a.graph", "--as", "cuda", "-o", "kernels")
    untouched = plant(strain, "kernels/cases/notes.txt", "kernels/build/notes.txt")
    before = files_in(strain.folder / "kernels")
    strain.run("export", "bad.graph", "--as", "cuda", "-o", "kernels", status=2)
    assert files_in(strain.folder / "kernels") == before
    strain.run("export", "b.graph", "--as", "cuda", "-o", "kernels")
    assert not (strain.folder / "kernels/cases/a").exists()
    untouched()
    untouched = plant(strain, "kernels/cases/b/kernels0.cu")
    assert "edited" in strain.run("export", "b.graph", "--as", "cuda", "-o", "kernels", status=2)[1]
    untouched()


def test_prune_and_coverage_keep_to_their_own_files(strain):
    strain.run("fuzz", "--guided", "--count", 5, "--seed", 1, "--jobs", 1, "--out", "n")
    for name in ("first.graph", "second.graph"):
        strain.write(f"n/corpus/{name}", GRAPH)
    untouched = plant(strain, "n/corpus/notes.txt", f"n/corpus/{'a' * 40}", "theirs/index.html")
    strain.run("prune", "n")
    assert len(list(strain.folder.glob("n/corpus/*.graph"))) == 2
    command = ["coverage", "n/corpus/first.graph", "--target", "interp", "--out"]
    strain.run(*command, "theirs", status=2)
    for _ in range(2):
        strain.run(*command, "pages")
    untouched()

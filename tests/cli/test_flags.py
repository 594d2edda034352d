"""Flags do what they say, and files read as people save them."""

import json
import re
import subprocess

import pytest

GRAPH = "def graph(x):\n    y = sin(x)\n    return y\ncall(f32([2]))\n"


def test_no_verdict_is_status_4(strain):
    strain.write("g.graph", GRAPH.replace("sin", "empty_like"))
    assert strain.json("run", "g.graph", status=4)["verdict"] == "undecided"
    strain.write("g.graph", GRAPH.replace("[2]", "[0]"))
    assert "0 of 0" not in strain.run("run", "g.graph")[0]


def test_timeout_reaches_the_python_worker(strain):
    strain.write("g.graph", GRAPH)
    strain.write(
        "slow.py",
        "from strain_torch.worker import limits\n"
        "import time\n"
        "def compile(model, examples):\n"
        "    time.sleep(0 if limits.seconds_or(60) == 300 else 600)\n"
        "    return model\n",
    )
    command = ["run", "g.graph", "--target", "slow.py", "--timeout"]
    assert strain.json(*command, "5m")["verdict"] == "agree"
    assert strain.json(*command, "1s", status=1)["kind"] == "timeout"


def test_an_adapter_is_one_target_however_it_is_spelled(strain):
    strain.write(
        "x.PY",
        "def compile(model, examples):\n"
        "    if examples[0].dtype.itemsize == 8:\n"
        "        raise RuntimeError('no \\x1b[2J\\x9b\\u202e')\n"
        "    return model\n",
    )
    strain.write("g.graph", GRAPH.replace("f32", "f64"))
    night = ["fuzz", "--count", 0, "--jobs", 1, "--out", "n", "--target"]
    printed = strain.run(*night, "./x.PY", "--from", "g.graph", status=1)
    assert strain.json(*night, "x.PY")["findings"][0]["status"] == "known"
    folder = strain.folder / "n/findings/001"
    (command,) = re.findall(r"^strain (run .*)", (folder / "README.md").read_text(), re.M)
    own = subprocess.run(f"{strain.program} {command}", shell=True, cwd=folder, capture_output=True)
    assert own.returncode == 1
    texts = [
        path.read_text() for path in strain.folder.glob("n/**/*.*") if path.suffix != ".sqlite"
    ]
    texts.append(json.loads((folder / "finding.json").read_text())["title"])
    assert not re.search("[\x1b\x9b\u202e]", "".join([*printed, *texts]))


def test_an_option_that_no_target_knows_is_refused(strain):
    strain.write("g.graph", "options(dinamic=True)\n" + GRAPH)
    refusal = "g.graph:1:17: no target has the option 'dinamic'; did you mean 'dynamic'?"
    assert refusal in strain.run("run", "g.graph", status=2)[1]
    strain.write("g.graph", "options(cpp__simdlen=256, narrow_indices=False)\n" + GRAPH)
    assert strain.json("run", "g.graph")["verdict"] == "agree"


def test_a_child_in_another_session_ends_with_its_test(strain):
    strain.write("g.graph", GRAPH)
    strain.write(
        "daemon.py",
        "import subprocess\n"
        "def compile(model, examples):\n"
        "    subprocess.run('setsid -f sleep 600 </dev/null >/dev/null 2>&1', shell=True)\n"
        "    return model\n",
    )
    strain.run("run", "g.graph", "--target", "daemon.py")
    assert not strain.workers()


def test_a_script_that_is_a_link_imports_its_neighbours(strain):
    strain.write("project/layers.py", "def f(x):\n    return x.sin()\n")
    strain.write("project/m.py", "import layers, torch\ntorch.compile(layers.f)(torch.ones(2))\n")
    (strain.folder / "MODEL.PY").symlink_to("project/m.py")
    assert strain.json("import", "MODEL.PY", "-o", "g.graph", "--unchecked")["operators"] == 1


@pytest.mark.parametrize(
    "content",
    [
        GRAPH.encode("utf-16"),
        ("\ufeff" + GRAPH.replace("\n", "\r\n")).encode("utf-16-be"),
        GRAPH.replace(" ", "\u00a0").replace("sin", "\u200bsin").encode(),
        ("# caf\u00e9\n" + GRAPH).encode("cp1252"),
    ],
    ids=["utf-16", "big-endian", "pasted", "windows"],
)
def test_a_graph_reads_as_it_was_saved(strain, content):
    assert strain.json("run", strain.write("g.graph", content))["judged"] == 2


def test_a_method_call_is_shown_as_an_operator(strain):
    strain.write("g.graph", GRAPH.replace("sin(x)", "x.transpose(1, 2)"))
    assert "write y = transpose(x, 1, 2)" in strain.run("run", "g.graph", status=2)[1]

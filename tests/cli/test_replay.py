"""From a finding to the corpus, and the corpus against its expectations."""

import sys
from pathlib import Path

GRAPH = "def graph(x):\n    y = sin(x)\n    return y\ncall(f32([30, 40], strides=[1, 30]))\n"
FAULT = ["--fault", "wrong-stride"]
LINK = "https://example.org/issues/1?a=b&c"


def test_each_kind_of_surprise_is_told_apart(strain):
    strain.write("a.graph", GRAPH + 'expect("agree")\nexpect("stride", fault="wrong-stride")')
    strain.write("b.graph", GRAPH)
    strain.write("c.graph", GRAPH.replace(", strides=[1, 30]", "") + 'expect("value")')
    strain.write("d.graph", GRAPH + 'expect("value")')
    strain.write("e.graph", GRAPH.replace("sin", "special_airy_ai") + 'expect("agree")')
    strain.write("f.graph", GRAPH + 'expect("agree", target="cpu", release="0.0")')
    result = strain.json("replay", ".", *FAULT, "--jobs", 3, status=1)
    assert [(case["result"], case.get("surprise")) for case in result["cases"]] == [
        ("passed", None),
        ("failed", "unexpected failure"),
        ("failed", "unexpected pass"),
        ("failed", "another failure"),
        ("failed", "not tested"),
        ("skipped", None),
    ]
    assert [len(case["runs"]) for case in result["cases"]] == [1, 3, 3, 3, 3, 1]
    assert (result["unexpected_failures"], result["unexpected_passes"]) == (1, 1)


def test_a_refused_graph_is_bad_input(strain):
    strain.write("a.graph", GRAPH)
    strain.write("b.graph", GRAPH.replace("sin", "sine"))
    assert "b.graph:2:9" in strain.run("replay", ".", status=2)[1]


def test_a_flaky_case_is_repeated(strain):
    native = Path(strain.program).with_name("strain-native-worker")
    starts = strain.folder / "starts"
    script = f"""#!/bin/sh
echo >> '{starts}'
[ $(($(wc -l < '{starts}') % 3)) = 0 ] && set -- --fault wrong-stride
exec '{native}' interp "$@"
"""
    target = strain.folder / strain.write("flaky", script)
    target.chmod(0o755)
    strain.write("bug.graph", GRAPH + 'expect("stride")')
    strain.write("fine.graph", GRAPH)
    (bug,) = strain.json("replay", "bug.graph", "--target", target)["cases"]
    assert (bug["result"], bug["flaky"], bug["runs"][-1]) == ("passed", True, "stride")
    (fine,) = strain.json("replay", "fine.graph", "--target", target, "--repeat", 3, status=1)[
        "cases"
    ]
    assert (fine["surprise"], fine["flaky"]) == ("unexpected failure", True)


def test_several_pythons_show_which_releases_fail(strain):
    strain.write(
        "adapter.py",
        "import os\n"
        "RELEASE = os.environ['MY_RELEASE']\n"
        "def compile(model, examples):\n"
        "    return lambda *x: [-y if RELEASE == '1' and y.dim() == 2 else y for y in model(*x)]\n",
    )
    pythons = []
    for release in "12":
        script = f"#!/bin/sh\nMY_RELEASE={release} exec '{sys.executable}' \"$@\"\n"
        python = strain.folder / strain.write(f"python {release}", script)
        python.chmod(0o755)
        pythons += ["--python", python]
    strain.write("g.graph", GRAPH + 'expect("value", release="1")\nexpect("agree")')
    result = strain.json("replay", "g.graph", "--target", "adapter.py", *pythons)
    assert (result["passed"], result["fails_on"]) == (2, {"g.graph": ["1"]})


def test_an_accepted_finding_guards_against_its_return(strain):
    campaign = ["fuzz", "--target", "interp", "--seed", 5, "--out", "night"]
    strain.run(*campaign, *FAULT, "--count", 60, status=1)
    accept = ["accept", "night/findings/001", "--link"]
    assert "http" in strain.run(*accept, "javascript:alert(1)", status=2)[1]
    accepted = strain.json(*accept, LINK)
    case = strain.folder / accepted["graph"]
    assert case.parent.name == "corpus"
    assert f"# Reported at {LINK}\n" in case.read_text()
    assert strain.json("report", "night")["findings"][0]["link"] == LINK
    assert strain.json(*accepted["command"][1:])["cases"][0]["kind"] == "stride"
    assert strain.json("replay", "corpus", "--target", "interp")["cases"][0]["expected"] == [
        "agree"
    ]

    text = case.read_text()
    strain.run("accept", "night/findings/001/")
    assert case.read_text() == text
    strain.write("mine.graph", GRAPH)
    assert "another graph" in strain.run(*accept, LINK, "--out", "mine.graph", status=2)[1]
    assert (strain.folder / "mine.graph").read_text() == GRAPH
    assert "not a finding's folder" in strain.run("accept", "night", status=2)[1]

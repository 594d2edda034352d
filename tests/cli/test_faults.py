import re
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).resolve().parents[2] / "corpus/faults").glob("*.graph"))


def test_each_fault_that_doctor_lists_has_a_case(strain):
    faults = strain.json("doctor")["faults"]
    assert sorted(faults) == sorted(case.stem for case in CASES)
    assert len(faults) >= 28


# That they agree without the fault is the whole corpus's replay to show.
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_a_fault_fails_its_case(strain, case):
    text = case.read_text()
    target = "cuda-sim" if 'target="cuda-sim"' in text else "cpu"
    if "threads=" in text:
        # On a busy machine, a race shows in only about half of the runs.
        case = strain.folder / case.name
        case.write_text(text.replace("# strain 1", "# strain 2") + "reproduces(10, 30)\n")
    (result,) = strain.json("replay", case, "--target", target, "--fault", case.stem)["cases"]
    assert (result["result"], result["verdict"]) == ("passed", "finding")


def test_a_sanitizers_top_frame_names_the_kernel_and_its_line(strain, corpus):
    words = [corpus / "faults/tail-store.graph", "--fault", "tail-store"]
    log = strain.json("run", *words, status=1)["log"]
    kernel, number, text = re.search(
        r"#0 0x\w+ in (kernel \d+), line (\d+): (store .*)", log
    ).groups()
    printed, _ = strain.run("compile", *words, "--emit", "reuse-buffers")
    lines = [line.strip() for line in printed[printed.index(kernel) :].splitlines()]
    lines.remove("tail:")
    assert lines[int(number)] == text


def test_a_fault_of_another_back_end_is_refused(strain):
    assert "cuda-sim" in strain.run("run", CASES[0], "--fault", "missing-barrier", status=2)[1]


def test_a_reduction_saves_another_failure_and_does_not_slide_into_it(strain):
    (strain.folder / "two.graph").write_text(
        "def graph(x):\n    a = add(x, 1)\n    b = any(a, 0)\n    return b\n"
        "call(u8([3, 4], strides=[1, 3]))\n"
    )
    faults = ["--fault", "any-gives-bool,wrong-stride"]
    result = strain.json("reduce", "two.graph", *faults, "-o", "small.graph", status=1)
    assert (result["kind"], result["operators"]) == ("dtype", 1)
    (other,) = result["others"]
    assert (
        strain.json("run", other["graph"], *faults, status=1)["kind"] == other["kind"] == "stride"
    )


def test_a_failure_in_many_operators_is_reduced_and_the_best_kept_in_any_time(strain):
    steps = "".join(f"    v{i + 1} = {'sin' if i % 2 else 'cos'}(v{i})\n" for i in range(200))
    steps = steps.replace(
        "v100 = sin(v99)", "u = to(v99, u8)\n    w = any(u, 0)\n    v100 = sin(v99)"
    )
    (strain.folder / "long.graph").write_text(
        f"def graph(v0):\n{steps}    return v200, w\ncall(f32([2, 3]))\n"
    )
    reduce = ["reduce", "long.graph", "--fault", "any-gives-bool", "-o", "small.graph"]
    assert strain.json(*reduce, "--time", 0, status=1)["operators"] == 202
    assert strain.json("run", "small.graph", "--fault", "any-gives-bool", status=1)
    assert strain.json(*reduce, "--jobs", 2, status=1)["operators"] == 1

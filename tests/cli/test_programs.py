from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
EAGER = "import torch\nfast = torch.compile(lambda x: x + 1, backend='eager')\n"
CUSTOM_PASS = """
import torch
import torch._inductor.config

def cheaper(graph):
    for node in graph.find_nodes(op="call_function", target=torch.ops.aten.sin.default):
        node.target = torch.ops.aten.tanh.default

torch._inductor.config.post_grad_custom_post_pass = cheaper
torch.compile(lambda x: x.sin())(torch.randn(100))
"""
MASKED_ATTENTION = """
import torch
from torch.nn.functional import scaled_dot_product_attention as attend
mask = torch.full((6, 6), -torch.inf).triu(1)
fast = torch.compile(lambda x: attend(x, x.sin(), x, mask), backend="aot_eager")
fast(torch.randn(1, 2, 6, 8, requires_grad=True)).square().sum().backward()
"""


def test_each_miscompiled_function_gets_its_own_finding(strain):
    result = strain.json("run", PROGRAMS / "miscompiled.py", status=1)
    functions = {function["name"]: function for function in result["functions"]}
    kinds = ["value", "stride", "alias", "mutation", "memory", "gradient"]
    assert {name: function.get("kind") for name, function in functions.items()} == {
        **{kind: kind for kind in kinds},
        "lost_write": "mutation",
        "number": "value",
        "unchecked": "missing-error",
        "cut_off": "gradient",
        "twins": "alias",
        "order": "mutation",
        "third_call": "value",
        "Sequential": "value",
    }
    assert (result["kind"], result["function"]) == ("memory", "memory")
    assert (functions["third_call"]["call"], functions["third_call"]["calls"]) == (3, 4)
    assert functions["lost_write"]["detail"].startswith("after the call, x is wrong")
    assert functions["lost_write"]["first_wrong"]["operator"].startswith("add_")
    assert "result['count']" in functions["number"]["detail"]
    wrong = functions["Sequential"]
    assert (wrong["first_wrong"]["module"], wrong["notes"]["stage"]) == ("1", "slow_gelu")


def test_an_honest_program_agrees_and_does_what_it_does_alone(strain):
    out, err = strain.run("run", PROGRAMS / "honest.py", "--", "steps.log")
    assert out.startswith("agree") and "loss" not in out and err.count("loss") == 2
    assert (strain.folder / "steps.log").read_text() == "step\nstep\n"
    for line in ["step", "spectrum", "Decoder", "BatchNorm1d"]:
        assert f"agree         {line} (" in out
    assert " of 40 calls judged" in out and "40 of 40" not in out


def test_gradients_through_masked_attention_are_judged(strain):
    strain.write("model.py", MASKED_ATTENTION)
    result = strain.json("run", "model.py")
    assert result["judged"] == result["elements"] == 2 * 96


def test_the_programs_own_failure_is_no_finding_and_no_pass(strain):
    strain.write("tool/broken.py", EAGER + "fast(torch.ones(2))\nfast('text')\n")
    result = strain.json("run", "-m", "tool.broken", status=4)
    assert result["reason"].startswith("the program raised TypeError at line 2")
    assert result["functions"][0]["verdict"] == "agree"
    strain.write("idle.py", "print(1)")
    assert "called nothing" in strain.json("run", "idle.py", status=4)["reason"]


def test_a_compiler_that_cannot_start_a_process_is_no_finding(strain):
    backend = "def starved(graph, inputs):\n    raise OSError(14, 'Bad address')\n"
    strain.write("model.py", backend + EAGER.replace("'eager'", "starved") + "fast(torch.ones(2))")
    assert "Bad address" in strain.run("run", "model.py", status=3)[1]


def test_a_crash_in_compiled_code_is_a_finding_that_replay_can_expect(strain):
    strain.write(
        "corpus/crash.py",
        '# strain: expect("crash")\nimport ctypes, torch\n'
        "backend = lambda graph, examples: lambda x: ctypes.string_at(0)\n"
        "torch.compile(lambda x: x + 1, backend=backend)(torch.ones(2))\n",
    )
    strain.write("corpus/helper.py", "raise SystemExit(1)")
    (case,) = strain.json("replay", "corpus")["cases"]
    assert (case["result"], case["kind"]) == ("passed", "crash")


def test_a_failure_that_needs_the_programs_own_pass_is_narrowed_and_saved(strain):
    strain.write("model.py", CUSTOM_PASS)
    result = strain.json("reduce", "model.py", "-o", "call.graph", status=1)
    assert not result["reduced"]
    assert result["notes"]["settings"] == "post_grad_custom_post_pass"
    assert strain.json("run", "call.graph", "--target", "interp")["elements"] == 100
    imported = strain.json("import", "model.py", "-o", "model.graph", "--target", "interp")
    assert not imported["fails"] and "post_grad_custom_post_pass" in imported["dropped"][0]


def test_another_target_gets_each_function_as_a_graph(strain):
    more = "torch.compile(lambda x: x.t().sum(0))(torch.ones(3, 37))\n"
    strain.write("model.py", EAGER + "fast(torch.ones(37))\n" + more)
    result = strain.json("run", "model.py", "--target", "cpu")
    assert [function["verdict"] for function in result["functions"]] == ["agree", "agree"]

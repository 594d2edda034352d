"""A draft bug report that meets PyTorch's rules for reports from fuzzers. Strain never files it."""

import platform
import re

import torch

from ..language.graph import Test, walk
from ..protocol import Json

_MAX_OUTPUT = 4000
_BACK_ENDS = ("eager", "aot_eager", "inductor")
_FIRST_FAILING = {"dynamo": "eager", "aot_eager": "aot_eager"}
_SIMULATED = (
    "**This was simulated: the kernels for an H100 ran in Triton's interpreter. The script has not "
    "been run on a GPU. Do that before you file this.**"
)
_UNDER_SANITIZER = (
    "A stray access need not change a result. Set `PYTORCH_NO_CUDA_MEMORY_CACHING=1`, and run it "
    "under `compute-sanitizer`, with `--tool initcheck` for unwritten memory."
)
_RANKING = re.compile(r"sort|topk|argm(ax|in)|kthvalue|median|mode|^(cum)?(max|min)$|with_indices")


def draft_report(
    test: Test, target: str, finding: Json, facts: dict[str, str], script: Json
) -> str:
    """`script` has its `text`; and unless it is for a simulated device, `fails` and `output`."""
    notes = finding.get("notes", {})
    versions = {"PyTorch": torch.__version__, **facts}
    versions["system"] = f"{platform.system()} {platform.machine()}"
    sections = [
        f"# [{target}] {_plain(finding.get('title', finding['kind']))}",
        "Draft from the fuzzer Strain. Read it, and search for duplicates, before you file it.",
        "## Describe the bug",
        _fenced(finding["detail"]) if finding.get("detail") else "",
        _fenced(script["text"], "python"),
        *_outcome_of(script, finding["kind"]),
        "## Checks",
        "\n".join(f"- {line}" for line in _checks(test, target, finding, script)),
        _fenced(notes["line"]) if "line" in notes else "",
        "## Versions",
        "\n".join(f"- {name}: {_plain(value)}" for name, value in versions.items()),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _outcome_of(script: Json, kind: str) -> list[str]:
    if "fails" not in script:
        return [_SIMULATED, _UNDER_SANITIZER if kind == "memory" else ""]
    return [
        "In a fresh process the script fails:"
        if script["fails"]
        else "**The script did not fail by itself, so this report is not ready to file.**",
        _fenced(_tail(script["output"])) if script["output"].strip() else "",
    ]


def _checks(test: Test, target: str, finding: Json, script: Json) -> list[str]:
    notes = finding.get("notes", {})
    lines = ["The script passes when eager stands in for the compiler."]
    if "stage" not in notes:
        lines.append("The first failing stage has not been determined.")
    elif target not in _BACK_ENDS:
        lines.append(f"First failing stage: {_plain(notes['stage'])}.")
    else:
        first = _FIRST_FAILING.get(notes["stage"], "inductor")
        lines.append(
            f"First failing back end of {', '.join(_BACK_ENDS)}: **{first}** "
            f"(stage: {_plain(notes['stage'])})."
        )
    if notes.get("stage", "").startswith("inductor") and "code" in notes:
        verb = "also fails" if notes["code"] == "scalar" else "does not fail"
        lines.append(f"It {verb} with scalar code (`cpp.simdlen=1`).")
    if finding["kind"] in ("value", "mutation", "gradient"):
        lines.append("The comparison is `torch.testing.assert_close` with its default tolerances.")
        lines.append(
            "Floats are also compared with a float64 run, and pass if eager is as far from it."
            if "assert_accurate(" in script["text"]
            else "There is no float64 baseline: the inputs cannot be widened, or it hides the bug."
        )
        if any(_RANKING.search(statement.op) for statement in walk(test.graph.statements)):
            lines.append(
                "Strain leaves tied indices unjudged, so the finding does not rest on them."
            )
    if "line" in notes:
        checker = "AddressSanitizer" if "fails" in script else "The simulation"
        lines.append(f"{checker} names this line:")
    return lines


def _tail(output: str) -> str:
    return output if len(output) <= _MAX_OUTPUT else f"{output[:_MAX_OUTPUT]}\n[...]"


def _plain(text: object) -> str:
    """One line in which Markdown and HTML find nothing to interpret."""
    return re.sub(r"[\\`*_\[\]<>&#|~@!]", r"\\\g<0>", " ".join(str(text).split()))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip()}\n{fence}"

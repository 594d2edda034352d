"""A reproducer's function, in everyday PyTorch or in ATen's operators."""

import ast
import re
from dataclasses import dataclass

from ..language.everyday import equivalent_forms
from ..language.expressions import literal
from ..language.graph import Statement, Test
from ..language.spellings import chosen_spelling
from ..language.writer import Spelling, Template, Writer

_DRAWS = re.compile(r"rand(n|int|perm)?(_like)?|(bernoulli|uniform|normal|exponential)_?")


@dataclass
class FunctionText:
    definitions: list[str]
    body: list[str]
    """Its `return` included."""


def function_text(
    test: Test, device: str, everyday: bool, has_caller: bool = True, replays_draws: bool = False
) -> FunctionText:
    """With `replays_draws`, its random operators give what the outputs in `_drawn` show."""
    spelling = chosen_spelling(test, device) if has_caller else Spelling()
    if everyday and not spelling.expressions:
        forms = equivalent_forms(test, device, first_only=True)
        spelling = Spelling({one: found[0] for one, found in forms.items() if found}, chains=True)
    for statement in test.graph.statements if replays_draws else ():
        if replay := _replay(statement, test.graph.outputs):
            spelling.expressions[statement] = replay
            spelling.whole.pop(statement, None)
    writer = Writer(test.graph, device, spelling, has_caller)
    lines = writer.body(lambda names: f"return {', '.join(names)}" if names else "")
    return FunctionText(writer.definitions, _tidied(lines or ["pass"]))


def _replay(statement: Statement, outputs: list[str]) -> Template | None:
    if not statement.results or statement.results[0] not in outputs:
        return None
    drawn = f"_drawn[{outputs.index(statement.results[0])}].detach()"
    if _DRAWS.fullmatch(statement.op):
        if not statement.op.endswith("_"):
            return lambda spell: f"{drawn}.clone()"
        return lambda spell: f"{literal(statement.arguments[0], spell)}.copy_({drawn})"
    if statement.op not in ("dropout", "native_dropout") or statement.arguments[2:] == [False]:
        return None
    x, share = statement.arguments[:2]
    mask = f", {drawn} != 0" if statement.op == "native_dropout" else ""
    return lambda spell: (
        f"{literal(x, spell)} * ({drawn} != 0) / (1 - {literal(share, spell)}){mask}"
    )


def _tidied(lines: list[str]) -> list[str]:
    """Printing the syntax tree keeps only the brackets that matter."""
    printed = ast.unparse(ast.parse("\n".join(lines))).split("\n")
    return [
        re.sub(r"^( *)\((\w+(?:, \w+)+)\) =", r"\1\2 =", _bare_return(line)) for line in printed
    ]


def _bare_return(line: str) -> str:
    match = re.fullmatch(r"( *)return \((.*[^,])\)", line)
    statement = ast.parse(line.strip()).body[0] if match else None
    if match and isinstance(statement, ast.Return) and isinstance(statement.value, ast.Tuple):
        return f"{match[1]}return {match[2]}"
    return line

"""`options(spelling=N)`: a seed chooses among the ways in which Python can say each statement.

The choice depends on the seed and the operator alone, so it holds while a reducer removes others.
"""

import random
from collections.abc import Callable

from .blocks import Lines, indented
from .everyday import equivalent_forms
from .expressions import Spell, assignment, literal, plain_expression
from .graph import Statement, Test, walk
from .writer import Spelling, Template

_AUGMENTED = {"add_": "+=", "sub_": "-=", "mul_": "*=", "div_": "/=", "pow_": "**="}
_AROUND_RESULTS = (
    "(lambda: {})()",
    "(lambda _f: _f())(lambda: {})",
    "[{}][-1]",
    "dict(y={})['y']",
    "[{} for _i in range(1)][0]",
    "next({} for _i in range(2))",
)
_AROUND_OPERANDS = ("[None, {}][1]", "{{'x': {}}}.get('x')", "[*({},)].pop()")


def chosen_spelling(test: Test, device: str) -> Spelling:
    spelling = Spelling()
    if "spelling" not in test.graph.options:
        return spelling
    forms = equivalent_forms(test, device)
    for statement in walk(test.graph.statements):
        if statement.blocks or statement.op in ("graph_break", "kept"):
            continue
        choices = random.Random(f"{test.graph.options['spelling']} {statement.op}")
        template = _expression(statement, forms.get(statement, []), device, choices)
        spelling.expressions[statement] = template
        is_outermost = statement in test.graph.statements
        if is_outermost and (write := _as_assignment(statement)) and choices.random() < 0.6:
            spelling.whole[statement] = write
        elif choices.random() < 0.1:
            spelling.whole[statement] = _in_a_loop(statement, template, device)
    return spelling


def _expression(
    statement: Statement, forms: list[Template], device: str, choices: random.Random
) -> Template:
    place = choices.random()
    form = forms[int(place * len(forms))] if forms else None
    around_result = choices.choice(_AROUND_RESULTS) if choices.random() < 0.35 else "{}"
    around_operand = choices.choice(_AROUND_OPERANDS) if choices.random() < 0.15 else "{}"

    def template(spell: Spell) -> str:
        def operand(name: str) -> str:
            return around_operand.format(spell(name))

        text = form(operand) if form else plain_expression(statement, device, operand)
        return around_result.format(text)

    return template


def _in_a_loop(statement: Statement, template: Template, device: str) -> Callable[[Spell], Lines]:
    return lambda spell: indented(
        "for _i in range(1):", [assignment(statement, template(spell), device)]
    )


def _as_assignment(statement: Statement) -> Callable[[Spell], Lines] | None:
    """`x += y`, `x[...] = y` and `x[i] = y`."""
    if any(statement.keywords.values()) or len(statement.arguments) < 2:
        return None
    target, *rest = statement.arguments

    def lines(spell: Spell) -> Lines:
        subscript = "..."
        if statement.op == "index_put_":
            subscript = "".join(
                ":, " if one is None else f"{literal(one, spell)}, " for one in rest[0]
            )
        sign = f" {_AUGMENTED[statement.op]}" if statement.op in _AUGMENTED else f"[{subscript}] ="
        name = statement.results[0] if statement.results else "_"
        return [f"{name} = {literal(target, spell)}", f"{name}{sign} {literal(rest[-1], spell)}"]

    counts = {**dict.fromkeys([*_AUGMENTED, "copy_", "fill_"], 1), "index_put_": 2}
    return lines if counts.get(statement.op) == len(rest) else None

"""New problems from a solved one: its answer becomes a given value, and one of its given values the question."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from mmreason.data.examples import Example, Inputs
from mmreason.errors import InputError
from mmreason.tasks.geometry.executor import solve
from mmreason.tasks.geometry.mentions import Mentions
from mmreason.tasks.geometry.program import Step, parse_program, rename
from mmreason.tasks.geometry.reader import statement_of
from mmreason.tasks.geometry.statement import letters_of
from mmreason.tasks.geometry.verifier import objection

_MEASURE = r"[A-Z]{2}|m \\angle (?:[A-Z]{3}|[A-Z]|[0-9]+)|m \\widehat [A-Z]{2,3}"
_ASKED = re.compile(rf"\b[Ff]ind ({_MEASURE})\.?$")
_GIVEN = re.compile(rf"({_MEASURE}) = ([0-9]+(?:\.[0-9]+)?)")


def reask(examples: Sequence[Example], held_out: Sequence[Inputs]) -> tuple[list[Example], int]:
    """The new problems, and how many more were dropped for being a held-out one, whatever its values and question."""
    taken = set(map(outline, held_out))
    made = []
    for example in examples:
        with suppress(InputError):  # reported when the example itself is encoded
            made += _reasked(example) if example.gold and not example.fault else []
    kept = [example for example in made if outline(example.inputs) not in taken]
    return kept, len(made) - len(kept)


def outline(inputs: Inputs) -> frozenset[str]:
    return frozenset(re.sub(r"=\s*\S*[0-9]\S*$", "=", " ".join(clause.split())) for clause in inputs["clauses"])


def _reasked(example: Example) -> Iterator[Example]:
    gold, text, clauses = example.gold or {}, example.inputs["text"], example.inputs["clauses"]
    statement, steps = statement_of(example.inputs), parse_program(gold["program"])
    if not steps or steps[-1].operator != "Get":
        return
    numbers, (goal,) = statement.numbers, steps[-1].operands
    answer = f"{solve(gold['program'], numbers).answer:g}"
    asked = _ASKED.search(text)
    holders = [i for i, clause in enumerate(clauses) if clause.endswith(f" = {goal}")]
    for index, clause in enumerate(clauses):
        if not (given := _GIVEN.fullmatch(clause)):
            continue
        changed, question = list(clauses), text
        if asked and goal.startswith("V"):
            changed[index], question = f"{asked[1]} = {answer}", text[: asked.start(1)] + given[1] + "."
        elif len(holders) == 1 and statement.arguments == [goal] and sum(goal in letters_of(n) for n in numbers) == 1:
            changed[index], changed[holders[0]] = f"{given[1]} = {goal}", clauses[holders[0]][:-1] + answer
        else:
            return
        inputs = {"text": question, "clauses": changed, "diagram": None}
        if program := _program(inputs, numbers, steps, float(given[2])):
            solved = {**gold, "program": program, "answer": float(given[2]), "choices": []}
            yield replace(example, id=f"{example.id}, asked for clause {index}", inputs=inputs, gold=solved)


def _program(inputs: Inputs, old_numbers: list[str], steps: list[Step], wanted: float) -> str | None:
    """The same equations, in an order that solves one at a time, if they give the wanted answer."""
    statement, (goal,) = statement_of(inputs), steps[-1].operands
    numbers = statement.numbers
    moved = [f"N{i}" for i, pair in enumerate(zip(numbers, old_numbers, strict=False)) if len(set(pair)) > 1]
    if not moved or len(numbers) != len(old_numbers):
        return None
    names = {goal: moved[0], moved[0]: goal} if goal.startswith("V") else {goal: f"N{old_numbers.index(goal)}"}
    waiting = [Step(step.operator, tuple(names.get(name, name) for name in step.operands)) for step in steps[:-1]]
    known, tokens = {f"N{i}" for i, value in enumerate(numbers) if not letters_of(value)}, []

    def unknowns(step: Step) -> set[str]:
        return {name for name in step.operands if name[0] != "C"} - known

    while waiting:
        step = next((step for step in waiting if len(unknowns(step)) == 1), None)
        if step is None or step.operator == "Get":
            return None
        waiting.remove(step)
        known |= unknowns(step)
        tokens += [step.operator, *step.operands]
    intermediates = dict.fromkeys(token for token in tokens if re.fullmatch("V[0-9]", token))
    program = rename(" ".join([*tokens, "Get", goal]), {name: f"V{i}" for i, name in enumerate(intermediates)})
    try:
        solution = solve(program, numbers)
    except InputError:
        return None
    is_right = abs(solution.answer - wanted) <= 0.002 * wanted and not objection(solution, Mentions(statement).items)
    return program if is_right else None

"""A solution in words: each step by its theorem's name, with the values filled in."""

import re
from dataclasses import dataclass, field
from html import escape
from typing import Any

from mmreason.data.examples import Inputs
from mmreason.engine.task import Prediction
from mmreason.errors import InputError
from mmreason.tasks.geometry.candidates import Candidate
from mmreason.tasks.geometry.executor import Solution

_SPARE_LETTERS = "uvwpqrstkhabcdefgijmnxyz"
_SIMPLE = r"\(([0-9.]+|[a-z])\)"


@dataclass(repr=False)
class GeometryPrediction(Prediction):
    inputs: Inputs = field(default_factory=dict)
    numbers: list[str] = field(default_factory=list)
    beam: list[Candidate] = field(default_factory=list)  # in the order that the search found
    ranked: list[Candidate] = field(default_factory=list)
    chosen: Candidate | None = None

    @property
    def program(self) -> str | None:
        return self.chosen.program if self.chosen else None

    @property
    def steps(self) -> list[str]:
        return describe(self.chosen.solution, self.numbers) if self.chosen and self.chosen.solution else []

    @property
    def verdict(self) -> str:
        if self.answer is not None:
            doubt = self.beam[0].rejection and f". The likeliest program was set aside: {self.beam[0].rejection}."
            return f"Answer: {_number(self.answer)} (confidence {self.confidence:.2f}){doubt}"
        if refused := [candidate.rejection for candidate in self.beam if candidate.solution]:
            return f"No answer: every program that ran was rejected, the likeliest for {refused[0]}."
        return "No answer: no program that the model proposed runs."

    def evidence(self) -> dict[str, Any]:
        reason = {"reason": self.verdict} if self.answer is None else {}
        return {"program": self.program, "numbers": self.numbers, "steps": self.steps, **reason}

    def __str__(self) -> str:
        steps = [f"  {i}. {step}" for i, step in enumerate(self.steps, start=1)]
        return "\n".join([f"{self.id}: {self.inputs['text']}", *steps, f"  {self.verdict}"])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        steps = "".join(f"<li>{escape(step)}</li>" for step in self.steps)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.id)}</b>: {escape(self.inputs["text"])}</p>'
            f"{self._diagram_html()}<p><small>{escape('; '.join(self.inputs['clauses']))}</small></p>"
            f"<ol>{steps}</ol><p><b>{escape(self.verdict)}</b></p></div>"
        )

    def _diagram_html(self) -> str:
        from mmreason.data.images import data_url

        try:
            return (
                ""
                if self.inputs["diagram"] is None
                else f'<img alt="diagram" src="{data_url(self.inputs["diagram"])}">'
            )
        except InputError as error:
            return f"<p>{escape(str(error))}</p>"


def describe(solution: Solution, numbers: list[str]) -> list[str]:
    taken = {letter for value in solution.system.numbers for letter in value.letters}
    operands = [operand for step in solution.steps for operand in step.operands]
    spare = (letter for letter in _SPARE_LETTERS if letter not in taken and letter not in operands)
    letters = {name: next(spare, name.lower()) for name in dict.fromkeys(operands) if name[0] == "V"}
    known: dict[str, str] = {}

    def show(operand: str) -> str:
        if operand[0] == "C":
            return operand[1:]
        if operand[0] != "N":
            return known.get(operand, letters.get(operand, operand))
        value = solution.system.numbers[int(operand[1:])]
        settled = solution.system.value(operand) if value.letters and all(x in known for x in value.letters) else None
        return readable(numbers[int(operand[1:])]) if settled is None else _number(settled)

    lines = []
    for step, solved in zip(solution.steps, solution.solved, strict=True):
        shown = [show(operand) for operand in step.operands]
        if step.operator == "Get":
            asked = readable(numbers[int(step.operands[0][1:])]) if step.operands[0][0] == "N" else shown[0]
            if asked != shown[0] and len(asked) > 1:
                lines.append(f"Substitution: {asked} = {shown[0]}")
            continue
        bare = step.operator == "Equal"
        equation = step.form.template.format(
            *(s if bare or re.fullmatch(r"[0-9.]+|[a-z]", s) else f"({s})" for s in shown)
        )
        found = {name: _number(solution.system.value(name) or 0.0) for name in solved}
        results = ", ".join(f"{letters.get(name, name)} = {value}" for name, value in found.items())
        lines.append(
            f"{step.form.theorem}: {equation}" + (f", so {results}" if results and results != equation else "")
        )
        known |= found
    return lines


def readable(latex: str) -> str:
    r"""`3\frac{3}{4}` as `3 3/4`, and `6\sqrt{2}` as `6√2`."""
    text = latex.replace(r"\pi", "π").replace("^{2}", "²").replace("^{3}", "³").replace("*", "×")
    text = re.sub(r"(?<=[0-9])\\frac\{([0-9]+)\}\{([0-9]+)\}", r" \1/\2", text)
    for _ in range(text.count("{")):
        text = re.sub(r"\\sqrt\{([^{}]*)\}", r"√(\1)", text)
        text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}(?=[a-zπ√(\\])", r"((\1)/(\2))", text)
        text = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)", text)
    return re.sub(rf"(?<![0-9a-z)]){_SIMPLE}(?![0-9a-z])", r"\1", text)


def _number(value: float) -> str:
    return f"{round(value, 3) + 0.0:.3f}".rstrip("0").rstrip(".")

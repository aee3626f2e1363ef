"""The syntax of solution programs: steps, canonical operand order and renaming."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from mmreason.errors import InputError
from mmreason.tasks.geometry.operators import OPERATORS, Form

INTERMEDIATES = tuple(f"V{i}" for i in range(7))
CONSTANTS = ("C0.5", "C2", "C3", "C4", "C5", "C6", "C8", "C60", "C90", "C180", "C360")
MAX_PROGRAM_TOKENS = 200

_OPERAND = re.compile(r"[a-z]|[NV](?:0|[1-9][0-9]{0,2})|C[0-9]{1,9}(?:\.[0-9]+)?")


class ProgramError(InputError):
    """A program that is malformed or gives no number."""


class Step(NamedTuple):
    operator: str
    operands: tuple[str, ...]

    @property
    def form(self) -> Form:
        return OPERATORS[self.operator][len(self.operands)]


def parse_program(program: str) -> list[Step]:
    tokens = program.split()
    if len(tokens) > MAX_PROGRAM_TOKENS:
        raise ProgramError(f"the program has more than {MAX_PROGRAM_TOKENS} tokens")
    groups: list[list[str]] = []
    for token in tokens:
        if token in OPERATORS:
            groups.append([token])
        elif not _OPERAND.fullmatch(token):
            raise ProgramError(f"'{token}' is neither an operator nor an operand")
        elif not groups:
            raise ProgramError(f"the program starts with '{token}', not with an operator")
        else:
            groups[-1].append(token)
    for operator, *operands in groups:
        if len(operands) not in OPERATORS[operator]:
            raise ProgramError(f"{operator} cannot take {len(operands)} operands")
    return [Step(operator, tuple(operands)) for operator, *operands in groups]


def canonical(program: str) -> str:
    """The program with interchangeable operands in the benchmark's order."""
    tokens = []
    for step in parse_program(program):
        operands, form = list(step.operands), step.form
        ordered = sorted((operands[i] for i in form.unordered), key=_rank)
        for position, operand in zip(form.unordered, ordered, strict=True):
            operands[position] = operand
        if form.swaps_pairs and _rank(operands[0]) > _rank(operands[2]):
            operands = operands[2:] + operands[:2]
        tokens += [step.operator, *operands]
    return " ".join(tokens)


def rename(program: str, names: Mapping[str, str]) -> str:
    return " ".join(names.get(token, token) for token in program.split())


def _rank(operand: str) -> tuple[int, float]:
    return (0, 0.0) if operand.islower() else ("VNC".index(operand[0]) + 1, float(operand[1:]))

"""Runs and verifies the programs of a beam."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mmreason.errors import InputError
from mmreason.tasks.geometry.executor import Solution, solve
from mmreason.tasks.geometry.mentions import Mentions
from mmreason.tasks.geometry.statement import Statement
from mmreason.tasks.geometry.verifier import objection


@dataclass(frozen=True)
class Candidate:
    program: str
    probability: float
    solution: Solution | None
    rejection: str = ""  # why it did not run, or why the verifier refused it

    @property
    def answer(self) -> float | None:
        return None if self.solution is None or self.rejection else self.solution.answer


def run_beam(statement: Statement, programs: Sequence[str], scores: Sequence[float], verify: bool) -> list[Candidate]:
    mentions, numbers = Mentions(statement).items, statement.numbers
    candidates = []
    for program, score in zip(programs, scores, strict=True):
        try:
            solution = solve(program, numbers)
        except InputError as error:
            candidates.append(Candidate(program, math.exp(score), None, str(error)))
        else:
            reason = objection(solution, mentions) if verify else None
            candidates.append(Candidate(program, math.exp(score), solution, reason or ""))
    return candidates


def confidence(beam: Sequence[Candidate], answer: float) -> float:
    """The share of the beam's probability that leads to this answer."""
    total = sum(candidate.probability for candidate in beam)
    return sum(candidate.probability for candidate in beam if candidate.answer == answer) / total if total else 0.0

"""From a beam of programs to a ranked list of answers."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mmreason.errors import InputError
from mmreason.tasks.geometry.config import GeometrySearch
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


def support(candidates: Sequence[Candidate]) -> dict[float | None, float]:
    """Each answer's probability, summed over the programs that give it."""
    totals: dict[float | None, float] = defaultdict(float)
    for candidate in candidates:
        totals[candidate.answer] += candidate.probability
    return totals


def rank(beam: Sequence[Candidate], config: GeometrySearch) -> list[Candidate]:
    """Without verifying or voting this is the beam itself, in which a failed program keeps its place."""
    if not (config.verify or config.vote):
        return list(beam)
    kept = [candidate for candidate in beam if candidate.answer is not None]
    if not config.vote:
        return kept
    totals = support(kept)
    best_for = {candidate.answer: candidate for candidate in reversed(kept)}
    return sorted(kept, key=lambda candidate: (best_for[candidate.answer] is not candidate, -totals[candidate.answer]))

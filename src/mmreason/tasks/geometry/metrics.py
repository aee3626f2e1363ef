"""PGPS9K's protocols: Completion, Choice, Top-3 and program accuracy."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from random import Random
from typing import Any, NamedTuple

from mmreason.data.examples import Example
from mmreason.engine.report import rates, rates_with_intervals
from mmreason.engine.task import Published
from mmreason.errors import InputError
from mmreason.tasks.geometry.executor import execute
from mmreason.tasks.geometry.program import canonical, rename
from mmreason.tasks.geometry.reader import statement_of

METRICS = ("completion", "choice", "top3", "program")
ANSWER_TOLERANCE, OPTION_TOLERANCE = 0.005, 0.05
CANDIDATES = 10
TEST_SIZES = {"PGPS9K": 1000, "Geometry3K": 589}

_GOLD_CLAUSES = "gold clauses, diagrams"
# Completion, Choice and Top-3, on PGPS9K and on Geometry3K.
_PUBLISHED = [
    ("PGPSNet", _GOLD_CLAUSES, (62.7, 70.4, 79.5), (65.0, 77.9, 80.7)),
    ("LANS", "gold clauses and point positions, diagrams", (66.7, 74.0), (72.1, 82.3)),
    ("GOLD", "gold diagram description", (65.8,), (69.1,)),
    ("Inter-GPS", "gold diagram parse", (59.8, 68.0), (64.2, 71.7)),
    ("Geoformer", "diagrams", (35.6, 47.3, 62.3), (36.8, 59.3, 62.5)),
    ("NGS", "diagrams", (34.1, 46.1, 60.9), (35.3, 58.8, 62.0)),
]


class _Attempt(NamedTuple):
    value: float | None
    is_gold: bool
    right: bool
    tokens: int


def published_rows(benchmark: str) -> list[Published]:
    column = list(TEST_SIZES).index(benchmark)
    return [Published(name, given, dict(zip(METRICS, rows[column], strict=False))) for name, given, *rows in _PUBLISHED]


def score_programs(examples: Sequence[Example], submissions: Mapping[str, Any]) -> dict[str, Any]:
    outcomes, plain, by_type = [], [], defaultdict(list)
    for example in examples:
        ranked, beam = _program_lists(example.id, submissions.get(example.id))
        outcome, plain_outcome = judge(example, ranked), judge(example, beam)
        outcomes.append(outcome)
        plain.append(plain_outcome)
        by_type[example.gold["type"] if example.gold else "Unreadable"].append(outcome)
    scores = rates_with_intervals(outcomes)
    if any(isinstance(entry, dict) and "beam" in entry for entry in submissions.values()):
        scores["variants"] = {"Plain beam search": rates_with_intervals(plain)}
    return scores | {"groups": {name: rates(by_type[name]) for name in sorted(by_type)}}


def judge(example: Example, programs: Sequence[str] | None) -> dict[str, bool]:
    """One problem's outcomes for its candidates, best first. None, a missing prediction, doesn't even guess."""
    gold = example.gold
    try:
        statement = statement_of(example.inputs) if gold else None
    except InputError:
        statement = None
    if gold is None or statement is None or programs is None:
        return dict.fromkeys(METRICS, False)
    numbers, names = statement.numbers, statement.without_repeated_values()[1]

    @cache
    def normal(program: str) -> str | None:
        try:
            return canonical(rename(program, names))
        except InputError:
            return None

    def attempt(program: str) -> _Attempt:
        try:
            value = execute(program, numbers)
        except InputError:
            return _Attempt(None, False, False, 0)
        is_gold = normal(program) == normal(gold["program"])
        return _Attempt(value, is_gold, is_gold or abs(value - gold["answer"]) < ANSWER_TOLERANCE, len(program.split()))

    attempts = [attempt(program) for program in programs[:CANDIDATES]]
    ran = [a for a in attempts if a.value is not None]
    options = gold["choices"]
    picks = [a for a in ran if a.is_gold or any(abs(a.value - option) < OPTION_TOLERANCE for option in options)]
    # The guess is seeded by the problem, so that a score repeats.
    lucky = bool(options) and abs(Random(example.id).choice(options) - gold["answer"]) < OPTION_TOLERANCE
    return {
        "completion": bool(ran) and ran[0].right,
        "choice": picks[0].right if picks else lucky,
        "top3": any(a.right for a in attempts[:3]),
        "program": bool(ran) and ran[0].right and ran[0].tokens == len(gold["program"].split()),
    }


def _program_lists(name: str, entry: Any) -> tuple[Any, Any]:
    """The ranked programs, and the plain beam."""
    if entry is None:
        return None, None
    lists = (
        (entry.get("programs"), entry.get("beam", entry.get("programs"))) if isinstance(entry, dict) else (entry, entry)
    )
    ranked, beam = ([programs] if isinstance(programs, str) else programs for programs in lists)
    if not all(isinstance(programs, list) and all(isinstance(p, str) for p in programs) for programs in (ranked, beam)):
        raise InputError(f"{name}: a prediction must be a program, a list of programs, or an object with 'programs'")
    return ranked, beam

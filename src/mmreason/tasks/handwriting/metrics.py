"""Expression rates and the word error rate, by edit distance between LaTeX tokens."""

from collections.abc import Mapping, Sequence
from typing import Any

from rapidfuzz.distance import Levenshtein

from mmreason.data.examples import Example
from mmreason.engine.report import rates_with_intervals
from mmreason.engine.task import Published
from mmreason.tasks.handwriting.grammar import levels

METRICS = ("exprate", "le1", "le2", "le3", "structure", "wer")
TEST_SIZES = {"2014": 986, "2016": 1147, "2019": 1199}

_PUBLISHED = [
    ("Stroke posterior attention", "ink", {"2014": 54.26, "2016": 51.75}),
    ("TAP, one model", "ink", {"2014": 50.41}),
    ("BTTR", "images", {"2014": 53.96, "2016": 52.31, "2019": 52.96}),
    ("CoMER", "images", {"2014": 59.33, "2016": 59.81, "2019": 62.97}),
    ("PosFormer", "images", {"2014": 62.68, "2016": 61.03, "2019": 64.97}),
    ("Mask-CoMER", "images", {"2014": 64.56, "2016": 63.03, "2019": 65.22}),
]


def published_rows(split: str) -> list[Published]:
    return [Published(name, given, {"exprate": rates[split]}) for name, given, rates in _PUBLISHED if split in rates]


def score_latex(examples: Sequence[Example], submissions: Mapping[str, str]) -> dict[str, Any]:
    """An example without a prediction, or without a truth, passes no measure."""
    outcomes, errors, total = [], 0, 0
    for example in examples:
        gold = example.gold["tokens"] if example.gold else []
        tokens = [token for token in submissions.get(example.id, "").split() if token != r"\limits"]
        distance = Levenshtein.distance(gold, tokens)
        scored = bool(gold and tokens)
        outcome = {name: scored and distance <= allowed for allowed, name in enumerate(METRICS[:4])}
        outcomes.append(outcome | {"structure": scored and _skeleton(gold) == _skeleton(tokens)})
        errors, total = errors + distance * bool(gold), total + len(gold)
    return rates_with_intervals(outcomes) | {"wer": round(100 * errors / max(total, 1), 4)}


def _skeleton(tokens: Sequence[str]) -> list[str]:
    """The layout alone: every plain symbol becomes the same."""
    kept = (r"\frac", r"\sqrt")
    return [t if level is None or t in kept else "·" for t, level in zip(tokens, levels(tokens), strict=True)]

"""DROP's official exact match and F1, quirks included."""

import re
import string
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mmreason.data.examples import Example
from mmreason.engine.report import means_with_intervals, rates
from mmreason.engine.task import Published
from mmreason.errors import InputError

METRICS = ("f1", "em")
OFFICIAL_SIZES = {"train": 77409, "dev": 9536}
PUBLISHED_DEV = [
    Published("NAQANet", "all of train, GloVe", {"em": 46.20, "f1": 49.24}),
    Published("NumNet", "all of train, GloVe", {"em": 64.92, "f1": 68.31}),
    Published("MTMSN", "all of train, BERT-large", {"em": 76.68, "f1": 80.54}),
]
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def normalize(span: str) -> str:
    return " ".join(filter(None, map(_normalize_piece, re.split("[ -]", span))))


def compare(predicted: Sequence[str], gold: Sequence[str]) -> tuple[float, float]:
    """Exact match and F1 of two lists of spans."""
    predicted, gold = [normalize(span) for span in predicted], [normalize(span) for span in gold]
    exact = set(predicted) == set(gold) and len(predicted) == len(gold)
    pairs = np.array([[_overlap(set(span.split()), set(wanted.split())) for span in predicted] for wanted in gold])
    matched = np.zeros(max(len(predicted), len(gold)))
    if min(pairs.shape) > 1:
        from scipy.optimize import linear_sum_assignment

        rows, columns = linear_sum_assignment(-pairs)
        matched[rows] = pairs[rows, columns]
    elif pairs.size:
        matched[0] = pairs.max()
    return float(exact), float(matched.mean().round(2))  # NumPy's rounding, which differs from Python's


def score_question(prediction: Any, answers: Sequence[Mapping[str, Any]]) -> tuple[float, float, str]:
    """The best of each metric over the annotators, and the type of the last answer that reaches both."""
    exact, f1, kind = 0.0, 0.0, answers[0]["type"] if answers else "no answer"
    if prediction is not None:
        spans = [prediction] if isinstance(prediction, str) else prediction
        for answer in answers:
            scores = compare(spans, answer["strings"])
            exact, f1 = max(exact, scores[0]), max(f1, scores[1])
            kind = answer["type"] if scores == (exact, f1) else kind
    return exact, f1, kind


def score_answers(examples: Sequence[Example], submissions: Mapping[str, Any]) -> dict[str, Any]:
    outcomes, by_type = [], dict[str, list[dict[str, float]]]()
    for example in examples:
        prediction = _checked(example.id, submissions.get(example.id))
        exact, f1, kind = score_question(prediction, example.gold["answers"] if example.gold else [])
        outcomes.append({"f1": f1, "em": exact})
        by_type.setdefault(kind, []).append(outcomes[-1])
    passages = [example.inputs.get("passage", example.id) for example in examples]
    return means_with_intervals(outcomes, passages) | {"groups": {k: rates(by_type[k]) for k in sorted(by_type)}}


def _checked(name: str, prediction: Any) -> list[str] | None:
    if prediction is None:
        return None
    spans = prediction if isinstance(prediction, list) else [prediction]
    if not all(type(span) in (str, int, float) for span in spans):
        raise InputError(f"the prediction for {name} must be a string or a list of strings")
    return [str(span) for span in spans]


@lru_cache(2**16)
def _normalize_piece(piece: str) -> str:
    piece = piece.lower()
    if not _is_number(piece):
        piece = piece.translate(_NO_PUNCTUATION)
    if _is_number(piece):
        piece = str(float(piece))
    return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", piece).split())


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _overlap(predicted: set[str], gold: set[str]) -> float:
    numbers = set(filter(_is_number, gold))
    if numbers and numbers.isdisjoint(predicted):
        return 0.0
    shared = len(predicted & gold)
    precision, recall = shared / len(predicted) if predicted else 1.0, shared / len(gold) if gold else 1.0
    return 2 * precision * recall / (precision + recall) if precision or recall else 0.0

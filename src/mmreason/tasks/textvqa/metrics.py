"""The official VQA accuracy, as EvalAI computes it for TextVQA, quirks included."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import cycle, islice
from typing import Any

from mmreason.data.examples import Example
from mmreason.engine.report import means_with_intervals, rates
from mmreason.engine.task import Published

METRICS = ("accuracy",)
OFFICIAL_SIZES = {"train": 34602, "val": 5000, "test": 5734}
PUBLISHED_VAL = [
    Published("LoRRA", "pictures, Rosetta-ml", {"accuracy": 26.56}),
    Published("M4C", "pictures, boxes, Rosetta-en", {"accuracy": 39.40}),
]
ANNOTATORS = 10
_MARKS = ';/[]"{}()=+\\_-><@`,?!'
_NUMBERS = {"none": "0"} | {
    w: str(i) for i, w in enumerate("zero one two three four five six seven eight nine ten".split())
}
_SUFFIXES = {
    "n't": "ai are ca could did does do had has have is might must need ought sha should was were wo would",
    "n't've": "could had might should would",
    "'ve": "could might must not should they we what where who would you",
    "'d": "he how it someone something there they where who you",
    "'d've": "he it she somebody someone something there they we who y'all you",
    "'ll": "how it somebody someone something they what who why y'all you",
    "'re": "there they what why you",
    "'s": "he how somebody someone that there what when where who why",
}
_CONTRACTED = [
    *(stem + suffix for suffix, stems in _SUFFIXES.items() for stem in stems.split()),
    *("ma'am", "o'clock", "'twas", "y'all", "'ow's'at"),
]
# A contraction that lacks one apostrophe gets it back. The official table has one entry the wrong way round.
CONTRACTIONS = {
    word[:at] + word[at + 1 :]: word for word in _CONTRACTED for at, mark in enumerate(word) if mark == "'"
} | {"somebody'd": "somebodyd"}


def simplify(answer: str) -> str:
    """The metric's first step, which is all that LoRRA does to its targets."""
    return answer.lower().replace(",", "").replace("?", "").replace("'s", " 's").strip()


@lru_cache(2**17)
def normalize(answer: str) -> str:
    text = simplify(answer).replace("\n", " ").replace("\t", " ").strip()
    spaced = {ord(mark): "" if f"{mark} " in text or f" {mark}" in text else " " for mark in _MARKS if mark in text}
    text = re.sub(r"\.(?!\d)", "", text.translate(spaced), count=32)
    words = (_NUMBERS.get(word, word) for word in text.split())
    return " ".join(CONTRACTIONS.get(word, word) for word in words if word not in ("a", "an", "the"))


def soft_scores(answers: Sequence[str]) -> dict[str, float]:
    """What each of these answers would score. Fewer than ten are repeated up to ten."""
    counts = Counter(islice(cycle(answers), max(ANNOTATORS, len(answers))))
    total = counts.total()
    # Each annotator is left out in turn, and three of the others make a full score.
    return {
        answer: (count * min(1, (count - 1) / 3) + (total - count) * min(1, count / 3)) / total
        for answer, count in counts.items()
    }


def accuracy(prediction: str, answers: Sequence[str]) -> float:
    return soft_scores([normalize(answer) for answer in answers]).get(normalize(prediction), 0.0)


def score_answers(examples: Sequence[Example], submissions: Mapping[str, Any]) -> dict[str, Any]:
    outcomes, by_kind = [], dict[str, list[dict[str, float]]]()
    is_mixed = len({example.inputs.get("ocr_file") for example in examples} - {None}) > 1
    for example in examples:
        gold, prediction = example.gold or {}, submissions.get(example.id)
        outcomes.append({"accuracy": accuracy(prediction, gold["answers"]) if gold and prediction is not None else 0.0})
        if "kind" in gold:
            by_kind.setdefault(gold["kind"], []).append(outcomes[-1])
        elif is_mixed:
            by_kind.setdefault(example.inputs.get("ocr_file", "no OCR file"), []).append(outcomes[-1])
    scores = means_with_intervals(outcomes, [example.inputs.get("image_id", example.id) for example in examples])
    return scores | ({"groups": {kind: rates(by_kind[kind]) for kind in sorted(by_kind)}} if by_kind else {})

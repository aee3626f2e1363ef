"""Weak supervision: every way in which a passage and a question could give the gold answer."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from mmreason.tasks.drop.arithmetic import SIGNED_SUMS, Form
from mmreason.tasks.drop.config import DropModel
from mmreason.tasks.drop.quantities import number_in
from mmreason.tasks.drop.text import Text
from mmreason.tasks.drop.words import Words

COUNTS = 10
MAX_DERIVATIONS = 4096  # only a passage full of equal numbers has more


class Labels(NamedTuple):
    spans: np.ndarray  # (places, 4): which string, whether in the passage, first word, last word
    derivations: np.ndarray  # (derivations, 4), as `Expressions.giving` has them
    tally: int  # the answer as a count, or -1
    target: float  # or NaN

    @property
    def exist(self) -> bool:
        return bool(len(self.spans) or len(self.derivations) or self.tally >= 0)


def allowed_forms(model: DropModel) -> list[Form]:
    forms = [Form.NEGATION] * model.negation + list(SIGNED_SUMS) * model.arithmetic
    if model.design == "shared":
        forms += [Form.COPY] + [Form.DAYS, Form.MONTHS] * model.arithmetic
        forms += [Form.NEGATED_SUM] * (model.negation and model.arithmetic)
    return forms


def find_labels(passage: Text, question: Text, answer: Mapping[str, Any], model: DropModel) -> Labels:
    strings, is_paper = answer["strings"], model.design == "mtmsn"
    target = number_in(strings[0]) if len(strings) == 1 else None
    derivations, count = np.zeros((0, 4), int), -1
    if target is not None:
        derivations = passage.expressions.giving(target)
        allowed = np.bincount(allowed_forms(model), minlength=len(Form)) > 0
        derivations = derivations[allowed[derivations[:, 0]]][:MAX_DERIVATIONS]
        count = int(target) if model.count and target in range(COUNTS) else -1
    spans: list[tuple[int, int, int, int]] = []
    if is_paper or not (derivations[:, 0] == Form.COPY).any():
        is_date = answer["type"] == "date"
        # The metric ignores the order of a date's words, but not their being one span.
        wordings = [[" ".join(order)] for order in permutations(strings[0].split()[:3])] if is_date else [strings]
        for wording in [*wordings, *[strings[0].split()] * is_date]:
            if spans := _places(passage, question, wording, passage_first=is_paper):
                break
    return Labels(np.array(spans, int).reshape(-1, 4), derivations, count, np.nan if target is None else target)


def _places(
    passage: Text, question: Text, strings: Sequence[str], passage_first: bool
) -> list[tuple[int, int, int, int]]:
    places = []
    for number, string in enumerate(dict.fromkeys(strings)):
        answer = Words(string)
        for by_stem in (False, True):
            found = [(number, 1, *place) for place in passage.places_of(answer, by_stem)]
            if not (found and passage_first):
                found += [(number, 0, *place) for place in question.places_of(answer, by_stem)]
            if found:
                places += found
                break
    return places

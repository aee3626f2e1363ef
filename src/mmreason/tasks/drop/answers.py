"""Turns what a network chose into an answer with its evidence."""

import math
from collections.abc import Sequence

import torch

from mmreason.data.examples import Batch
from mmreason.nn.heads.multi_span import MultiSpanExtractor, SpanScores
from mmreason.nn.marginal import IMPOSSIBLE
from mmreason.tasks.drop.arithmetic import FROM_100, SIGNS, Form, evaluate, signed_sum
from mmreason.tasks.drop.explain import DropPrediction, Mark
from mmreason.tasks.drop.quantities import Quantity
from mmreason.tasks.drop.text import Text


def span_answers(
    extractor: MultiSpanExtractor,
    scores: SpanScores,
    batch: Batch,
    type_probabilities: Sequence[float],
    wanted: Sequence[bool],
) -> list[DropPrediction]:
    """Spans in the order of the text, for the examples whose answer is `wanted` as spans. The others get a blank."""
    offset = batch["question_mask"].shape[1]

    def locate(example: int, start: int, end: int) -> tuple[Text, int, int]:
        if start < offset:
            return batch["questions"][example], start, end
        return batch["passages"][example], start - offset, end - offset

    def words(example: int, start: int, end: int) -> list[str]:
        text, start, end = locate(example, start, end)
        return [word for word in text.lower[start : end + 1] if word[-1].isalnum() and word not in ("a", "an", "the")]

    in_passage = (torch.arange(scores.starts.shape[1], device=scores.starts.device) >= offset).expand_as(scores.starts)
    count_probabilities = scores.counts.amax(1).exp().tolist()
    starts = scores.starts.where(in_passage.new_tensor(wanted)[:, None], IMPOSSIBLE)
    answers = []
    for i, spans in enumerate(extractor.extract(scores._replace(starts=starts), in_passage, words)):
        marks, strings = [], []
        for span in sorted(spans):
            text, start, end = locate(i, span.start, span.end)
            marks.append(Mark("question" if span.start < offset else "passage", *text.range(start, end)))
            strings.append(text.text[marks[-1].start : marks[-1].end])
        # k right spans share both the starts and the ends.
        found = min(1.0, len(spans) * sum(span.probability for span in spans))
        confidence = type_probabilities[i] * count_probabilities[i] * found
        answers.append(DropPrediction("", strings or [""], confidence, type="span", marks=marks))
    return answers


def count_answer(count: int, confidence: float) -> DropPrediction:
    return DropPrediction("", [str(count)], confidence, type="count")


def sum_answer(
    passage: Text, terms: Sequence[Quantity], signs: Sequence[int], confidence: float, start: int = 0
) -> DropPrediction:
    marks = [
        Mark("passage", *passage.range(term.word, term.word), sign, None if math.isnan(term.value) else term.value)
        for term, sign in zip(terms, signs, strict=True)
    ]
    numbers = [(sign, term.value) for term, sign in zip(terms, signs, strict=True) if not math.isnan(term.value)]
    parts = [f"{'+' if sign > 0 else '−'} {signed_sum([value], [1])}" for sign, value in sorted(numbers, key=_minus)]
    expression = " ".join([str(start)] * bool(start) + parts).removeprefix("+ ")
    answer = signed_sum([value for _, value in numbers], [sign for sign, _ in numbers], start)
    kind = "negation" if start else "number" if list(signs) == [1] else "arithmetic"
    return DropPrediction("", [answer], confidence, type=kind, marks=marks, expression=expression)


def form_answer(passage: Text, form: Form, terms: Sequence[Quantity], confidence: float) -> DropPrediction:
    prediction = sum_answer(passage, terms, SIGNS[form], confidence, 100 if form in FROM_100 else 0)
    if form in (Form.DAYS, Form.MONTHS):
        later, earlier = (passage.cased[term.word] for term in terms)
        prediction.answer = [evaluate(form, terms)]
        prediction.expression = f"{form.name.lower()} from the date in {earlier} to the date in {later}"
    return prediction


def _minus(number: tuple[int, float]) -> bool:
    return number[0] < 0

"""The default network: a passage is encoded once, and a small reasoner reads it for each of its questions."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason import registry
from mmreason.data.examples import Batch
from mmreason.errors import InputError
from mmreason.nn.attention.pooling import AttentionPooling
from mmreason.nn.backbones.text import TextStates
from mmreason.nn.dropout import Dropout
from mmreason.nn.heads.multi_span import SpanScores
from mmreason.nn.layers import gelu_block
from mmreason.nn.marginal import log_marginal, masked_log_softmax, mean_loss
from mmreason.nn.sequences import gather_positions
from mmreason.tasks.drop.answers import count_answer, form_answer, span_answers
from mmreason.tasks.drop.arithmetic import SIGNS, Form, evaluate
from mmreason.tasks.drop.config import DropModel
from mmreason.tasks.drop.explain import DropPrediction
from mmreason.tasks.drop.features import FEATURE_VALUES
from mmreason.tasks.drop.forms import Fillings, FormHead, possible_forms
from mmreason.tasks.drop.labels import COUNTS, allowed_forms
from mmreason.tasks.drop.reasoner import Reasoner
from mmreason.tasks.drop.relations import PAIR_FEATURES
from mmreason.tasks.drop.text import Text

SPAN, COUNT = len(Form), len(Form) + 1  # the types that follow the forms
CANDIDATES = 24


class Scores(NamedTuple):
    types: Tensor
    spans: SpanScores
    counts: Tensor
    fillings: Fillings


class Counter(nn.Module):
    """A classifier that is drawn towards the sum of a score for each word, so that it can learn to tally."""

    def __init__(self, width: int, summary_width: int) -> None:
        super().__init__()
        self.counted, self.classes = nn.Linear(width, 1), gelu_block(summary_width, width, COUNTS)
        self.sharpness = nn.Parameter(torch.tensor(0.0))
        nn.init.constant_(self.counted.bias, -5.0)

    def forward(self, passage: Tensor, mask: Tensor, summary: Tensor) -> Tensor:
        tally = (self.counted(passage)[..., 0].float().sigmoid() * mask).sum(1, keepdim=True)
        distances = (torch.arange(COUNTS, device=mask.device) - tally).square().log1p()
        return (self.classes(summary) - 2 * self.sharpness.exp() * distances).log_softmax(-1)


class SharedNetwork(nn.Module):
    def __init__(self, config: DropModel, architecture: dict[str, object]) -> None:
        super().__init__()
        width = config.reasoner.width
        if config.encoder is None or width % 2:
            raise InputError("the design 'shared' needs a model.encoder, and an even model.reasoner.width")
        self.text = registry.build("text", config.text, architecture)
        self.project = nn.Sequential(Dropout(config.reasoner.dropout), nn.Linear(2 * self.text.width, width))
        self.features = nn.EmbeddingBag(FEATURE_VALUES, width, mode="sum")
        nn.init.normal_(self.features.weight, std=0.1)
        self.encoder = registry.build("encoder", config.encoder, width, PAIR_FEATURES)
        if not self.encoder.relation_width:
            raise InputError("DROP compares numbers in pairs, so its model.encoder must read pair features")
        self.reasoner = Reasoner(config.reasoner, self.encoder.width)
        self.passage_summary, self.question_summary = AttentionPooling(width), AttentionPooling(width)
        self.types = gelu_block(2 * width, width, COUNT + 1)
        self.edges = nn.Sequential(nn.Linear(width, width), nn.GELU())
        self.spans = registry.build("spans", config.spans, width, 2 * width, width)
        self.counter = Counter(width, 2 * width) if config.count else None
        self.forms = FormHead(width, 2 * width)
        self.allowed = [form in allowed_forms(config) for form in Form] + [True, config.count]

    def forward(self, batch: Batch) -> Scores:
        passage, question, pairs = self.reasoner(*self._encode(batch), self.encoder, batch)
        summary = torch.cat(
            [
                self.passage_summary(passage, batch["passage_mask"]),
                self.question_summary(question, batch["question_mask"]),
            ],
            -1,
        )
        edges = self.edges(torch.cat([question, passage], 1))
        spans = self.spans(edges, edges, summary, torch.cat([batch["question_mask"], batch["passage_mask"]], 1))
        numbers = gather_positions(passage, batch["number_words"])
        fillings = self.forms(numbers, summary, pairs, batch["number_attributes"])
        possible = F.pad(possible_forms(fillings), (0, 2), value=True)
        types = masked_log_softmax(self.types(summary), possible & possible.new_tensor(self.allowed))
        if self.counter is None:
            return Scores(types, spans, types.new_zeros(len(types), COUNTS), fillings)
        return Scores(types, spans, self.counter(passage, batch["passage_mask"], summary), fillings)

    def loss(self, batch: Batch) -> Tensor:
        """From the likelihood summed over every derivation of the gold answer."""
        scores, derivations, count = self(batch), batch["derivations"], batch["count"][:, None]
        forms = derivations[..., 0]
        ways = [
            log_marginal(scores.types.gather(1, forms.clamp_min(0)) + scores.fillings.of(derivations), forms >= 0),
            scores.types[:, SPAN] + self.spans.log_likelihood(scores.spans, batch["spans"]),
            scores.types[:, COUNT] + log_marginal(scores.counts.gather(1, count.clamp_min(0)), count >= 0),
        ]
        return mean_loss(torch.stack(ways).logsumexp(0))

    def answer(self, batch: Batch) -> list[DropPrediction]:
        scores = self(batch)
        span_probabilities = scores.types[:, SPAN].exp().tolist()
        is_span = [probability >= 0.5 for probability in span_probabilities]
        answers = span_answers(self.spans, scores.spans, batch, span_probabilities, is_span)
        joint, derivations = scores.fillings.best(scores.types[:, :SPAN], CANDIDATES)
        counts = (scores.types[:, COUNT, None] + scores.counts).exp().tolist()
        for i, (passage, *candidates) in enumerate(
            zip(batch["passages"], joint.exp().tolist(), derivations.tolist(), counts, strict=True)
        ):
            if not is_span[i]:
                answers[i] = _likeliest_number(passage, *candidates)
        return answers

    def _encode(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The words of the passage and the question, and how alike each pair of them is."""
        told = _middle_and_last(self.text(batch["ids"], batch["mask"])).flatten(0, 1)
        told = told[batch["passage_pieces"].gather(1, batch["passage_words"].flatten(1))]
        asked = _middle_and_last(self.text(batch["question_ids"], batch["question_piece_mask"]))
        asked = gather_positions(asked, batch["question_words"].flatten(1) + batch["question_start"])
        told, asked = (pieces.unflatten(1, (-1, 2)).mean(2) for pieces in (told, asked))
        meanings = [F.normalize(words[..., : self.text.width].detach(), dim=-1) for words in (told, asked)]
        similarity = meanings[0][batch["owners"]] @ meanings[1].mT
        passage = self.project(told)[batch["owners"]] + self._embed(batch["passage_features"])
        return passage, self.project(asked) + self._embed(batch["question_features"]), similarity

    def _embed(self, features: Tensor) -> Tensor:
        return self.features(features.flatten(0, 1)).unflatten(0, features.shape[:2])


def _middle_and_last(states: TextStates) -> Tensor:
    return torch.cat([states.layers[len(states.layers) // 2], states.layers[-1]], -1)


def _likeliest_number(
    passage: Text, probabilities: list[float], derivations: list[list[int]], counts: list[float]
) -> DropPrediction:
    """All the ways to one value add up, and the likeliest of them is shown."""
    totals = {str(count): probability for count, probability in enumerate(counts)}
    shown = {}
    for probability, (number, *indices) in sorted(zip(probabilities, derivations, strict=True), reverse=True):
        if probability > 0:
            form = Form(number)
            terms = [passage.quantities[index] for index in indices[: len(SIGNS[form])]]
            value = evaluate(form, terms)
            if value not in shown and probability > totals.get(value, 0):
                shown[value] = form, terms
            totals[value] = totals.get(value, 0) + probability
    value = max(totals, key=lambda value: -1 if value.startswith("-") else totals[value])
    return (
        form_answer(passage, *shown[value], totals[value])
        if value in shown
        else count_answer(int(value), totals[value])
    )

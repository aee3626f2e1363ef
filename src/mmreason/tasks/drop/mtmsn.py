"""MTMSN (Hu et al., 2019): five heads over the last four layers of an encoder of question and passage."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mmreason import registry
from mmreason.data.examples import Batch
from mmreason.errors import InputError
from mmreason.nn.attention.pooling import AttentionPooling
from mmreason.nn.heads.multi_span import SpanScores
from mmreason.nn.layers import gelu_block
from mmreason.nn.marginal import log_marginal, masked_log_softmax, mean_loss
from mmreason.nn.sequences import gather_positions
from mmreason.tasks.drop.answers import count_answer, span_answers, sum_answer
from mmreason.tasks.drop.arithmetic import Form
from mmreason.tasks.drop.config import DropModel
from mmreason.tasks.drop.explain import DropPrediction
from mmreason.tasks.drop.labels import COUNTS
from mmreason.tasks.drop.signs import SignHead, sign_likelihoods

SPAN, ARITHMETIC, COUNT, NEGATION = range(4)


class Read(NamedTuple):
    types: Tensor  # (B, 4) log-probabilities
    spans: SpanScores
    numbers: Tensor  # (B, N, 2D)
    context: Tensor  # (B, 3D): the paper's [hP; hQ; hCLS]


class Mtmsn(nn.Module):
    def __init__(self, config: DropModel, architecture: dict[str, object]) -> None:
        super().__init__()
        options = config.mtmsn
        if not options.summaries and not options.cls:
            raise InputError("the heads need model.mtmsn.summaries or model.mtmsn.cls")
        self.text = registry.build("text", config.text, architecture, options.cls)
        width, self.uses_cls = self.text.width, options.cls
        context = (2 * options.summaries + options.cls) * width
        self.summaries = nn.ModuleList(AttentionPooling(width) for _ in range(2 * options.summaries))
        self.gates = nn.ModuleList(
            AttentionPooling(width, gelu_block(width, width, 1, bias=False)) for _ in range(3 * options.gating)
        )
        self.types = gelu_block(context, width, 4)
        self.spans = registry.build("spans", config.spans, (4 if options.gating else 2) * width, context, width)
        self.signs = SignHead(width, context, options) if config.arithmetic else None
        self.negation = gelu_block(2 * width + context, width, 2) if config.negation else None
        self.counted = AttentionPooling(2 * width) if config.count else None
        self.count = gelu_block(2 * width + context, width, COUNTS) if config.count else None
        self.allowed = [True, config.arithmetic, config.count, config.negation]
        for name, head in self.named_children():
            for layer in head.modules() if name != "text" else ():
                if isinstance(layer, nn.Linear | nn.Embedding):
                    nn.init.normal_(layer.weight, std=0.02)
                if isinstance(layer, nn.Linear) and layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def forward(self, batch: Batch) -> Read:
        encoded = self.text(batch["ids"], batch["mask"], batch["types"])
        layers = [encoded.layers[max(i, -len(encoded.layers))] for i in range(-4, 0)]
        asked_mask, told_mask = batch["question_piece_mask"], batch["passage_piece_mask"]
        within = slice(batch["question_start"], batch["question_start"] + asked_mask.shape[1])
        asked = [layer[batch["first_windows"], within] for layer in layers]
        told = [layer.flatten(0, 1)[batch["passage_pieces"]] for layer in layers]
        sides = [(told[2], told_mask), (asked[2], asked_mask)]
        context = [pool(*side) for pool, side in zip(self.summaries, sides, strict=False)]
        summary = torch.cat(context + [encoded.summary[batch["first_windows"]]] * self.uses_cls, -1)
        gates = [pool(layer, asked_mask)[:, None] for pool, layer in zip(self.gates, asked, strict=False)]

        def edge(side: int) -> Tensor:
            """Features of each word's first piece from M2 and M0, or of its last from M2 and M1."""
            words = batch["question_words"][..., side], batch["passage_words"][..., side]
            states = {
                k: torch.cat([gather_positions(asked[k], words[0]), gather_positions(told[k], words[1])], 1)
                for k in (2, side)
            }
            return torch.cat([*states.values(), *(gates[k] * states[k] for k in states if gates)], -1)

        spans = self.spans(edge(0), edge(1), summary, torch.cat([batch["question_mask"], batch["passage_mask"]], 1))
        pieces = batch["passage_words"][..., 0].gather(1, batch["number_words"])
        numbers = torch.cat([gather_positions(told[2], pieces), gather_positions(told[3], pieces)], -1)
        has_numbers = batch["number_mask"].any(1, keepdim=True)
        possible = (has_numbers | has_numbers.new_tensor([True, False, True, False])) & has_numbers.new_tensor(
            self.allowed
        )
        return Read(masked_log_softmax(self.types(summary), possible), spans, numbers, summary)

    def loss(self, batch: Batch) -> Tensor:
        read, mask, derivations = self(batch), batch["number_mask"], batch["derivations"]
        ways = {SPAN: self.spans.log_likelihood(read.spans, batch["spans"])}
        if self.signs is not None:
            ways[ARITHMETIC] = self.signs.log_likelihood(read.numbers, read.context, batch)
        if self.count is not None:
            count = batch["count"][:, None]
            ways[COUNT] = log_marginal(self._counts(read, mask).gather(1, count.clamp_min(0)), count >= 0)
        if self.negation is not None:
            classes = torch.ones_like(derivations[..., 1:2])
            each = sign_likelihoods(self._negations(read), mask, derivations[..., 1:2].clamp_min(0), classes)
            ways[NEGATION] = log_marginal(each, derivations[..., 0] == Form.NEGATION)
        return mean_loss(torch.stack([read.types[:, kind] + way for kind, way in ways.items()]).logsumexp(0))

    def answer(self, batch: Batch) -> list[DropPrediction]:
        """The likeliest type answers, with no fallback."""
        read, mask = self(batch), batch["number_mask"]
        sureness, kinds = (values.tolist() for values in read.types.exp().max(1))
        answers = span_answers(self.spans, read.spans, batch, sureness, [kind == SPAN for kind in kinds])
        sums = self.signs.best(read.numbers, read.context, mask) if self.signs and ARITHMETIC in kinds else []
        counts = self._counts(read, mask).exp() if COUNT in kinds else mask
        negated = self._negations(read)[..., 1].exp() * mask if NEGATION in kinds else mask
        for i, (kind, passage) in enumerate(zip(kinds, batch["passages"], strict=True)):
            if kind == ARITHMETIC:
                signs, probability = sums[i]
                terms = [passage.quantities[number] for number in signs]
                answers[i] = sum_answer(passage, terms, list(signs.values()), sureness[i] * probability)
            elif kind == COUNT:
                answers[i] = count_answer(int(counts[i].argmax()), sureness[i] * float(counts[i].max()))
            elif kind == NEGATION:
                first = (negated[i] > 0.5).nonzero()[:1, 0].tolist()
                probability = float(negated[i, first[0]] if first else 1 - negated[i].max())
                terms = [passage.quantities[number] for number in first]
                answers[i] = sum_answer(passage, terms, [-1] * len(terms), sureness[i] * probability, 100)
        return answers

    def _counts(self, read: Read, mask: Tensor) -> Tensor:
        assert self.count is not None and self.counted is not None
        return self.count(torch.cat([self.counted(read.numbers, mask), read.context], -1)).float().log_softmax(-1)

    def _negations(self, read: Read) -> Tensor:
        assert self.negation is not None
        context = read.context[:, None].expand(-1, read.numbers.shape[1], -1)
        return self.negation(torch.cat([read.numbers, context], -1)).float().log_softmax(-1)

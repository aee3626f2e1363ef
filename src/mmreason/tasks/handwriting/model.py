"""The network that reads ink. With the paper's parts it is stroke posterior attention."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason import registry
from mmreason.data.examples import Batch
from mmreason.errors import InputError
from mmreason.nn import Automaton, Hypothesis, Memory, Speller
from mmreason.nn.sequences import masked_mean
from mmreason.tasks.handwriting.config import HandwritingModel, HandwritingSearch
from mmreason.tasks.handwriting.encoding import POINT_FEATURES, HandwritingEncoding
from mmreason.tasks.handwriting.grammar import INITIAL, follow, tokens_to_finish
from mmreason.tasks.handwriting.strokes import PAIR_FEATURES, StrokeEmbedding, pair_features


class Read(NamedTuple):
    memory: Memory
    strokes: Tensor  # (B, S, D), one state for each stroke
    shares: Tensor | None  # (B, S, T): each stroke's share of each position, when positions are not strokes


class HandwritingNetwork(nn.Module):
    def __init__(self, config: HandwritingModel, encoding: HandwritingEncoding) -> None:
        super().__init__()
        self.stroke_pooling, self.end = config.stroke_pooling, encoding.end
        self.embedding = (
            StrokeEmbedding(config.hidden, config.width, config.channels) if config.view == "strokes" else None
        )
        widths = (config.width, PAIR_FEATURES) if self.embedding else (POINT_FEATURES,)
        self.encoder = registry.build("encoder", config.encoder, *widths)
        self.stride: int = getattr(self.encoder, "stride", 1)
        if self.embedding and self.stride > 1:
            raise InputError("an encoder that pools positions needs model.view=points")
        decoder = registry.build("decoder", config.decoder, self.encoder.width, self.encoder.relation_width)
        self.decoder = Speller(decoder, len(encoding.vocabulary), encoding.start, config.posterior)
        self.grammar = Automaton(INITIAL, follow, encoding.vocabulary.words, tokens_to_finish)

    def forward(self, batch: Batch) -> Read:
        ink, mask = batch["ink"], batch["mask"]
        if self.embedding:
            memory = self.encoder(self.embedding(ink, mask), mask, pair_features(ink, mask))
            return Read(memory, memory.states, None)
        memory = self.encoder(ink, mask)
        shares = stroke_shares(batch["stroke_of"], self.stride)
        sizes = shares.sum(-1)
        strokes = shares @ memory.states / sizes.clamp_min(1e-6)[..., None]
        if self.stroke_pooling:
            return Read(Memory(strokes, sizes > 0, masked_mean(strokes, sizes > 0)), strokes, None)
        return Read(memory, strokes, shares)

    def search(self, read: Read, config: HandwritingSearch) -> list[list[Hypothesis]]:
        return self.decoder.search(
            read.memory,
            end=self.end,
            beam=config.beam,
            max_length=config.max_length,
            constraint=self.grammar,
            margin=config.margin,
        )


def stroke_shares(stroke_of: Tensor, stride: int) -> Tensor:
    """Averages the membership over each pooled position. Subsampling it would lose one-point strokes."""
    numbers = torch.arange(int(stroke_of.max()) + 1, device=stroke_of.device)
    members = F.pad(stroke_of, (0, -stroke_of.shape[1] % stride), value=-1)[:, None] == numbers[:, None]
    counts = members.unflatten(-1, (-1, stride)).sum(-1)
    return counts / counts.sum(1, keepdim=True).clamp_min(1)

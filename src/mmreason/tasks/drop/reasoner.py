"""Reads a passage in the light of one question: align the two, read along the text, compare the numbers."""

import torch
from torch import Tensor, nn

from mmreason.data.examples import Batch
from mmreason.nn.attention.pooling import AttentionPooling
from mmreason.nn.backbones.bilstm import BiLSTMLayer
from mmreason.nn.dropout import Dropout
from mmreason.nn.marginal import masked_log_softmax
from mmreason.nn.sequences import gather_positions
from mmreason.tasks.drop.analysis import NO_MATCH
from mmreason.tasks.drop.config import Reasoner as ReasonerConfig
from mmreason.tasks.drop.relations import pair_features


class Reading(nn.Module):
    """Each side takes what it matches on the other, and then a BiLSTM carries that to its neighbours."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.key = nn.LayerNorm(width), nn.Linear(width, width, bias=False)
        self.likeness = nn.Parameter(torch.tensor([4.0, 4.0]))  # the weights of equal stems and of similar meaning
        self.unmatched = nn.Parameter(torch.tensor(3.0))
        self.summary, self.gate = AttentionPooling(width), nn.Linear(width, 2 * width)
        self.aligned = nn.Linear(width, width, bias=False)
        self.found = nn.Linear(2 * width, width)
        self.lstm, self.dropout = BiLSTMLayer(width, width // 2), Dropout(dropout)

    def forward(self, passage: Tensor, question: Tensor, likeness: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        told, asked = self.norm(passage), self.norm(question)
        logits = told @ self.key(asked).mT * told.shape[-1] ** -0.5 + likeness @ self.likeness
        # A word that matches nothing can attend to nothing.
        spare = self.unmatched.expand(*logits.shape[:2], 1)
        offered = nn.functional.pad(batch["question_mask"], (0, 1), value=True)[:, None]
        aligned = masked_log_softmax(torch.cat([logits, spare], -1), offered).exp()[..., :-1] @ self.aligned(asked)
        scale, shift = self.gate(self.summary(asked, batch["question_mask"]))[:, None].chunk(2, -1)
        passage_in = torch.addcmul(aligned + shift, told, 1 + scale)
        found = masked_log_softmax(logits.mT, batch["passage_mask"][:, None]).exp() @ told
        question_in = asked + self.found(torch.cat([found, found * asked], -1))
        return (
            passage + aligned + self.dropout(2 * self.lstm(passage_in, batch["passage_mask"])),
            question + self.dropout(2 * self.lstm(question_in, batch["question_mask"])),
        )


class Reasoner(nn.Module):
    """Between two readings, an encoder sees the question's words, the passage's numbers and their relations."""

    def __init__(self, config: ReasonerConfig, encoder_width: int) -> None:
        super().__init__()
        self.readings = nn.ModuleList(Reading(config.width, config.dropout) for _ in range(config.rounds + 1))
        self.outputs = nn.ModuleList(nn.Linear(encoder_width, config.width) for _ in range(config.rounds))
        self.norm = nn.LayerNorm(config.width)

    def forward(
        self, passage: Tensor, question: Tensor, similarity: Tensor, encoder: nn.Module, batch: Batch
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Gives the new states of both, and the pair features of the passage's numbers."""
        keys, words = batch["question_keys"][:, None], question.shape[1]
        same = (batch["passage_keys"][..., None] == keys) & (keys != NO_MATCH)
        likeness = torch.stack([same, similarity.float()], -1)
        mask = torch.cat([batch["question_mask"], batch["number_mask"]], 1)
        in_passage = torch.cat([torch.zeros_like(batch["question_mask"]), batch["number_mask"]], 1)
        pairs = pair_features(torch.cat([batch["question_attributes"], batch["number_attributes"]], 1), in_passage)
        passage, question = self.readings[0](passage, question, likeness, batch)
        for output, reading in zip(self.outputs, self.readings[1:], strict=True):
            nodes = torch.cat([question, gather_positions(passage, batch["number_words"])], 1)
            changes = (output(encoder(nodes, mask, pairs).states) * mask[..., None]).to(passage.dtype)
            places = batch["number_words"][..., None].expand_as(changes[:, words:])
            passage = passage.scatter_add(1, places, changes[:, words:])
            passage, question = reading(passage, question + changes[:, :words], likeness, batch)
        return self.norm(passage), self.norm(question), pairs[:, words:, words:]

"""The default network: a text encoder reads the question with the OCR tokens, and picks an answer or a run of them."""

import math
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason import registry
from mmreason.data.examples import Batch
from mmreason.errors import InputError
from mmreason.nn.attention.guided import QuestionGuidedAttention
from mmreason.nn.attention.pooling import AttentionPooling
from mmreason.nn.heads.copy import CopyHead
from mmreason.nn.sequences import gather_positions
from mmreason.tasks.textvqa.explain import TextVqaPrediction
from mmreason.tasks.textvqa.pictures import COLOURS
from mmreason.tasks.textvqa.runs_encoding import RunsEncoding

CANDIDATES = 32
TOKEN_PAIR_FEATURES = 8


class Read(NamedTuple):
    summary: Tensor  # (B, D)
    firsts: Tensor  # (B, tokens + 1, D): each token's first piece, and padding
    lasts: Tensor


class RunsNetwork(nn.Module):
    def __init__(self, encoding: RunsEncoding) -> None:
        super().__init__()
        config, needs = encoding.config.model, encoding.needs
        self.answers, grid_width = encoding.answers, encoding.feature_widths.get("grid")
        self.text = registry.build("text", config.text or {}, encoding.tokenizer.architecture)
        hidden, width = self.text.width, config.width
        self.token_features, self.first_piece = (
            nn.Embedding(encoding.token_features, hidden),
            nn.Parameter(torch.zeros(hidden)),
        )
        nn.init.normal_(self.token_features.weight, std=0.002)  # a pretrained encoder should at first see plain text
        self.sight = Sight(hidden, needs.boxes, needs.pictures, grid_width) if needs.boxes or needs.pictures else None
        self.grid = QuestionGuidedAttention(grid_width, hidden, width) if grid_width else None
        self.pooling = AttentionPooling(hidden)
        self.summary = nn.Sequential(
            nn.Linear(2 * hidden + (grid_width or 0) + COLOURS * needs.pictures, hidden),
            nn.GELU(),
            nn.LayerNorm(hidden),
        )
        self.encoder: Any = config.encoder and registry.build("encoder", config.encoder, hidden, TOKEN_PAIR_FEATURES)
        if getattr(self.encoder, "stride", 1) > 1:
            raise InputError("TextVQA points at tokens, so it can't use an encoder that pools them")
        self.reread = nn.Linear(self.encoder.width, hidden) if self.encoder else None
        self.build_heads(encoding)

    def build_heads(self, encoding: RunsEncoding) -> None:
        width = encoding.config.model.width
        self.runs = RunStates(self.text.width, width, encoding.run_features) if encoding.copies else None
        self.head = CopyHead(self.text.width, len(self.answers), 1, width * encoding.copies)

    def read(self, batch: Batch) -> Read:
        tokens, owners = self.token_features(batch["token_features"]).sum(2), batch["owners"]
        seen = torch.zeros_like(tokens) if self.sight is None else self.sight(batch)
        opens = (owners > F.pad(owners[:, :-1], (1, 0)))[..., None]
        added = gather_positions(tokens + 0.1 * seen, owners) + opens * self.first_piece  # words are about that small
        states = self.text(batch["ids"], batch["mask"], batch["types"], added).layers[-1]
        parts = [states[:, 0], self.pooling(states, batch["mask"])]
        if self.grid is not None:
            parts.append(self.grid(_unit(batch["grid"]), batch["grid_mask"], states[:, 0]))
        if "colours" in batch:
            parts.append(4 * batch["colours"][:, 0].sqrt())
        summary, looks = self.summary(torch.cat(parts, -1)), seen.roll(-1, 1)
        firsts, lasts = (gather_positions(states, batch["edges"][..., side]) + looks for side in (0, 1))
        if self.reread is None:
            return Read(summary, firsts, lasts)
        nodes = torch.cat([summary[:, None], firsts[:, :-1]], 1)
        mask = F.pad(batch["token_mask"][:, :-1], (1, 0), value=True)
        changes = self.reread(self.encoder(nodes, mask, _token_pairs(mask, batch.get("token_boxes"))).states)
        return Read(summary + changes[:, 0], firsts + changes.roll(-1, 1), lasts + changes.roll(-1, 1))

    def forward(self, batch: Batch) -> Tensor:
        """Logits of the vocabulary's answers, and then of each example's candidates."""
        read = self.read(batch)
        return self.head(read.summary, batch["slot_mask"], None if self.runs is None else self.runs(read, batch))

    def loss(self, batch: Batch) -> Tensor:
        return self.head.marginal_loss(self(batch), batch["scores"])

    def answer(self, batch: Batch) -> list[TextVqaPrediction]:
        """All the ways to one text add up, and the likeliest of them is shown."""
        probabilities = self(batch).softmax(-1)
        best = probabilities.topk(min(CANDIDATES, probabilities.shape[1]))
        predictions = []
        for tokens, candidates, *top in zip(
            batch["tokens"], batch["candidates"], *(t.tolist() for t in best), strict=True
        ):
            found: dict[str, TextVqaPrediction] = {}
            for probability, output in zip(*top, strict=True):
                slot = output - len(self.answers)
                if slot < 0:
                    text, prediction = self.answers[output], TextVqaPrediction("", self.answers[output])
                elif slot < len(candidates):
                    start, length, text, closeness, _ = candidates[slot]
                    answer = text if closeness else " ".join(tokens[start : start + length]).lower()
                    source = "respelt" if closeness else "copied"
                    prediction = TextVqaPrediction("", answer, source=source, positions=[*range(start, start + length)])
                else:
                    continue
                found.setdefault(text, prediction).confidence += probability
            nothing = TextVqaPrediction("", "", source="none")
            predictions.append(max(found.values(), key=lambda prediction: prediction.confidence, default=nothing))
        return predictions


class RunStates(nn.Module):
    """A state for each candidate, from its first and last piece and from what is known of its text."""

    def __init__(self, hidden: int, width: int, features: int) -> None:
        super().__init__()
        self.first, self.last, self.context = (nn.Linear(hidden, width) for _ in range(3))
        self.features = nn.EmbeddingBag(features, width, mode="sum")
        nn.init.normal_(self.features.weight, std=0.3)

    def forward(self, read: Read, batch: Batch) -> Tensor:
        firsts = gather_positions(self.first(read.firsts), batch["runs"][..., 0])
        lasts = gather_positions(self.last(read.lasts), batch["runs"][..., 1])
        known = self.features(batch["run_features"].flatten(0, 1)).view_as(firsts)
        return F.gelu(firsts + lasts + known + self.context(read.summary)[:, None])


class Sight(nn.Module):
    """What each token looks like: its box, its colours and the grid's features there. Row 0 is the whole picture."""

    def __init__(self, width: int, boxes: bool, pictures: bool, grid_width: int | None) -> None:
        super().__init__()
        self.boxes = nn.Sequential(nn.Linear(8, width), nn.GELU(), nn.Linear(width, width)) if boxes else None
        self.colours = nn.Linear(COLOURS, width) if pictures else None
        self.grid = nn.Linear(grid_width, width) if grid_width and boxes else None

    def forward(self, batch: Batch) -> Tensor:
        parts = []
        if self.boxes is not None:
            corners, sizes = batch["token_boxes"].chunk(2, -1)
            centres, shares = 2 * corners + sizes - 1, sizes / sizes.amax(1, keepdim=True).clamp_min(1e-4)
            parts.append(
                self.boxes(2 * torch.cat([centres, 2 * sizes, shares, 1 + sizes.clamp_min(1e-3).log() / 3], -1))
            )
            if self.grid is not None:
                side = math.isqrt(batch["grid"].shape[1])
                cells = ((centres + 1) / 2 * side).long().clamp(0, side - 1)
                parts.append(
                    0.2 * self.grid(_unit(gather_positions(batch["grid"], cells[..., 1] * side + cells[..., 0])))
                )
        if self.colours is not None:
            parts.append(self.colours(4 * batch["colours"].sqrt()))
        return sum(parts[1:], parts[0]).expand(-1, batch["token_features"].shape[1], -1)


def _token_pairs(mask: Tensor, boxes: Tensor | None) -> Tensor:
    """How far apart two tokens are in the OCR's order, and in the picture."""
    order = torch.arange(mask.shape[1], device=mask.device)
    steps = (order - order[:, None]).expand(len(mask), -1, -1)
    boxes = steps.new_zeros(*mask.shape, 4) if boxes is None else boxes
    in_order = torch.stack([steps == 1, steps == -1, steps > 1, steps < -1], -1)
    return torch.cat([in_order, (4.0 * (boxes[:, None] - boxes[:, :, None])).tanh()], -1)


def _unit(features: Tensor) -> Tensor:
    return F.layer_norm(features, features.shape[-1:])

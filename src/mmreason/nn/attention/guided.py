"""Attention over items, such as regions of a picture, that a question guides."""

from typing import Any

import torch
from torch import Tensor, nn

from mmreason.nn.attention.gated_units import GatedUnits
from mmreason.nn.attention.pooling import pool
from mmreason.nn.layers import NormalizedLinear, normalized_relu
from mmreason.nn.marginal import masked_log_softmax

MANY_ITEMS = 64  # from here on, gathering an example's open units costs a CPU less than computing them all


class QuestionGuidedAttention(nn.Module):
    """Pythia's top-down attention: an item's logit is a linear map of N(item) ⊙ N(question).

    With `sigmoid`, each item is weighed on its own, and the weights needn't sum to 1.
    """

    def __init__(self, item_width: int, question_width: int, width: int, sigmoid: bool = False) -> None:
        super().__init__()
        self.sigmoid = sigmoid
        self.items, self.question = normalized_relu(item_width, width), normalized_relu(question_width, width)
        self.score = NormalizedLinear(width, 1, bias=sigmoid)  # a softmax ignores a bias

    def forward(self, items: Tensor, mask: Tensor, question: Tensor, values: Tensor | None = None) -> Tensor:
        """The weighted sum (B, D) of `values`, which are by default the (B, T, item_width) items."""
        # Folding the last layer into the question spares a (B, T, width) product, the largest tensor of the model.
        gates = self.question(question)
        query = gates * self.score.direction * self.score.scale()
        if items.device.type == "cpu" and not torch.is_autocast_enabled("cpu") and mask.shape[1] >= MANY_ITEMS:
            layer: Any = self.items[0]
            logits = GatedUnits.apply(items, layer.direction * layer.scale(), layer.bias, query, gates > 0)[..., None]
        else:
            logits = self.items(items.flatten(0, 1)).unflatten(0, mask.shape) @ query[..., None]
        values = items if values is None else values
        if not self.sigmoid:
            return pool(values, logits, mask)
        return (((logits + self.score.bias).sigmoid() * mask[..., None]).mT @ values)[:, 0]


class BilinearAttention(nn.Module):
    """BAN (Kim et al., 2018): each glimpse attends to pairs of a word and an item, and adds that to the words."""

    def __init__(self, item_width: int, width: int, glimpses: int) -> None:
        super().__init__()
        self.items, self.words = normalized_relu(item_width, 3 * width), normalized_relu(width, 3 * width)
        self.maps = nn.Parameter(torch.randn(glimpses, 1, 3 * width) * (3 * width) ** -0.5)
        self.glimpses = nn.ModuleList(
            nn.ModuleList(
                [normalized_relu(item_width, width), normalized_relu(width, width), NormalizedLinear(width, width)]
            )
            for _ in range(glimpses)
        )

    def forward(self, items: Tensor, mask: Tensor, words: Tensor, word_mask: Tensor) -> Tensor:
        """(B, width), the sum of the (B, L, width) words after the last glimpse."""
        logits = (self.words(words)[:, None] * self.maps) @ self.items(items)[:, None].mT
        pairs = (word_mask[:, :, None] & mask[:, None]).flatten(1)[:, None]
        weights = masked_log_softmax(logits.flatten(2), pairs).exp().view_as(logits)
        for weight, glimpse in zip(weights.unbind(1), self.glimpses, strict=True):
            of_items, of_words, output = glimpse.children()
            words = words + output((of_words(words) * (weight @ of_items(items))).sum(1))[:, None]
        return (words * word_mask[..., None]).sum(1)

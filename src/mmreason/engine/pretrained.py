"""Fills a new network's pretrained parts with their published weights."""

from torch import nn

from mmreason.data.pieces import opening
from mmreason.nn.pretrained import pretrained_parts


def load_pretrained(network: nn.Module) -> None:
    for part, name in pretrained_parts(network):
        with opening(name) as source:
            part.load_weights(source)

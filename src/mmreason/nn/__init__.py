"""Plain torch modules that know nothing of tasks, configs or Lightning.

Axes: B examples, T input positions, L output steps, K beam hypotheses, H heads, C candidates, D width.
In every mask, True marks a real position.
"""

from mmreason.nn.attention.additive import AdditiveAttention, Coverage
from mmreason.nn.attention.posterior import PosteriorAttention
from mmreason.nn.backbones.bigru import BiGRUEncoder, PooledBiGRUEncoder
from mmreason.nn.backbones.transformer import TransformerEncoder
from mmreason.nn.backbones.vision import TimmEncoder
from mmreason.nn.decoders.base import Decoder
from mmreason.nn.decoders.conditional import ConditionalGRUDecoder
from mmreason.nn.decoders.recurrent import GRUDecoder
from mmreason.nn.decoders.speller import Speller
from mmreason.nn.decoders.transformer import TransformerDecoder
from mmreason.nn.heads.self_limited import SelfLimitedHead
from mmreason.nn.search import Automaton, Constraint, Hypothesis, beam_search
from mmreason.nn.sequences import Memory

__all__ = [
    "AdditiveAttention",
    "Automaton",
    "BiGRUEncoder",
    "ConditionalGRUDecoder",
    "Constraint",
    "Coverage",
    "Decoder",
    "GRUDecoder",
    "Hypothesis",
    "Memory",
    "PooledBiGRUEncoder",
    "PosteriorAttention",
    "SelfLimitedHead",
    "Speller",
    "TimmEncoder",
    "TransformerDecoder",
    "TransformerEncoder",
    "beam_search",
]

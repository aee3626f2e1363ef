"""Plain torch modules that know nothing of tasks, configs or Lightning.

Axes: B examples, T input positions, L output steps, K beam hypotheses, H heads, C candidates, D width.
In every mask, True marks a real position.
"""

from mmreason.nn.attention.additive import AdditiveAttention, Coverage
from mmreason.nn.attention.guided import BilinearAttention, QuestionGuidedAttention
from mmreason.nn.attention.pooling import AttentionPooling
from mmreason.nn.attention.posterior import PosteriorAttention
from mmreason.nn.backbones.bigru import BiGRUEncoder, PooledBiGRUEncoder
from mmreason.nn.backbones.bilstm import BiLSTMLayer
from mmreason.nn.backbones.frozen import DetectorRegions, FeatureExtractor, TimmGrid
from mmreason.nn.backbones.text import TextEncoder
from mmreason.nn.backbones.transformer import TransformerEncoder
from mmreason.nn.backbones.vision import TimmEncoder
from mmreason.nn.decoders.base import Decoder
from mmreason.nn.decoders.conditional import ConditionalGRUDecoder
from mmreason.nn.decoders.recurrent import GRUDecoder
from mmreason.nn.decoders.speller import Speller
from mmreason.nn.decoders.transformer import TransformerDecoder
from mmreason.nn.decoders.writer import Writer
from mmreason.nn.heads.copy import CopyHead
from mmreason.nn.heads.multi_span import MultiSpanExtractor
from mmreason.nn.heads.self_limited import SelfLimitedHead
from mmreason.nn.search import Automaton, Constraint, Hypothesis, beam_search
from mmreason.nn.sequences import Memory

__all__ = [
    "AdditiveAttention",
    "AttentionPooling",
    "Automaton",
    "BiGRUEncoder",
    "BiLSTMLayer",
    "BilinearAttention",
    "ConditionalGRUDecoder",
    "Constraint",
    "CopyHead",
    "Coverage",
    "Decoder",
    "DetectorRegions",
    "FeatureExtractor",
    "GRUDecoder",
    "Hypothesis",
    "Memory",
    "MultiSpanExtractor",
    "PooledBiGRUEncoder",
    "PosteriorAttention",
    "QuestionGuidedAttention",
    "SelfLimitedHead",
    "Speller",
    "TextEncoder",
    "TimmEncoder",
    "TimmGrid",
    "TransformerDecoder",
    "TransformerEncoder",
    "Writer",
    "beam_search",
]

"""The default model's arithmetic: given a form, a distribution over the quantities that fill it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mmreason.nn.marginal import IMPOSSIBLE, masked_log_softmax
from mmreason.tasks.drop.analysis import ATTRIBUTES
from mmreason.tasks.drop.arithmetic import Form
from mmreason.tasks.drop.quantities import Kind
from mmreason.tasks.drop.relations import PAIR_FEATURES

PAIRED, TRIPLES = len(Form) - Form.DIFFERENCE, len(Form) - Form.TRIPLE_SUM


class Fillings(NamedTuple):
    """Log-probabilities of the first terms, given the form."""

    firsts: Tensor  # (B, forms, N, N): of a and b. A form of one term has them in column 0.
    thirds: Tensor  # (B, TRIPLES, N, N): what a term adds to the logit of each c
    numbers: Tensor  # (B, N): which quantities have a value

    def third_terms(self, examples: Tensor, forms: Tensor, a: Tensor, b: Tensor) -> Tensor:
        """(K, N) log-probabilities of c, for K triples that begin so."""
        kinds, order = forms - Form.TRIPLE_SUM, torch.arange(self.numbers.shape[1], device=a.device)
        free = self.numbers[examples] & (order != a[:, None]) & (order != b[:, None])
        free &= (forms != Form.TRIPLE_SUM)[:, None] | (order > b[:, None])
        return masked_log_softmax(self.thirds[examples, kinds, a] + self.thirds[examples, kinds, b], free)

    def of(self, derivations: Tensor) -> Tensor:
        """(B, D) log-probabilities of (B, D, 4) derivations, which are padded with -1."""
        forms, a, b, c = derivations.clamp_min(0).unbind(-1)
        examples = torch.arange(len(forms), device=forms.device)[:, None].expand_as(forms)
        triple = forms >= Form.TRIPLE_SUM
        thirds = self.third_terms(examples[triple], forms[triple], a[triple], b[triple]).gather(1, c[triple][:, None])
        firsts = self.firsts[examples, forms, a, b]
        return firsts + torch.zeros_like(firsts).masked_scatter(triple, thirds)

    def best(self, form_scores: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The joint log-probabilities (B, K) of the likeliest (B, K, 4) derivations, under (B, forms) scores."""
        scores, flat = (form_scores[..., None, None] + self.firsts).flatten(1).topk(min(count, self.firsts[0].numel()))
        forms, a, b = torch.unravel_index(flat, self.firsts.shape[1:])
        examples = torch.arange(len(forms), device=forms.device)[:, None].expand_as(forms)
        triple, c = forms >= Form.TRIPLE_SUM, torch.zeros_like(a)
        third_scores, c[triple] = self.third_terms(examples[triple], forms[triple], a[triple], b[triple]).max(1)
        scores[triple] += third_scores
        return scores, torch.stack([forms, a, b, c], -1)


class FormHead(nn.Module):
    """Terms are scored in pairs, since "42–27" belongs together. The larger of a difference comes first by rule."""

    def __init__(self, width: int, summary_width: int, pair_width: int = 32) -> None:
        super().__init__()
        self.pair_width = pair_width
        self.context = nn.Linear(summary_width, width)
        self.terms = nn.Sequential(nn.Linear(width, width), nn.GELU())
        self.roles = nn.Linear(width, 2 + 2 * PAIRED + TRIPLES, bias=False)
        self.sides = nn.Linear(width, 2 * pair_width)
        self.relation = nn.Linear(PAIR_FEATURES, pair_width, bias=False)
        self.pairs = nn.Linear(pair_width, PAIRED + TRIPLES, bias=False)

    def forward(self, states: Tensor, summary: Tensor, pairs: Tensor, attributes: Tensor) -> Fillings:
        terms = self.terms(states + self.context(summary)[:, None])
        single, as_a, as_b, as_c = self.roles(terms).float().mT.split([2, PAIRED, PAIRED, TRIPLES], 1)
        left, right = self.sides(terms).chunk(2, -1)
        hidden = (self.relation(pairs) + left[:, :, None] + right[:, None]).relu_()
        joint, thirds = self.pairs(hidden).float().permute(0, 3, 1, 2).split([PAIRED, TRIPLES], 1)
        joint = joint + as_a[..., None] + as_b[:, :, None]
        # Which of the two was named first matters to the scorer, but not to the result.
        logits = torch.cat([single[..., None].expand(-1, -1, -1, joint.shape[-1]), joint.logaddexp(joint.mT)], 1)
        valid = _valid(attributes)
        firsts = masked_log_softmax(logits.flatten(2), valid.flatten(2)).view_as(valid)
        return Fillings(firsts, thirds + as_c[:, :, None], ~attributes[..., 0].isnan())


def possible_forms(fillings: Fillings) -> Tensor:
    return fillings.firsts.flatten(2).amax(2) > IMPOSSIBLE / 2


def _valid(attributes: Tensor) -> Tensor:
    """(B, forms, N, N): the a and b that each form can take."""
    value, day, kind = (attributes[..., ATTRIBUTES.index(name)] for name in ("value", "day", "kind"))
    a, b, order = value[:, :, None], value[:, None], torch.arange(value.shape[1], device=value.device)
    ordered = (order[:, None] < order) & ~(a + b).isnan()
    dated = (kind == Kind.MONTH)[:, :, None] & (kind == Kind.MONTH)[:, None] & (day[:, :, None] > day[:, None])
    valid = {
        Form.COPY: ~a.isnan() & (order == 0),
        Form.NEGATION: (a > 0) & (a < 100) & (order == 0),
        Form.DIFFERENCE: (a > b) | ((a == b) & ordered),
        Form.NEGATED_SUM: ordered & (a > 0) & (b > 0) & (a + b <= 100.0001),
        Form.DAYS: dated,
        Form.MONTHS: dated,
    }
    return torch.stack([valid.get(form, ordered) for form in Form], 1)

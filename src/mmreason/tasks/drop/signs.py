"""MTMSN's arithmetic: a sign for each number, a beam search over them, and a reranker of whole expressions."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason.data.examples import Batch
from mmreason.nn.attention.pooling import AttentionPooling
from mmreason.nn.layers import gelu_block
from mmreason.nn.marginal import log_marginal, masked_log_softmax
from mmreason.nn.search import beam_search
from mmreason.nn.sequences import Tensors
from mmreason.tasks.drop.arithmetic import SCALE, SIGNED_SUMS, SIGNS, Form
from mmreason.tasks.drop.config import Mtmsn

UNUSED, PLUS, MINUS, END = range(4)
_SIGN = {PLUS: 1, MINUS: -1}
_CLASSES = [
    [PLUS if sign > 0 else MINUS for sign in SIGNS[form] if form in SIGNED_SUMS] + [UNUSED] * 3 for form in Form
]

Expression = dict[int, int]  # from the index of a number to PLUS or MINUS


def sign_likelihoods(log_probabilities: Tensor, mask: Tensor, terms: Tensor, classes: Tensor) -> Tensor:
    """(B, D) for D labellings of (B, N, C) numbers: the (B, D, K) `terms` get `classes`, and the rest class 0."""
    unused = log_probabilities[..., UNUSED]
    gains = (log_probabilities - unused[..., None]).flatten(1)
    chosen = gains.gather(1, (terms * log_probabilities.shape[-1] + classes).flatten(1)).view_as(terms)
    return (unused * mask).sum(1, keepdim=True) + chosen.sum(-1)


def search_signs(signs: Tensor, mask: Tensor, beam: int, max_terms: int) -> list[list[tuple[Expression, float]]]:
    """The likeliest labellings with 1 to `max_terms` terms, and their log-probabilities, under (B, N, 3) `signs`."""
    table = F.pad(signs.masked_fill(~mask[..., None], -torch.inf), (0, 1), value=-torch.inf)
    table[..., UNUSED].masked_fill_(~mask, 0.0)
    ending = table.new_tensor([-torch.inf] * END + [0.0]).expand(len(table), 1, -1)

    def step(tokens: Tensor, state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
        terms = state["terms"] + ((tokens == PLUS) | (tokens == MINUS))
        at = int(state["at"][0, 0])
        is_full, needs_one = terms >= max_terms, (terms == 0) & (context["last"] == at)
        banned = torch.stack([needs_one, is_full, is_full, terms == 0], -1)
        return context["table"][:, at, None].masked_fill(banned, -torch.inf), {"terms": terms, "at": state["at"] + 1}

    last = (mask * torch.arange(mask.shape[1], device=mask.device)).amax(1, keepdim=True)
    state = dict.fromkeys(["terms", "at"], torch.zeros_like(last))
    context = {"table": torch.cat([table, ending], 1), "last": last}
    found = beam_search(step, state, context, start=UNUSED, end=END, beam=beam, max_length=mask.shape[1] + 1)
    return [[({i: sign for i, sign in enumerate(h.tokens) if sign}, h.score) for h in kept] for kept in found]


class SignHead(nn.Module):
    def __init__(self, width: int, context_width: int, options: Mtmsn) -> None:
        super().__init__()
        self.beam, self.max_terms, self.reranks = options.beam, options.max_terms, options.rerank
        self.signs = gelu_block(2 * width + context_width, width, 3)
        if self.reranks:
            self.sign_vectors, self.pooling = nn.Embedding(3, 2 * width), AttentionPooling(2 * width)
            self.reranker = gelu_block(2 * width + context_width, width, 1, bias=False)

    def forward(self, numbers: Tensor, context: Tensor) -> Tensor:
        features = torch.cat([numbers, context[:, None].expand(-1, numbers.shape[1], -1)], -1)
        return self.signs(features).float().log_softmax(-1)

    def log_likelihood(self, numbers: Tensor, context: Tensor, batch: Batch) -> Tensor:
        signs, mask, derivations = self(numbers, context), batch["number_mask"], batch["derivations"]
        forms, terms = derivations[..., 0], derivations[..., 1:].clamp_min(0)
        classes = forms.new_tensor([row[:3] for row in _CLASSES])[forms.clamp_min(0)]
        right = (forms >= 0) & (classes[..., 0] != UNUSED)
        likelihood = log_marginal(sign_likelihoods(signs, mask, terms, classes), right)
        if not self.reranks:
            return likelihood
        # The beam comes from the same pass, with no gradient; the authors' code runs the encoder twice.
        candidates = [[e for e, _ in kept] for kept in search_signs(signs.detach(), mask, self.beam, self.max_terms)]
        correct = torch.zeros(len(mask), self.beam, dtype=torch.bool)
        for i, (kept, passage, target) in enumerate(zip(candidates, batch["passages"], batch["targets"], strict=True)):
            for k, expression in enumerate(kept):
                value = sum(_SIGN[sign] * passage.quantities[number].value for number, sign in expression.items())
                correct[i, k] = abs(value - target) < 0.5 / SCALE
            if right[i].any() and not correct[i].any():
                gold = int(right[i].float().multinomial(1))
                labelling = zip(terms[i, gold].tolist(), classes[i, gold].tolist(), strict=True)
                kept[self.beam - 1 :] = [{number: sign for number, sign in labelling if sign}]
                correct[i, len(kept) - 1] = True
        return likelihood + log_marginal(self._rerank(numbers, context, candidates), correct.to(mask.device))

    def best(self, numbers: Tensor, context: Tensor, mask: Tensor) -> list[tuple[dict[int, int], float]]:
        """For each example, +1 or -1 by the index of each term, and the probability of that."""
        found = search_signs(self(numbers, context), mask, self.beam, self.max_terms)
        reranked = self._rerank(numbers, context, [[e for e, _ in kept] for kept in found]) if self.reranks else None
        results: list[tuple[dict[int, int], float]] = []
        for i, kept in enumerate(found):
            if not kept:
                results.append(({}, 0.0))
                continue
            probabilities = numbers.new_tensor([score for _, score in kept], dtype=torch.float32).exp()
            # The paper's softmax is of probabilities, not of their logs, which leaves the reranker the larger say.
            k = 0 if reranked is None else int((probabilities.log_softmax(0) + reranked[i, : len(kept)]).argmax())
            results.append(({number: _SIGN[sign] for number, sign in kept[k][0].items()}, float(probabilities[k])))
        return results

    def _rerank(self, numbers: Tensor, context: Tensor, candidates: list[list[Expression]]) -> Tensor:
        """(B, beam) log-probabilities."""
        table = torch.zeros(len(numbers), self.beam, max(3, self.max_terms), 2, dtype=torch.long)
        for i, kept in enumerate(candidates):
            for k, expression in enumerate(kept):
                table[i, k, : len(expression)] = torch.tensor(list(expression.items()))
        terms, classes = table.to(numbers.device).unbind(-1)
        examples = torch.arange(len(numbers), device=numbers.device)[:, None, None]
        pooled = self.pooling(numbers[examples, terms] + self.sign_vectors(classes), classes != UNUSED)
        logits = self.reranker(torch.cat([pooled, context[:, None].expand(-1, self.beam, -1)], -1))[..., 0]
        return masked_log_softmax(logits, classes[..., 0] != UNUSED)

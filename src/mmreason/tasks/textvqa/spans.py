"""The default network with DROP's multi-span extractor as its way to copy, so that an answer's words may lie apart."""

import torch
from torch import Tensor

from mmreason import registry
from mmreason.data.batches import pad
from mmreason.data.examples import Batch
from mmreason.errors import InputError
from mmreason.nn.heads.copy import CopyHead
from mmreason.nn.heads.multi_span import SpanScores
from mmreason.nn.marginal import log_marginal, mean_loss
from mmreason.tasks.textvqa.candidates import places_of
from mmreason.tasks.textvqa.explain import TextVqaPrediction
from mmreason.tasks.textvqa.model import RunsNetwork
from mmreason.tasks.textvqa.runs_encoding import RunsEncoding


class SpansNetwork(RunsNetwork):
    """The head has one slot, which means "copy what the extractor finds"."""

    def build_heads(self, encoding: RunsEncoding) -> None:
        config, hidden = encoding.config.model, self.text.width
        if not encoding.copies:
            raise InputError("model.spans extracts OCR tokens, but this model copies none")
        self.longest_run, self.head = config.longest_run, CopyHead(hidden, len(self.answers), 1)
        self.spans = registry.build("spans", config.spans or {}, hidden, hidden, config.width)

    def loss(self, batch: Batch) -> Tensor:
        choices, spans = self._scores(batch)
        places = [places_of(*pair, self.longest_run) for pair in zip(batch["tokens"], batch["answers"], strict=True)]
        gold = pad([pad(found or [[(-1, -1)]], fill=-1) for found in places], fill=-1).to(choices.device)
        copying = choices[:, -1] + self.spans.log_likelihood(spans, gold)
        naming = log_marginal(choices, torch.nn.functional.pad(batch["scores"][:, : len(self.answers)] > 0, (0, 1)))
        return mean_loss(copying.logaddexp(naming))

    def answer(self, batch: Batch) -> list[TextVqaPrediction]:
        choices, scores = self._scores(batch)
        found = self.spans.extract(scores, words=lambda i, start, end: batch["tokens"][i][start : end + 1])
        predictions = []
        for tokens, spans, probabilities in zip(batch["tokens"], found, choices.exp(), strict=True):
            options = [TextVqaPrediction("", "", source="none")]
            if self.answers:
                best = int(probabilities[:-1].argmax())
                options.append(TextVqaPrediction("", self.answers[best], float(probabilities[best])))
            if spans:
                positions = [i for span in sorted(spans) for i in range(span.start, span.end + 1)]
                sureness = float(probabilities[-1]) * min(1.0, len(spans) * sum(span.probability for span in spans))
                text = " ".join(tokens[i] for i in positions).lower()
                options.append(TextVqaPrediction("", text, sureness, "", "copied", positions))
            predictions.append(max(options, key=lambda option: option.confidence))
        return predictions

    def _scores(self, batch: Batch) -> tuple[Tensor, SpanScores]:
        read, mask = self.read(batch), batch["token_mask"]
        return self.head(read.summary, mask[:, :1]).log_softmax(-1), self.spans(
            read.firsts, read.lasts, read.summary, mask
        )

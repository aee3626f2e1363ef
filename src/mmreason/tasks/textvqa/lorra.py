"""LoRRA (Singh et al., 2019): Pythia or BAN, with a branch that reads OCR tokens and a head that can copy one."""

import torch
from torch import Tensor, nn

from mmreason.data.examples import Batch
from mmreason.data.vectors import WordVectors
from mmreason.data.vocabulary import Vocabulary
from mmreason.errors import InputError
from mmreason.nn.attention.guided import BilinearAttention, QuestionGuidedAttention
from mmreason.nn.attention.pooling import AttentionPooling
from mmreason.nn.heads.copy import CopyHead
from mmreason.nn.layers import normalized_relu
from mmreason.nn.marginal import IMPOSSIBLE
from mmreason.nn.precision import lstm_precision
from mmreason.nn.pretrained import Pretrained
from mmreason.tasks.textvqa.explain import TextVqaPrediction
from mmreason.tasks.textvqa.lorra_encoding import LorraEncoding


class QuestionWords(Pretrained):
    def __init__(self, words: Vocabulary, width: int, glove: str | None) -> None:
        super().__init__(glove)
        self.words, self.vectors = words.words, nn.Embedding(len(words), width)
        nn.init.normal_(self.vectors.weight, std=0.4)  # as GloVe's are

    def load_weights(self, source: str) -> None:
        glove = WordVectors(source)
        if glove.width != self.vectors.embedding_dim:
            raise InputError(f"its vectors have width {glove.width}; set model.lorra.word_width to that")
        for row, vector in zip(self.vectors.weight.detach(), map(glove.get, self.words), strict=True):
            if vector is not None:
                row.copy_(torch.tensor(vector))

    def forward(self, words: Tensor) -> Tensor:
        return self.vectors(words)


class Lorra(nn.Module):
    """Its branches are those of the inputs that the model uses."""

    def __init__(self, encoding: LorraEncoding) -> None:
        super().__init__()
        config, features = encoding.config.model, encoding.feature_widths
        options, self.answers, self.slots = config.lorra, encoding.answers, config.slots
        lstm, joint, words = options.lstm_width, options.joint_width, options.word_width
        is_ban, reads = options.fusion == "ban" and bool(features), encoding.needs.ocr
        if not options.question and (is_ban or not (features or reads)):
            raise InputError("without the question, LoRRA needs pictures or OCR, and the fusion 'pythia'")
        self.words = QuestionWords(encoding.words, words, encoding.config.data.glove) if options.question else None
        self.lstm = nn.LSTM(words, lstm, batch_first=True) if options.question else None
        self.no_question = None if options.question else nn.Parameter(torch.randn(2 * lstm))
        has_summary = reads or not is_ban
        scorer = nn.Sequential(nn.Linear(lstm, lstm // 2), nn.ReLU(), nn.Linear(lstm // 2, 2, bias=False))
        self.pooling = AttentionPooling(lstm, scorer) if options.question and has_summary else None
        self.question = normalized_relu(2 * lstm, joint) if has_summary else None
        self.fc7 = _passing_on(features["regions"]) if "regions" in features else nn.Identity()
        self.ban_items = "regions" if "regions" in features else "grid"
        self.ban = BilinearAttention(features[self.ban_items], lstm, options.glimpses) if is_ban else None
        self.attentions = nn.ModuleDict(
            {name: QuestionGuidedAttention(width, 2 * lstm, joint) for name, width in features.items() if not is_ban}
        )
        self.picture = normalized_relu(sum(features.values()), joint) if self.attentions else None
        vector = encoding.vector_width or words
        learns_vectors = reads and not encoding.vector_width
        self.subwords = nn.EmbeddingBag(options.subword_buckets, vector) if learns_vectors else None
        if self.subwords is not None:
            nn.init.normal_(self.subwords.weight, std=0.1)  # so that a rare subword adds little noise
        self.ocr_attention = QuestionGuidedAttention(vector, 2 * lstm, joint, sigmoid=True) if reads else None
        self.ocr = normalized_relu(vector + self.slots, joint) if reads else None
        fused = lstm * is_ban + joint * (bool(self.attentions) + reads) or joint
        # The paper adds the logits of two classifiers, which is one classifier over both hidden layers.
        self.hidden = nn.ModuleList([normalized_relu(fused, words), normalized_relu(fused, joint)])
        self.head = CopyHead(words + joint, len(self.answers), self.slots * encoding.copies)

    def forward(self, batch: Batch) -> Tensor:
        if self.words is not None and self.lstm is not None:
            with lstm_precision():
                states = self.lstm(self.words(batch["words"]))[0]
            question = states[:, 0] if self.pooling is None else self.pooling(states, batch["word_mask"])
        elif self.no_question is not None:
            question = self.no_question.expand(len(batch["words"]), -1)
        items = {"grid": batch.get("grid"), "regions": self.fc7(batch.get("regions"))}
        gate = None if self.question is None else self.question(question)
        parts = []
        if self.ban is not None:
            parts.append(self.ban(items[self.ban_items], batch[f"{self.ban_items}_mask"], states, batch["word_mask"]))
        if self.picture is not None:
            seen = [attend(items[name], batch[f"{name}_mask"], question) for name, attend in self.attentions.items()]
            parts.append(self.picture(torch.cat(seen, -1)) * gate)
        if self.ocr is not None:
            parts.append(self.ocr(self._read(batch, question)) * gate)
        fused = torch.cat(parts, -1) if parts else gate
        return self.head(torch.cat([layer(fused) for layer in self.hidden], -1), batch["slot_mask"])

    def loss(self, batch: Batch) -> Tensor:
        return self.head.loss(self(batch), batch["scores"])

    def answer(self, batch: Batch) -> list[TextVqaPrediction]:
        predictions = []
        for tokens, logit, output in zip(batch["tokens"], *self(batch).max(1), strict=True):
            slot, confidence = int(output) - len(self.answers), float(logit.sigmoid())
            if logit <= IMPOSSIBLE:
                predictions.append(TextVqaPrediction("", "", source="none"))
            elif slot < 0:
                predictions.append(TextVqaPrediction("", self.answers[output], confidence))
            else:
                predictions.append(TextVqaPrediction("", tokens[slot].lower(), confidence, "", "copied", [slot]))
        return predictions

    def _read(self, batch: Batch, question: Tensor) -> Tensor:
        """The attended tokens' vectors, and then the attention on each slot: the only clue to which one to copy."""
        assert self.ocr_attention is not None
        mask = batch["token_mask"]
        if self.subwords is None:
            vectors = batch["token_vectors"]
        else:
            vectors = self.subwords(batch["subwords"], batch["subword_offsets"]).unflatten(0, mask.shape)
        order = torch.eye(mask.shape[1], self.slots, device=mask.device).expand(len(mask), -1, -1)
        return self.ocr_attention(vectors, mask, question, torch.cat([vectors, order], -1))


def _passing_on(width: int) -> nn.Module:
    """The detector's own fc7 is published only as a pickle, so this one starts as the identity."""
    layer = nn.Linear(width, width)
    nn.init.eye_(layer.weight)
    nn.init.zeros_(layer.bias)
    return nn.Sequential(layer, nn.ReLU())

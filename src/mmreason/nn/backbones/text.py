"""Any Hugging Face text encoder."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmreason.nn.dropout import Dropout
from mmreason.nn.precision import float32_attention
from mmreason.nn.pretrained import Pretrained, hugging_face_config

POSITIONS_PER_PASS = 100


class TextStates(NamedTuple):
    layers: tuple[Tensor, ...]  # (B, T, D) each: the embeddings, then every layer
    summary: Tensor  # (B, D): the pooler's output, or else the first position


class TextEncoder(Pretrained):
    """`architecture` is the model's config as a dict, so building one needs no network.

    `layers` keeps only the lowest ones, and `frozen_layers` trains none of the lowest ones. With no `model`, it is a
    BERT of `width` that starts from random weights. `inner_dropout` acts on attention weights; any above 0 costs a CPU
    its fused attention.
    """

    def __init__(
        self,
        architecture: dict[str, Any],
        pooler: bool = False,
        *,
        model: str | None = None,
        layers: int | None = None,
        width: int = 64,
        dropout: float = 0.0,
        inner_dropout: float = 0.0,
        frozen_words: bool = True,
        frozen_layers: int = 0,
    ) -> None:
        from transformers import AutoModel  # takes seconds, which other tasks shouldn't pay

        super().__init__(model)
        self.untied = () if model else ("network.embeddings.word_",)  # each task then learns its own pieces
        sizes = {"hidden_size": width, "intermediate_size": 2 * width, "num_attention_heads": 4, "num_hidden_layers": 2}
        config = hugging_face_config(architecture if model else architecture | sizes)
        if layers is not None:
            if layers < 1 or (model and layers > config.num_hidden_layers):
                raise ValueError(f"layers must be from 1 to {config.num_hidden_layers}, not {layers}")
            config.num_hidden_layers = layers
        for key in config.to_dict():
            if "dropout" in key and isinstance(getattr(config, key), float):
                setattr(config, key, inner_dropout if "attention" in key else dropout)
        self.network = AutoModel.from_config(config, dtype="float32", trust_remote_code=False)
        self.width, self.has_types = config.hidden_size, getattr(config, "type_vocab_size", 0) > 1
        if not pooler and hasattr(self.network, "pooler"):
            self.network.pooler = None
        for parent in list(self.network.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Dropout:
                    setattr(parent, name, Dropout(child.p))
        if model and frozen_words:
            self.network.get_input_embeddings().requires_grad_(False)
        if frozen_layers:
            self.network.embeddings.requires_grad_(False)
            stack = next(part for part in self.network.modules() if isinstance(part, nn.ModuleList))
            stack[:frozen_layers].requires_grad_(False)

    def load_weights(self, source: str) -> None:
        from transformers import AutoModel

        pretrained = AutoModel.from_pretrained(source, trust_remote_code=False).state_dict()
        self.network.load_state_dict({name: pretrained[name] for name in self.network.state_dict()})

    def forward(
        self, ids: Tensor, mask: Tensor, types: Tensor | None = None, added: Tensor | None = None
    ) -> TextStates:
        """Padding comes last in each row, and its states are undefined. `added` is summed with the word embeddings."""
        inputs = {"attention_mask": mask}
        if added is None:
            inputs["input_ids"] = ids
        else:
            inputs["inputs_embeds"] = self.network.get_input_embeddings()(ids) + added
        if types is not None and self.has_types:
            inputs["token_type_ids"] = types
        lengths, order = mask.sum(1).sort(stable=True)
        sizes = _runs(lengths.tolist()) if ids.device.type == "cpu" else [len(ids)]
        if len(sizes) == 1:
            return self._encode(inputs)
        # A CPU pays for padding in full, so rows of unlike length go through apart.
        parts = [
            self._encode({name: value[rows, : int(run[-1])] for name, value in inputs.items()})
            for rows, run in zip(order.split(sizes), lengths.split(sizes), strict=True)
        ]
        back = order.argsort()

        def joined(states: tuple[Tensor, ...]) -> Tensor:
            return torch.cat([F.pad(part, (0, 0, 0, ids.shape[1] - part.shape[1])) for part in states])[back]

        layers = tuple(map(joined, zip(*(part.layers for part in parts), strict=True)))
        return TextStates(layers, torch.cat([part.summary for part in parts])[back])

    def _encode(self, inputs: dict[str, Tensor]) -> TextStates:
        with float32_attention():
            output = self.network(**inputs, output_hidden_states=True)
        pooled = getattr(output, "pooler_output", None)
        return TextStates(output.hidden_states, output.last_hidden_state[:, 0] if pooled is None else pooled)


def _runs(lengths: list[int]) -> list[int]:
    """The sizes of runs of ascending lengths, cut wherever that saves more padding than another pass costs."""
    saved, cut = max((cut * (lengths[-1] - length), cut) for cut, length in enumerate(lengths, 1))
    return [*_runs(lengths[:cut]), *_runs(lengths[cut:])] if saved > POSITIONS_PER_PASS else [len(lengths)]

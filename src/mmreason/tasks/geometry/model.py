"""The network that writes a program. With the paper's parts it is PGPSNet."""

import torch
from torch import Tensor, nn

from mmreason import registry
from mmreason.data.examples import Batch
from mmreason.errors import InputError
from mmreason.nn import Hypothesis, Memory, Writer
from mmreason.nn.sequences import Tensors, masked_mean
from mmreason.tasks.geometry.config import GeometryModel, GeometrySearch
from mmreason.tasks.geometry.encoding import END, PAD, START, GeometryEncoding
from mmreason.tasks.geometry.grammar import program_grammar


class GeometryNetwork(nn.Module):
    """Embeddings → encoder → (the diagram's vector, first) → mixer → decoder → head."""

    def __init__(self, config: GeometryModel, encoding: GeometryEncoding) -> None:
        super().__init__()
        self.symbols, self.feature_dropout = tuple(encoding.symbols), config.feature_dropout
        self.embedding = nn.EmbeddingBag(len(encoding.vocabulary), config.width, mode="sum", padding_idx=0)
        self.embedding.weight.data *= 0.3  # several are summed
        self.encoder = config.encoder and registry.build(
            "encoder", config.encoder, config.width, len(encoding.relations)
        )
        self.text_width: int = self.encoder.width if self.encoder else config.width
        self.vision = config.vision and registry.build("vision", config.vision, self.text_width)
        self.no_diagram = nn.Parameter(torch.zeros(self.text_width)) if self.vision else None
        self.mixer = config.mixer and registry.build("encoder", config.mixer, self.text_width)
        if any(getattr(encoder, "stride", 1) > 1 for encoder in (self.encoder, self.mixer)):
            raise InputError("geometry points at input positions, so it can't use an encoder that pools them")
        width = self.mixer.width if self.mixer else self.text_width
        self.decoder = registry.build("decoder", config.decoder, width)
        self.head = registry.build(
            "head", config.head, len(self.symbols), width, self.decoder.width, self.decoder.output_width
        )
        self.writer = Writer(self.decoder, self, START, config.posterior)

    def read_text(self, batch: Batch) -> Memory:
        features, mask = batch["features"], batch["mask"]
        relations = batch["relations"].float() if "relations" in batch else None
        if self.training and self.feature_dropout:
            features = features * (torch.rand(features.shape, device=features.device) >= self.feature_dropout)
            if relations is not None:  # a relation is hidden from a whole problem, which needs few random numbers
                chances = torch.rand(len(relations), 1, 1, relations.shape[-1], device=relations.device)
                relations *= chances >= self.feature_dropout
        states = self.embedding(features.flatten(0, 1)).unflatten(0, mask.shape)
        return (
            self.encoder(states, mask, relations) if self.encoder else Memory(states, mask, masked_mean(states, mask))
        )

    def read(self, batch: Batch) -> tuple[Memory, Tensors]:
        """The problem's memory, and the head's candidates."""
        memory, pointers = self.read_text(batch), batch["pointers"]
        if self.vision and self.no_diagram is not None:
            diagrams = self.no_diagram.expand(len(pointers), -1)
            if "pixels" in batch:
                diagrams = diagrams.index_copy(0, batch["drawn"], self.vision(batch["pixels"]).to(diagrams.dtype))
            states = torch.cat([diagrams[:, None], memory.states], 1)
            memory, pointers = (
                Memory(states, nn.functional.pad(memory.mask, (1, 0), value=True), memory.summary),
                pointers + 1,
            )
        if self.mixer:
            memory = self.mixer(memory.states, memory.mask)
        return memory, self.head.candidates(memory.states, pointers, batch["pointer_mask"])

    def forward(self, batch: Batch) -> Tensor:
        """Log-probabilities (B, L, C) of each target token, given those before it."""
        memory, candidates = self.read(batch)
        return self.writer.force(batch["targets"], batch["targets"] != PAD, memory, candidates, every_token=True)[0]

    def search(self, batch: Batch, config: GeometrySearch) -> list[list[Hypothesis]]:
        grammar = program_grammar(self.symbols, batch["pointers"].shape[1]) if config.grammar else None
        return self.writer.search(
            *self.read(batch), end=END, constraint=grammar, beam=config.beam, max_length=config.max_length
        )

    def embed(self, tokens: Tensor, context: Tensors) -> Tensor:
        return self.head.embed(tokens, context)

    def classify(self, outputs: Tensor, context: Tensors) -> Tensor:
        return self.head(outputs.flatten(1, -2), context).unflatten(1, outputs.shape[1:-1])

"""A whole task in one file: sort a string of digits. Its data is <split>.json, from ids to such strings."""

import math
from dataclasses import dataclass, field
from random import Random

from torch import nn

from mmreason import InputError, registry
from mmreason.data.batches import length_mask, pad
from mmreason.data.examples import Encoding, Example
from mmreason.data.files import read_json
from mmreason.engine.report import rates_with_intervals
from mmreason.engine.task import Flag, MissingSplit, Prediction, Task
from mmreason.nn import Speller
from mmreason.schema import Config, Part, Stage, part

START, END = 10, 11  # after the ten digits


@dataclass
class SortingModel:
    encoder: Part = part("encoder", {"name": "transformer", "width": 64, "layers": 1, "dropout": 0.0})
    decoder: Part = part("decoder", {"name": "transformer", "width": 64, "layers": 2, "dropout": 0.0})


@dataclass
class SortingConfig(Config):
    train: Stage = field(default_factory=lambda: Stage(steps=200, optimizer="muon", lr=8e-3))
    model: SortingModel = field(default_factory=SortingModel)


class SortingEncoding(Encoding):
    """It learns nothing from the data, so it needs no `learn`, `save` or `load` of its own."""

    def encode(self, inputs, gold=None):
        row = {"digits": [int(digit) for digit in inputs["digits"]], "length": len(inputs["digits"])}
        return row if gold is None else row | {"targets": [*map(int, gold["answer"]), END]}

    def collate(self, rows):
        batch = {"digits": pad([row["digits"] for row in rows]), "mask": length_mask([row["length"] for row in rows])}
        return batch | ({"targets": pad([row["targets"] for row in rows])} if "targets" in rows[0] else {})


class SortingNetwork(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.embedding = nn.Embedding(10, 64)
        self.encoder = registry.build("encoder", config.encoder, 64)
        self.speller = Speller(registry.build("decoder", config.decoder, self.encoder.width), END + 1, START, False)

    def forward(self, batch):
        return self.encoder(self.embedding(batch["digits"]), batch["mask"])

    def loss(self, batch):
        real = nn.functional.pad(batch["mask"], (1, 0), value=True)
        return -self.speller(batch["targets"], real, self(batch)).log_probabilities[real].mean()


class SortingTask(Task):
    schema, metrics, test_splits, suffixes = SortingConfig, ("accuracy",), ("test",), (".json",)
    flags = (Flag(("--digits",), "digits", "such as 3141"),)

    def read(self, path, split):
        if not (file := path / f"{split or 'test'}.json").exists():
            raise MissingSplit(f"{file} does not exist")
        return self.read_file(file)

    def read_file(self, path):
        return [self.example(name, digits) for name, digits in read_json(path).items()]

    def typed_inputs(self, digits=""):
        if not (isinstance(digits, str) and digits.isascii() and digits.isdigit()):
            raise InputError(f"'{digits}' is not a string of digits")
        return {"digits": digits}

    def example(self, name, digits):
        return Example(name, self.typed_inputs(digits), {"answer": "".join(sorted(digits))})

    def generate(self, count, seed):
        random = Random(seed)
        return [self.example(str(i), str(random.randrange(10 ** random.randint(3, 6)))) for i in range(count)]

    def identity(self, inputs):
        return inputs["digits"]

    def encoding_class(self):
        return SortingEncoding

    def build_network(self, encoding):
        return SortingNetwork(self.config.model)

    def decode(self, network, encoding, batch, inputs):
        search = self.config.search
        found = network.speller.search(network(batch), end=END, beam=search.beam, max_length=search.max_length)
        return [
            Prediction("", "".join(map(str, h[0].tokens)), math.exp(h[0].score)) if h else Prediction() for h in found
        ]

    def score(self, examples, submissions):
        return rates_with_intervals([{"accuracy": submissions.get(e.id) == e.gold["answer"]} for e in examples])

"""DROP as the engine sees it. What needs torch is imported where it is used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmreason.data.examples import Batch, Encoding, Example, Inputs
from mmreason.data.records import RECORD_SUFFIXES
from mmreason.engine.task import Flag, Published, Task
from mmreason.errors import InputError, unknown
from mmreason.tasks.drop.arithmetic import Form
from mmreason.tasks.drop.config import DropConfig
from mmreason.tasks.drop.explain import DropPrediction
from mmreason.tasks.drop.labels import find_labels
from mmreason.tasks.drop.metrics import METRICS, OFFICIAL_SIZES, PUBLISHED_DEV, score_answers
from mmreason.tasks.drop.reader import inputs_of, plain, read_file, read_split
from mmreason.tasks.drop.synthetic import generate
from mmreason.tasks.drop.text import Text

if TYPE_CHECKING:
    from mmreason.tasks.drop.encoding import DropEncoding
    from mmreason.tasks.drop.model import SharedNetwork
    from mmreason.tasks.drop.module import DropModule
    from mmreason.tasks.drop.mtmsn import Mtmsn


class DropTask(Task):
    config: DropConfig
    schema = DropConfig
    metrics = METRICS
    test_splits = ("dev",)
    suffixes = RECORD_SUFFIXES
    without_gold = "it has no gold answer; only the official JSON can be scored, not the Hugging Face columns"
    flags = (Flag(("--passage",), "passage", "the passage's text"), Flag(("--question",), "question", "the question"))

    def read(self, path: Path, split: str | None) -> list[Example]:
        return read_split(path, split)

    def read_file(self, path: Path) -> list[Example]:
        return read_file(path)

    def typed_inputs(self, **fields: Any) -> Inputs:
        if strays := fields.keys() - {"passage", "question"}:
            raise unknown("field", min(strays), ["passage", "question"])
        return inputs_of(fields, fields)

    def generate(self, count: int, seed: str) -> list[Example]:
        return generate(count, seed)

    def identity(self, inputs: Inputs) -> str:
        """The passage alone, since a model that has met it has met its other questions' answers."""
        return plain(inputs["passage"])

    def encoding_class(self) -> type[Encoding]:
        from mmreason.tasks.drop.encoding import DropEncoding

        return DropEncoding

    def build_network(self, encoding: DropEncoding) -> SharedNetwork | Mtmsn:
        from mmreason.tasks.drop.model import SharedNetwork
        from mmreason.tasks.drop.mtmsn import Mtmsn

        return (SharedNetwork if encoding.is_shared else Mtmsn)(self.config.model, encoding.tokenizer.architecture)

    def build_module(self, network: SharedNetwork | Mtmsn, encoding: DropEncoding) -> DropModule:
        from mmreason.tasks.drop.module import DropModule

        return DropModule(network, self.config)

    def decode(
        self, network: SharedNetwork | Mtmsn, encoding: DropEncoding, batch: Batch, inputs: Sequence[Inputs]
    ) -> list[DropPrediction]:
        return [replace(answer, **given) for answer, given in zip(network.answer(batch), inputs, strict=True)]

    def score(self, examples: Sequence[Example], submissions: Mapping[str, Any]) -> dict[str, Any]:
        return score_answers(examples, submissions)

    def official_size(self, split: str) -> int | None:
        return OFFICIAL_SIZES.get(split)

    def published(self, split: str) -> list[Published]:
        return PUBLISHED_DEV if split == "dev" else []

    def statistics(self, examples: Sequence[Example]) -> dict[str, Any]:
        analysed = lru_cache(16)(Text)
        types, ways, skipped = Counter[str](), Counter[str](), []
        for example in examples:
            try:
                if example.fault or example.gold is None:
                    raise InputError(example.fault or "it has no answer")
                answer = example.gold["answers"][0]
                texts = analysed(example.inputs["passage"]), Text(example.inputs["question"])
                labels = find_labels(*texts, answer, self.config.model)
            except InputError as error:
                skipped.append(example.describe(error))
                continue
            types[answer["type"]] += 1
            ways.update(Form(form).name.lower().replace("_", " ") for form in set(labels.derivations[:, 0]))
            ways.update({"span": len(labels.spans) > 0, "count": labels.tally >= 0, "any": labels.exist})
        return {
            "passages": len({example.inputs["passage"] for example in examples if not example.fault}),
            "answer types": dict(types.most_common()),
            "percent with a label": {way: round(100 * count / len(examples), 2) for way, count in ways.most_common()},
            "skipped": skipped,
        }

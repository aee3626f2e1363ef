"""Geometry as the engine sees it. What needs torch is imported where it is used."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmreason.data.examples import Batch, Encoding, Example, Inputs
from mmreason.data.records import JSON_SUFFIXES
from mmreason.engine.task import Flag, Published, Task
from mmreason.errors import InputError, unknown
from mmreason.tasks.geometry.candidates import confidence, run_beam
from mmreason.tasks.geometry.config import GeometryConfig
from mmreason.tasks.geometry.explain import GeometryPrediction
from mmreason.tasks.geometry.metrics import ANSWER_TOLERANCE, METRICS, TEST_SIZES, published_rows, score_programs
from mmreason.tasks.geometry.reader import problem_inputs, read_problems, read_split, statement_of

if TYPE_CHECKING:
    from mmreason.tasks.geometry.encoding import GeometryEncoding
    from mmreason.tasks.geometry.model import GeometryNetwork
    from mmreason.tasks.geometry.module import GeometryModule


class GeometryTask(Task):
    config: GeometryConfig
    schema = GeometryConfig
    metrics = METRICS
    test_splits = ("test",)
    suffixes = JSON_SUFFIXES
    flags = (
        Flag(("--text",), "text", 'the problem, such as "Find AC."'),
        Flag(("--clause", "--clauses"), "clauses", 'a fact such as "AB=5"; repeat it, or separate facts by ;', True),
        Flag(("--diagram", "--image"), "diagram", "a picture of the diagram"),
    )

    def read(self, path: Path, split: str | None) -> list[Example]:
        return read_split(path, split, self.config.data.benchmark)

    def read_file(self, path: Path) -> list[Example]:
        return read_problems(path)

    def typed_inputs(self, **fields: Any) -> Inputs:
        from mmreason.data.images import given_picture

        if strays := fields.keys() - {"text", "clauses", "diagram", "image"}:
            raise unknown("field", min(strays), [flag.field for flag in self.flags])
        diagram = fields.get("diagram", fields.get("image"))
        diagram = None if diagram is None else given_picture(diagram)
        return problem_inputs(fields.get("text"), fields.get("clauses"), diagram)

    def generate(self, count: int, seed: str) -> list[Example]:
        from mmreason.tasks.geometry.synthetic import generate

        return generate(count, seed)

    def identity(self, inputs: Inputs) -> str:
        return "\n".join("".join(part.split()) for part in [inputs["text"], *sorted(inputs["clauses"])])

    def encoding_class(self) -> type[Encoding]:
        from mmreason.tasks.geometry.encoding import GeometryEncoding

        return GeometryEncoding

    def build_network(self, encoding: GeometryEncoding) -> GeometryNetwork:
        from mmreason.tasks.geometry.model import GeometryNetwork

        return GeometryNetwork(self.config.model, encoding)

    def build_module(self, network: GeometryNetwork, encoding: GeometryEncoding) -> GeometryModule:
        from mmreason.tasks.geometry.module import GeometryModule

        return GeometryModule(network, self.config, len(encoding.vocabulary))

    def decode(
        self, network: GeometryNetwork, encoding: GeometryEncoding, batch: Batch, inputs: Sequence[Inputs]
    ) -> list[GeometryPrediction]:
        predictions, search = [], self.config.search
        for problem, found in zip(inputs, network.search(batch, search), strict=True):
            statement = statement_of(problem)
            programs = encoding.programs(problem, [hypothesis.tokens for hypothesis in found])
            beam = run_beam(statement, programs, [hypothesis.score for hypothesis in found], search.verify)
            # In a plain beam a program that fails keeps its place, as the benchmark's Top-3 has it.
            ranked = [candidate for candidate in beam if candidate.answer is not None or not search.verify]
            prediction = GeometryPrediction(inputs=problem, numbers=statement.numbers, beam=beam, ranked=ranked)
            chosen = next((candidate for candidate in beam if candidate.answer is not None), None)
            if chosen and chosen.answer is not None:
                prediction.chosen, prediction.answer = chosen, chosen.answer
                prediction.confidence = confidence(beam, chosen.answer)
            predictions.append(prediction)
        return predictions

    def submission(self, prediction: GeometryPrediction) -> dict[str, Any]:
        programs, beam = ([candidate.program for candidate in group] for group in (prediction.ranked, prediction.beam))
        return {"answer": prediction.answer, "programs": programs, "beam": beam}

    def score(self, examples: Sequence[Example], submissions: Mapping[str, Any]) -> dict[str, Any]:
        return score_programs(examples, submissions)

    def official_size(self, split: str) -> int | None:
        return TEST_SIZES[self.config.data.benchmark] if split == "test" else None

    def published(self, split: str) -> list[Published]:
        return published_rows(self.config.data.benchmark) if split == "test" else []

    def training_notes(self, examples: Sequence[Example]) -> list[str]:
        missing = sum(example.inputs["diagram"] is None for example in examples)
        unread = "" if self.config.model.vision else " This recipe reads no diagrams."
        share = f"{missing:,} of {len(examples):,} training problems"
        return [f"{share} have no diagram, and are solved from their clauses.{unread}"]

    def statistics(self, examples: Sequence[Example]) -> dict[str, Any]:
        counts: Counter[str] = Counter()
        skipped, rejected = [], {}
        for example in examples:
            try:
                if example.fault:
                    raise InputError(example.fault)
                statement = statement_of(example.inputs)
            except InputError as error:
                skipped.append(example.describe(error))
                continue
            counts["with a diagram"] += example.inputs["diagram"] is not None
            if example.gold and example.gold["program"]:
                (gold,) = run_beam(statement, [example.gold["program"]], [0.0], verify=True)
                right = (
                    gold.solution is not None and abs(gold.solution.answer - example.gold["answer"]) < ANSWER_TOLERANCE
                )
                counts["with a program"] += 1
                counts["whose program gives the answer"] += right
                counts["whose program also passes the verifier"] += right and not gold.rejection
                if gold.rejection:
                    rejected[example.id] = gold.rejection
        types = Counter(example.gold["type"] for example in examples if example.gold)
        return {**counts, "rejected programs": rejected, "skipped": skipped, "types": dict(types.most_common())}

"""`score` and `inspect`: the verbs that need no model, and so no torch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mmreason.config import Recipe
from mmreason.data.examples import Example
from mmreason.data.sources import local_path
from mmreason.engine.report import Scores
from mmreason.engine.task import MissingSplit, Task, make_task
from mmreason.errors import InputError
from mmreason.progress import log


def score(
    task: str, gold: str | Path, predictions: str | Path, split: str | None = None, overrides: Sequence[str] = ()
) -> Scores:
    """Scores a predictions file. Every gold example counts, answered or not."""
    scorer = make_task(task, overrides=overrides)
    examples = read_gold(scorer, gold, split)
    submissions = scorer.read_submissions(Path(predictions).expanduser())
    ids = {example.id for example in examples}
    if ids.isdisjoint(submissions):
        raise InputError(f"no id in {predictions} is in {examples[0].source}; is this the right split?")
    for strays, meaning in [
        (ids - set(submissions), "have no prediction"),
        (set(submissions) - ids, "are not in the gold data"),
    ]:
        if strays:
            log.warning("%d ids %s, such as %s", len(strays), meaning, min(strays))
    try:
        return score_submissions(scorer, examples, submissions, split)
    except InputError as error:
        raise InputError(f"{predictions}: {error}") from None


def inspect(task: str, data: str | Path, config: Recipe = None, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """For each split: counts, skipped records, label coverage and upper bounds."""
    reader = make_task(task, config, overrides)
    return reader.inspect(read_splits(reader, local_path(data), ["train", "holdout", *reader.test_splits]))


def read_splits(task: Task, path: Path, names: Sequence[str]) -> dict[str, list[Example]]:
    """Those of the splits that the data has, which must be at least one."""
    splits, absences = {}, []
    for name in names:
        try:
            splits[name] = task.read(path, name)
        except MissingSplit as absence:
            absences.append(absence)
    if not splits:
        raise absences[0]
    return splits


def read_gold(task: Task, data: str | Path, split: str | None) -> list[Example]:
    examples = task.read(local_path(data), split)
    if not examples:
        raise InputError(f"{data} has no examples to score")
    unlabelled = [example for example in examples if example.gold is None]
    if len(unlabelled) == len(examples):
        raise InputError(examples[0].describe(examples[0].fault or task.without_gold))
    for example in unlabelled:
        log.warning(example.describe(f"{example.fault or 'it has no usable gold answer'}; it counts as wrong"))
    return examples


def score_submissions(
    task: Task, examples: Sequence[Example], submissions: Mapping[str, Any], split: str | None
) -> Scores:
    split = split or task.test_splits[0]
    is_official = len(examples) == task.official_size(split)
    return Scores(task.score(examples, submissions), task.metrics, task.published(split) if is_official else [])

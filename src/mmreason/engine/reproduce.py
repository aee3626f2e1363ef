"""`reproduce`: train with several seeds, and put the test scores beside the published ones."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from mmreason.config import Recipe
from mmreason.data.files import write_json
from mmreason.data.sources import local_path
from mmreason.engine.fit import fit
from mmreason.engine.report import Scores
from mmreason.engine.scoring import read_splits
from mmreason.engine.task import make_task
from mmreason.errors import InputError
from mmreason.progress import log


def reproduce(
    task: str,
    data: str | Path,
    config: Recipe = None,
    seeds: int = 1,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
) -> dict[str, Scores]:
    """The mean scores of each test split. Called again with the same `out`, it goes on where it stopped."""
    if seeds < 1:
        raise InputError(f"seeds must be at least 1, not {seeds}")
    reader = make_task(task, config, overrides)
    folder = Path("runs", f"{task}-reproduce") if out is None else Path(out).expanduser()
    splits = read_splits(reader, local_path(data), reader.test_splits)
    runs: dict[str, list[Scores]] = {split: [] for split in splits}
    sizes = {split: len(examples) for split, examples in splits.items()}
    if reader.official_size("train"):
        sizes["train"] = sum(map(len, read_splits(reader, local_path(data), ["train", "holdout"]).values()))
    for split, size in sizes.items():
        if reader.official_size(split) not in (None, size):
            log.warning("%s has %d examples, but the official one has %s", split, size, reader.official_size(split))
    for seed in range(reader.config.seed, reader.config.seed + seeds):
        run = folder / f"seed-{seed}"
        model = fit(task, data, config, [*overrides, f"seed={seed}"], run, resume=True)
        for split, scores in runs.items():
            scores.append(model.evaluate(data, split, run / f"{split}{reader.predictions_suffix}"))
    results = {split: Scores(_pool(scores), reader.metrics, reader.published(split)) for split, scores in runs.items()}
    write_json(folder / "results.json", results)
    return results


def _pool(runs: list[Scores]) -> dict[str, Any]:
    """The interval is the test set's sampling error. The spread between seeds is given beside it."""
    metrics = runs[0].metrics
    pooled: dict[str, Any] = {"n": runs[0]["n"], "seeds": len(runs)}
    pooled |= {metric: mean(run[metric] for run in runs) for metric in metrics}
    pooled["interval"] = {
        metric: [mean(run["interval"][metric][side] for run in runs) for side in (0, 1)]
        for metric in runs[0].get("interval", ())
    }
    if len(runs) > 1:
        spread = {metric: stdev(run[metric] for run in runs) for metric in metrics}
        pooled["variants"] = {f"  deviation over {len(runs)} seeds": spread}
    return pooled

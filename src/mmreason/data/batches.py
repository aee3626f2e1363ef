"""Training batches, bucketed by length. Batch k depends only on the seed and k, so a run resumes exactly."""

from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from random import Random
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from mmreason.data.examples import Batch, Encoding
from mmreason.schema import Config, Stage


def bucketed_epoch(lengths: Sequence[int], stage: Stage, seed: Sequence[int]) -> list[list[int]]:
    """Every index once, in shuffled batches of similar length. Their number is the same in every epoch."""
    generator = np.random.default_rng(seed)
    count = -(-len(lengths) // stage.batch_size)
    unsorted = np.array_split(generator.permutation(len(lengths)), count)
    batches = []
    for start in range(0, count, stage.bucket):
        group = unsorted[start : start + stage.bucket]
        bucket = sorted(np.concatenate(group).tolist(), key=lengths.__getitem__)
        cuts = _even_cuts([lengths[i] for i in bucket], len(group)) if stage.even_lengths else len(group)
        batches += [batch.tolist() for batch in np.array_split(bucket, cuts)]
    return [batches[i] for i in generator.permutation(count)]


def grouped_epoch(lengths: Sequence[int], groups: Sequence[int], stage: Stage, seed: Sequence[int]) -> list[list[int]]:
    """Like `bucketed_epoch`, but a group's examples come in runs of up to `stage.together`, and no run is split."""
    generator = np.random.default_rng(seed)
    members: dict[int, list[int]] = {}
    for index in generator.permutation(len(lengths)).tolist():
        members.setdefault(groups[index], []).append(index)
    most = min(stage.together, stage.batch_size)
    runs = [run.tolist() for group in members.values() for run in np.array_split(group, -(-len(group) // most))]
    runs = [runs[i] for i in generator.permutation(len(runs))]
    count = -(-len(lengths) // stage.batch_size)

    def split(runs: list[list[int]], parts: int) -> list[list[list[int]]]:
        cuts = [0, *_even_cuts([len(run) for run in runs], parts), len(runs)]
        return [runs[start:stop] for start, stop in pairwise(cuts)]

    unsorted, batches = split(runs, count), []
    for start in range(0, count, stage.bucket):
        bucket = unsorted[start : start + stage.bucket]
        ascending = sorted(chain(*bucket), key=lambda run: lengths[run[0]])
        batches += [list(chain(*batch)) for batch in split(ascending, len(bucket))]
    return [batches[i] for i in generator.permutation(count)]


def _even_cuts(lengths: list[int], parts: int) -> list[int]:
    """Where to cut lengths into parts of about equal sum, none of them empty."""
    totals, numbers = np.cumsum(lengths), np.arange(1, parts)
    cuts = np.searchsorted(totals, totals[-1] * numbers / parts, side="right")
    spare = np.maximum.accumulate(np.clip(cuts - numbers, 0, len(lengths) - parts))
    return list(spare + numbers)


def sorted_batches(lengths: Mapping[int, int], batch_size: int, usual_length: int) -> list[list[int]]:
    """Indices by length, in batches that shrink for long inputs so that memory stays bounded."""
    batches: list[list[int]] = []
    for index in sorted(lengths, key=lengths.__getitem__):
        if not batches or (len(batches[-1]) + 1) * max(lengths[index], usual_length) > batch_size * usual_length:
            batches.append([])
        batches[-1].append(index)
    return batches


class TrainingBatches(torch.utils.data.Dataset[Batch]):
    """An endless sequence: item k is a whole batch."""

    def __init__(self, rows: Any, encoding: Encoding, stage: str, config: Config) -> None:
        self.rows, self.encoding, self.stage, self.seed = rows, encoding, stage, config.seed
        self.settings = config.stages()[stage]
        self.lengths = rows.data["length"].to_pylist()
        grouped = self.settings.together > 1 and "group" in rows.column_names
        self.groups = rows.data["group"].to_pylist() if grouped else None
        self.per_epoch = -(-len(self.lengths) // self.settings.batch_size)
        self._epoch: tuple[int, list[list[int]]] = (-1, [])

    def __getitem__(self, index: int) -> Batch:
        epoch, position = divmod(index, self.per_epoch)
        if self._epoch[0] != epoch:
            seed = self.seed, epoch
            if self.groups is None:
                self._epoch = epoch, bucketed_epoch(self.lengths, self.settings, seed)
            else:
                self._epoch = epoch, grouped_epoch(self.lengths, self.groups, self.settings, seed)
        columns = self.rows[self._epoch[1][position]]
        rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
        random = Random(f"{self.seed} {self.stage} {index}")
        batch = self.encoding.training_batch(rows, self.stage, random)
        return batch | {"size": len(rows), "seed": random.getrandbits(62)}


def pad(items: Sequence[ArrayLike], dtype: type = np.int64, fill: float = 0) -> Tensor:
    """Stacks arrays, padding every axis to the longest."""
    arrays: list[np.ndarray] = [np.asarray(item, dtype) for item in items]
    padded = np.full((len(arrays), *map(max, zip(*(array.shape for array in arrays), strict=True))), fill, dtype)
    for target, array in zip(padded, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(padded)


def length_mask(lengths: Sequence[int]) -> Tensor:
    """True at real positions."""
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]

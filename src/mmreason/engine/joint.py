"""Several tasks in one run: every step takes a batch of each, and backbones that are configured alike are tied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import combinations
from typing import Any

import torch
from torch import Tensor, nn

from mmreason.data.batches import TrainingBatches
from mmreason.data.examples import Batch
from mmreason.engine.learner import Learner
from mmreason.engine.module import TaskModule
from mmreason.engine.optimizers import optimizer_over, parameter_groups
from mmreason.engine.task import Task
from mmreason.errors import InputError
from mmreason.progress import log
from mmreason.schema import Config, Stage

BACKBONES = ("text", "encoder", "vision")  # attributes of a network, and keys of its config


@dataclass
class JointConfig(Config):
    joint_stages: dict[str, Stage] = field(default_factory=dict)

    def stages(self) -> dict[str, Stage]:
        return self.joint_stages


def joint_config(tasks: Sequence[Task]) -> Config:
    """The first task's settings, with each stage as long as the longest that any task has."""
    first, stages = tasks[0].config, dict[str, Stage]()
    for task in tasks:
        if task.config.trainer != first.trainer:
            raise InputError(f"trainer.* belongs to the whole run, so it can't be set for {task.name} alone")
        for name, stage in task.config.stages().items():
            if stage.steps:
                leading = stages.get(name, stage)
                kinds = {leading.optimizer, stage.optimizer}
                if len(kinds) > 1 and kinds != {"adamw", "muon"}:
                    raise InputError(f"one run can't mix {' and '.join(sorted(kinds))}; set {name}.optimizer")
                optimizer = "muon" if "muon" in kinds else stage.optimizer
                stages[name] = replace(leading, steps=max(leading.steps, stage.steps), optimizer=optimizer)
        if not task.config.train.steps:
            raise InputError(f"{task.name}.train.steps must be at least 1")
    stages["train"] = stages.pop("train")
    shared = JointConfig(**{item.name: getattr(first, item.name) for item in fields(Config)})
    return replace(shared, train=stages["train"], joint_stages=stages)


def tie_backbones(learners: Sequence[Learner]) -> None:
    """The later task takes the earlier one's weights, but for the layers that a backbone lists as `untied`."""
    for (earlier, later), name in ((pair, name) for pair in combinations(learners, 2) for name in BACKBONES):
        parts = [getattr(getattr(learner.config, "model", None), name, None) for learner in (earlier, later)]
        source, target = (getattr(learner.module.network, name, None) for learner in (earlier, later))
        if source is None or target is None:
            continue
        if parts[0] != parts[1]:
            log.info("%s and %s configure model.%s differently, so it is not tied.", *_names(earlier, later), name)
            continue
        weights = dict(source.named_parameters())
        for key, own in list(target.named_parameters()):
            if key in weights and weights[key].shape == own.shape and not key.startswith(getattr(source, "untied", ())):
                owner, _, attribute = key.rpartition(".")
                setattr(target.get_submodule(owner), attribute, weights[key])
        log.info("%s and %s share model.%s.", *_names(earlier, later), name)


def validate_all(learners: Sequence[Learner]) -> dict[str, float]:
    """First the weighted mean of the tasks' first metrics, so that one checkpoint is chosen for all of them."""
    results = {learner: learner.validate() for learner in learners if learner.holdout}
    total = sum(learner.config.weight * scores[learner.task.metrics[0]] for learner, scores in results.items())
    each = {f"{learner.task.name}/{k}": v for learner, scores in results.items() for k, v in scores.items()}
    return {"mean": total / sum(learner.config.weight for learner in results)} | each


class JointBatches(torch.utils.data.Dataset[Batch]):
    def __init__(self, members: Mapping[str, TrainingBatches]) -> None:
        self.members = members

    def __getitem__(self, index: int) -> Batch:
        batches = {name: member[index] for name, member in self.members.items()}
        totals = {key: sum(batch[key] for batch in batches.values()) for key in ("size", "seed")}
        return {"tasks": batches, "size": totals["size"], "seed": totals["seed"] % 2**62}


class JointModule(TaskModule):
    def __init__(self, learners: Sequence[Learner], config: Config) -> None:
        super().__init__(nn.ModuleDict({learner.task.name: learner.module.network for learner in learners}), config)
        self.members: Any = nn.ModuleDict({learner.task.name: learner.module for learner in learners})
        self.weights = {learner.task.name: learner.config.weight for learner in learners}

    def loss(self, batch: Batch) -> Tensor:
        losses = []
        for name, own in batch["tasks"].items():
            self.members[name].stage = self.stage
            losses.append(self.weights[name] * self.members[name].loss(own))
        return torch.stack(losses).sum()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        """Each task's rates hold for its own weights, and the first task's for those that are tied."""
        groups, taken = [], set[Tensor]()
        for member in self.members.values():
            if self.stage in member.stages and member.stages[self.stage].steps:
                for group in parameter_groups(member, member.network, member.stages[self.stage]):
                    groups.append(group | {"params": [weight for weight in group["params"] if weight not in taken]})
                    taken.update(group["params"])
        return optimizer_over([group for group in groups if group["params"]], self.stages[self.stage])


def _names(*learners: Learner) -> list[str]:
    return [learner.task.name for learner in learners]

"""Optimisers and the learning-rate schedule of a stage."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from mmreason.errors import unknown
from mmreason.nn.pretrained import pretrained_parts
from mmreason.schema import Stage


def rate_factor(stage: Stage, progress: float) -> float:
    """The multiple of the learning rate at `progress`, from 0 to 1, through the stage."""
    if progress < stage.warmup:
        return stage.warmup_from + (1 - stage.warmup_from) * progress / stage.warmup
    if stage.decay == "linear":
        return max(0.0, 1 - progress) / max(1 - stage.warmup, 1e-9)
    return stage.milestone_factor ** sum(progress >= milestone for milestone in stage.milestones)


def build_optimizer(module: nn.Module, network: nn.Module, stage: Stage) -> torch.optim.Optimizer:
    return optimizer_over(parameter_groups(module, network, stage), stage)


def parameter_groups(module: nn.Module, network: nn.Module, stage: Stage) -> list[dict[str, Any]]:
    """Over all of `module`, which holds `network`. Each group's `peak_lr` is what the schedule multiplies."""
    scales: dict[Tensor, float] = {}
    attributes = dict(network.named_children())
    for name, scale in stage.lr_scales.items():
        if scale == 1:
            continue  # which lets a recipe undo its base's scale for a part that it removes
        if name not in attributes:
            raise unknown("part of the model in lr_scales:", name, attributes)
        scales |= dict.fromkeys(attributes[name].parameters(), scale)
    matrices = {
        weight
        for layer in module.modules()
        if isinstance(layer, nn.Linear | nn.RNNBase | nn.RNNCellBase)
        for weight in layer.parameters()
        if weight.ndim == 2 and min(weight.shape) >= 16
    }
    # Orthogonalising a pretrained encoder's large matrices would take longer than the step itself.
    matrices -= {weight for part, _ in pretrained_parts(module) for weight in part.parameters()}
    grouped = defaultdict(list)
    for parameter in filter(lambda parameter: parameter.requires_grad, module.parameters()):
        grouped[scales.get(parameter, 1.0), stage.optimizer == "muon" and parameter in matrices].append(parameter)
    return [
        {
            "params": parameters,
            "peak_lr": stage.lr * scale,
            "weight_decay": stage.weight_decay,
            "orthogonal": orthogonal,
        }
        for (scale, orthogonal), parameters in grouped.items()
    ]


def optimizer_over(groups: list[dict[str, Any]], stage: Stage) -> torch.optim.Optimizer:
    if stage.optimizer == "adadelta":
        return torch.optim.Adadelta(groups, lr=stage.lr, rho=0.95, eps=1e-8)
    if stage.optimizer == "adamax":
        return torch.optim.Adamax(groups, lr=stage.lr)
    optimizer_class = Muon if stage.optimizer == "muon" else torch.optim.AdamW
    # Fused group by group, since Lightning won't clip mixed-precision gradients for an optimiser that is fused whole.
    return optimizer_class([group | {"fused": True} for group in groups], lr=stage.lr)


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum in groups marked `orthogonal`, and AdamW in the rest, at one learning rate.

    torch's own Muon takes matrices only, one at a time, and in bfloat16, which many CPUs emulate slowly.
    """

    MOMENTUM = 0.95

    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = None if closure is None else closure()
        groups = self.param_groups
        self.param_groups = [group for group in groups if not group["orthogonal"]]
        try:
            super().step()
        finally:
            self.param_groups = groups
        for group in groups:
            if group["orthogonal"]:
                self._step_matrices(group)
        return loss

    @torch.no_grad()
    def _step_matrices(self, group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                # AdamW expects a `step` in every state that it loads.
                self.state[weight] = self.state[weight] or {
                    "step": torch.zeros(()),
                    "momentum": torch.zeros_like(weight),
                }
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - self.MOMENTUM)
                by_shape[weight.shape].append((weight, weight.grad.lerp(momentum, self.MOMENTUM)))
        for shape, pairs in by_shape.items():
            weights, directions = zip(*pairs, strict=True)
            updates = orthogonalize(torch.stack(directions))
            for weight, update in zip(weights, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update, alpha=-group["lr"] * 0.2 * max(shape) ** 0.5)  # the size of an AdamW update


def orthogonalize(matrices: Tensor) -> Tensor:
    """Brings the singular values of (N, rows, columns) matrices near 1, by Newton–Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp_min(1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x

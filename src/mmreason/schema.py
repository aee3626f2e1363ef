"""The settings that every task has. A task's config subclasses these."""

from dataclasses import dataclass, field
from typing import Any

from mmreason.errors import InputError, unknown

Part = dict[str, Any]  # `name` picks a class in the registry; the other keys are its options


def part(kind: str, default: Part | None) -> Any:
    """A config field that holds a part of this kind."""
    return field(default_factory=lambda: None if default is None else dict(default), metadata={"kind": kind})


def setting(default: Any, *, low: float | None = None, high: float | None = None, among: tuple[str, ...] = ()) -> Any:
    """A config field with inclusive bounds, or with a fixed set of choices."""
    return field(default=default, metadata={"low": low, "high": high, "among": among})


def check_setting(key: str, value: Any, rules: Any) -> None:
    if rules.get("among") and value not in rules["among"]:
        raise unknown(f"value of {key}:", value, rules["among"])
    if rules.get("low") is not None and not value >= rules["low"]:
        raise InputError(f"{key} must be at least {rules['low']}, not {value}")
    if rules.get("high") is not None and not value <= rules["high"]:
        raise InputError(f"{key} must be at most {rules['high']}, not {value}")


@dataclass
class Stage:
    """One stage of training. Shares of the schedule are fractions of the stage."""

    steps: int = setting(0, low=0)
    batch_size: int = setting(64, low=1)
    bucket: int = setting(8, low=1)  # batches sorted by length together: more pad less, but are less alike
    even_lengths: bool = False  # batches of equal summed length, so that `batch_size` is their mean size
    together: int = setting(1, low=1)  # up to this many examples with an input in common stay in one batch
    optimizer: str = setting("adamw", among=("adamw", "muon", "adadelta", "adamax"))
    lr: float = setting(1e-3, low=0)
    lr_scales: dict[str, float] = field(default_factory=dict)  # by attribute of the model
    weight_decay: float = setting(0.01, low=0)
    clip: float = setting(0.0, low=0)  # the gradient's largest norm; 0 leaves it alone
    warmup: float = setting(0.05, low=0, high=1)
    warmup_from: float = setting(0.0, low=0, high=1)
    decay: str = setting("linear", among=("linear", "milestones"))
    milestones: list[float] = field(default_factory=list)
    milestone_factor: float = setting(0.5, low=0)


@dataclass
class DataConfig:
    generated: int = setting(4000, low=1)  # training examples when there is no data set
    workers: int = setting(0, low=0)


@dataclass
class SearchConfig:
    beam: int = setting(10, low=1, high=1000)
    max_length: int = setting(40, low=1, high=1000)
    batch_size: int = setting(64, low=1)


@dataclass
class Config:
    seed: int = setting(0, low=0, high=2**32 - 1)
    data: DataConfig = field(default_factory=DataConfig)
    train: Stage = field(default_factory=Stage)
    search: SearchConfig = field(default_factory=SearchConfig)
    weight: float = setting(1.0, low=1e-6)  # of this task's loss and holdout score, when it trains with others
    validations: int = setting(4, low=1)  # evenly spaced over training; the best one's weights are kept
    checkpoint_seconds: float = setting(120.0, low=0)
    trainer: dict[str, Any] = field(default_factory=dict)

    def stages(self) -> dict[str, Stage]:
        """In running order; the last is `train`."""
        return {"train": self.train}

    def has_small_products(self) -> bool:
        """Then a CPU trains faster in float32, since bfloat16 prepares a kernel for each new shape."""
        return False

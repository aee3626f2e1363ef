"""DROP's settings. The defaults are the default recipe."""

from dataclasses import dataclass, field

from mmreason.schema import Config, Part, Stage, part, setting


@dataclass
class Reasoner:
    """For the design "shared"."""

    width: int = setting(128, low=8)
    rounds: int = setting(2, low=1)  # of comparing the numbers, each followed by reading again
    dropout: float = setting(0.1, low=0, high=0.9)


@dataclass
class Mtmsn:
    """For the design "mtmsn": the switches of the paper's ablations."""

    rerank: bool = True
    summaries: bool = True  # the heads see hP and hQ
    cls: bool = True  # the heads see the encoder's own summary
    gating: bool = True  # the question gates the span features
    beam: int = setting(3, low=1, high=100)
    max_terms: int = setting(4, low=1, high=16)


@dataclass
class DropModel:
    # "shared": a passage is encoded once, and a small network reads it for each question.
    # "mtmsn": question and passage are encoded together, under the paper's heads.
    design: str = setting("shared", among=("shared", "mtmsn"))
    window: int = setting(512, low=32)  # pieces that the encoder reads at once; a longer passage takes several
    arithmetic: bool = True
    count: bool = True
    negation: bool = True
    text: Part = part(
        "text",
        {"name": "transformers", "model": "sentence-transformers/all-MiniLM-L6-v2", "layers": 4, "frozen_layers": 2},
    )
    spans: Part = part("spans", {"name": "multi_span", "paired": True, "length_penalty": 0.0})
    encoder: Part | None = part(
        "encoder", {"name": "transformer", "width": 128, "layers": 1, "feedforward": 256, "relation_width": 16}
    )
    reasoner: Reasoner = field(default_factory=Reasoner)
    mtmsn: Mtmsn = field(default_factory=Mtmsn)


@dataclass
class Augmentation:
    comparisons: float = setting(0.5, low=0, high=1)  # the chance to swap a question's two options, and to reverse it
    generated: int = setting(12, low=0)  # questions on one generated passage that join each batch


@dataclass
class DropSearch:
    batch_size: int = setting(48, low=1)


@dataclass
class DropConfig(Config):
    train: Stage = field(
        default_factory=lambda: Stage(
            steps=1400,
            batch_size=32,
            bucket=32,
            together=16,
            optimizer="muon",
            lr=3e-3,
            lr_scales={"text": 0.03},
            weight_decay=0.1,
            clip=2.0,
        )
    )
    search: DropSearch = field(default_factory=DropSearch)  # type: ignore[assignment]
    validations: int = setting(3, low=1)
    model: DropModel = field(default_factory=DropModel)
    augment: Augmentation = field(default_factory=Augmentation)

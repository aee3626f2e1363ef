"""Geometry's settings. The defaults are the default recipe."""

from dataclasses import dataclass, field

from mmreason.schema import Config, DataConfig, Part, SearchConfig, Stage, part, setting

BENCHMARKS = ("PGPS9K", "Geometry3K")


@dataclass
class Augmentation:
    """The probability of each change."""

    points: float = setting(0.0, low=0, high=1)
    angle_numbers: float = setting(0.0, low=0, high=1)
    unknowns: float = setting(0.0, low=0, high=1)
    rotation: float = setting(0.0, low=0, high=1)
    transposition: float = setting(0.0, low=0, high=1)
    semantic_order: float = setting(0.0, low=0, high=1)
    structure_order: float = setting(0.0, low=0, high=1)
    flip: float = setting(0.0, low=0, high=1)


@dataclass
class AugmentConfig:
    enabled: bool = False
    train: Augmentation = field(
        default_factory=lambda: Augmentation(
            points=0.5, angle_numbers=0.5, rotation=0.5, semantic_order=0.7, structure_order=0.5, flip=0.5
        )
    )
    pretrain: Augmentation = field(
        default_factory=lambda: Augmentation(
            points=0.7,
            angle_numbers=0.7,
            unknowns=0.7,
            rotation=0.7,
            transposition=0.7,
            semantic_order=0.9,
            structure_order=0.7,
        )
    )


@dataclass
class GeometryData(DataConfig):
    benchmark: str = setting("PGPS9K", among=BENCHMARKS)


@dataclass
class GeometryModel:
    # "mentions": one position for each angle, segment or value, with their relations. "tokens": the paper's words.
    view: str = setting("mentions", among=("mentions", "tokens"))
    structure: bool = True  # read the structural clauses
    self_limited: bool = True  # point at the input, or else choose N0, x and the like from a fixed vocabulary
    posterior: bool = False  # posterior attention, for the decoder conditional_gru
    width: int = setting(128, low=1)  # of the input embeddings
    feature_dropout: float = setting(0.1, low=0, high=1)
    encoder: Part | None = part("encoder", {"name": "transformer"})  # reads the text, and can be pre-trained
    vision: Part | None = part("vision", None)
    diagram_size: int = setting(128, low=32, high=1024)
    mixer: Part | None = part("encoder", None)  # reads the diagram's vector and the encoder's states
    decoder: Part = part("decoder", {"name": "transformer"})
    head: Part = part("head", {"name": "self_limited"})


@dataclass
class GeometrySearch(SearchConfig):
    grammar: bool = True  # extend only to well-formed programs
    verify: bool = True  # drop the programs that the verifier rejects


@dataclass
class GeometryConfig(Config):
    data: GeometryData = field(default_factory=GeometryData)
    train: Stage = field(
        default_factory=lambda: Stage(steps=4000, batch_size=64, optimizer="muon", lr=4e-3, weight_decay=0.1)
    )
    search: GeometrySearch = field(default_factory=GeometrySearch)
    model: GeometryModel = field(default_factory=GeometryModel)
    augment: AugmentConfig = field(default_factory=AugmentConfig)
    pretrain: Stage = field(default_factory=Stage)
    mask_rate: float = setting(0.3, low=0.01, high=1)
    label_smoothing: float = setting(0.1, low=0, high=1)

    def stages(self) -> dict[str, Stage]:
        return {"pretrain": self.pretrain, "train": self.train}

    def has_small_products(self) -> bool:
        return self.model.view != "tokens"

"""Handwriting's settings. The defaults are the default recipe."""

from dataclasses import dataclass, field

from mmreason.schema import Config, Part, SearchConfig, Stage, part, setting


@dataclass
class HandwritingModel:
    # "strokes": one position for each stroke, with offsets between pairs. "points": TAP's 8 features of each point.
    view: str = setting("strokes", among=("strokes", "points"))
    stroke_pooling: bool = True  # in the points view: attend to each stroke's average, not to points
    posterior: bool = True  # posterior attention, or else soft attention
    width: int = setting(144, low=1)  # of a stroke's embedding
    hidden: int = setting(256, low=1)  # of the layers that make it
    channels: int = setting(24, low=0)  # of the convolutions over pictures of each stroke; 0 draws none
    encoder: Part = part("encoder", {"name": "transformer", "width": 144, "layers": 4, "feedforward": 288})
    decoder: Part = part("decoder", {"name": "conditional_gru"})


@dataclass
class Supervision:
    """Weights of the losses that use symbol segmentation, where an ink has it."""

    guider: float = setting(0.3, low=0)  # the prior attention should be on the token's strokes
    look_ahead: bool = True  # a brace or script mark is guided to the next symbol's strokes
    symbols: float = setting(0.5, low=0)  # each stroke's symbol
    levels: float = setting(0.2, low=0)  # the rows that each stroke stands in, such as a numerator's superscript


@dataclass
class Augmentation:
    """For the strokes view."""

    distortion: float = setting(0.8, low=0)  # the strength of the affine maps and the warp
    swap: float = setting(0.3, low=0, high=1)  # the chance of a symbol to be replaced by one from another ink
    graft: float = setting(0.5, low=0, high=1)  # the chance of an ink to get a term or a group from another
    # The chance of a stroke to be reversed. Two strokes of one symbol change places twice as often.
    reorder: float = setting(0.03, low=0, high=0.5)


@dataclass
class HandwritingSearch(SearchConfig):
    max_length: int = setting(250, low=4, high=1000)
    margin: float = setting(7.0, low=0)  # readings this much less likely than the best, in nats, aren't pursued
    per_token: bool = False  # rank by log-probability per token, as TAP does
    readings: int = setting(3, low=1)


@dataclass
class HandwritingConfig(Config):
    train: Stage = field(
        default_factory=lambda: Stage(
            steps=2600,
            batch_size=96,
            bucket=128,
            even_lengths=True,
            optimizer="muon",
            lr=8e-3,
            weight_decay=0.1,
            clip=2.0,
        )
    )
    search: HandwritingSearch = field(default_factory=HandwritingSearch)
    model: HandwritingModel = field(default_factory=HandwritingModel)
    supervision: Supervision = field(default_factory=Supervision)
    augment: Augmentation = field(default_factory=Augmentation)

    def has_small_products(self) -> bool:
        return self.model.view == "strokes"

"""TextVQA's settings. The defaults are the default recipe."""

from dataclasses import dataclass, field

from mmreason.schema import Config, DataConfig, Part, Stage, part, setting


@dataclass
class TextVqaData(DataConfig):
    # An OCR file, or part of the name of those to read. By default Rosetta's, and others to fill their gaps.
    ocr: str | None = None
    ocr_engine: Part = part("ocr", {"name": "rapidocr"})  # for a picture that comes without tokens
    rosetta_holdout: float = setting(0.0, low=0, high=1)  # the share of Rosetta's pictures that joins the holdout
    regions: str | None = None  # a folder of MMF's <image_id>.npy region features
    glove: str | None = None  # the first question vectors of the design "lorra"
    fasttext: str | None = None  # its OCR vectors; a saved model goes on needing this file


@dataclass
class Lorra:
    """For the design "lorra"."""

    fusion: str = setting("pythia", among=("pythia", "ban"))
    question: bool = True
    question_length: int = setting(14, low=1)
    word_width: int = setting(300, low=1)
    lstm_width: int = setting(1024, low=2)
    joint_width: int = setting(5000, low=1)
    subword_buckets: int = setting(20000, low=1)  # of the learned OCR vectors, where there is no data.fasttext
    glimpses: int = setting(4, low=1)  # of BAN


@dataclass
class TextVqaModel:
    # "runs": a text encoder reads question and tokens, and picks a frequent answer or a run of tokens.
    # "lorra": the paper's network.
    design: str = setting("runs", among=("runs", "lorra"))
    answers: int = setting(8000, low=0)  # the most entries of the answer vocabulary
    min_count: int = setting(2, low=1)  # the pictures that an answer needs, to be one of them
    slots: int = setting(50, low=1, high=100)  # a picture's first tokens, which are all that the model sees
    ocr: bool = True
    copy: bool = True
    pictures: bool = True  # where the data has them
    boxes: bool = True  # likewise, and only in the design "runs"
    rewriting: bool = False  # runs may skip a repeated token, and have words respelt, parted, swapped or joined
    case: bool = False  # tokens say whether they are in capitals
    longest_run: int = setting(6, low=1, high=12)
    width: int = setting(192, low=1)  # of a run's state
    text: Part | None = part("text", {"name": "transformers", "model": "sentence-transformers/all-MiniLM-L6-v2"})
    encoder: Part | None = part("encoder", None)  # reads the tokens once more, with the offsets between them
    spans: Part | None = part("spans", None)  # copies by extracting spans of tokens, instead of by scoring runs
    grid: Part | None = part("features", {"name": "timm", "model": "resnet18", "size": 224})
    regions: Part | None = part("features", None)  # for pictures without a file in data.regions
    lorra: Lorra = field(default_factory=Lorra)


@dataclass
class Augmentation:
    # The chance that a stand-in OCR's near miss of a training answer is mended, as a better OCR would have read it.
    repair: float = setting(0.6, low=0, high=1)
    rosetta: float = setting(0.0, low=0, high=1)  # the chance that a question with Rosetta's tokens is drawn instead


@dataclass
class TextVqaSearch:
    batch_size: int = setting(64, low=1)


@dataclass
class TextVqaConfig(Config):
    data: TextVqaData = field(default_factory=TextVqaData)
    train: Stage = field(
        default_factory=lambda: Stage(
            steps=1000, batch_size=48, bucket=4, lr=1.5e-3, lr_scales={"text": 0.12}, weight_decay=0.05, clip=2.0
        )
    )
    search: TextVqaSearch = field(default_factory=TextVqaSearch)  # type: ignore[assignment]
    validations: int = setting(2, low=1)
    model: TextVqaModel = field(default_factory=TextVqaModel)
    augment: Augmentation = field(default_factory=Augmentation)

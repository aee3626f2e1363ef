"""Frozen picture features: extracted once for each picture, kept in the cache, and memory-mapped."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from PIL import Image

from mmreason import registry
from mmreason.data.cache import digest
from mmreason.data.files import cache_entry, read_json, replacing, write_json
from mmreason.data.images import Picture, open_picture
from mmreason.data.pieces import opening
from mmreason.data.weights import load_weights, save_weights
from mmreason.errors import InputError
from mmreason.nn.backbones.frozen import FeatureExtractor
from mmreason.tasks.textvqa.ocr import Box

LEVELS = 4  # of each colour channel
COLOURS = LEVELS**3


class FeatureStore:
    """Its extractor is saved with a model, which therefore opens with no network."""

    def __init__(self, name: str, part: Mapping[str, Any], extractor: FeatureExtractor) -> None:
        self.name, self.part, self.width = name, part, extractor.width
        self.extractor = extractor.eval().to("cuda" if torch.cuda.is_available() else "cpu")

    @classmethod
    def fetch(cls, name: str, part: Mapping[str, Any]) -> Self:
        with opening(str(part.get("model"))), torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)  # one without published weights must be the same every time
            extractor = registry.build("features", part, None)
            if extractor.source:
                extractor.load_weights(extractor.source)
        return cls(name, part, extractor)

    @classmethod
    def load(cls, name: str, part: Mapping[str, Any], folder: Path) -> Self:
        extractor = registry.build("features", part, read_json(folder / f"{name}.json"))
        load_weights(extractor, folder / f"{name}.safetensors")
        return cls(name, part, extractor)

    def save(self, folder: Path) -> None:
        write_json(folder / f"{self.name}.json", self.extractor.architecture)
        save_weights(self.extractor, folder / f"{self.name}.safetensors")

    def add(self, picture: Picture) -> str:
        """The key of its features."""
        key = digest(picture)
        if not (self._folder / f"{key}.npy").exists():
            with torch.no_grad(), replacing(self._folder / f"{key}.npy") as draft:
                np.save(draft, self.extractor(open_picture(picture)).clamp(-6e4, 6e4).half().contiguous().cpu().numpy())
        return key

    def __getitem__(self, key: str) -> np.ndarray:
        return read_features(self._folder / f"{key}.npy")

    @cached_property
    def _folder(self) -> Path:
        weights = [digest(weight.cpu().numpy().ravel()) for weight in self.extractor.state_dict().values()]
        with cache_entry("features", digest([self.part, weights])) as folder:
            return folder


def read_features(path: Path) -> np.ndarray:
    """(items, width)."""
    try:
        features = np.load(path, mmap_mode="r", allow_pickle=False)
        if features.ndim < 2 or not features.size or features.dtype.kind != "f":
            raise ValueError("it must hold one array of floats, with a row for each region")
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"cannot read the features in {path}: {error}") from None
    return features.reshape(-1, features.shape[-1])


def colour_shares(picture: Image.Image, boxes: list[Box]) -> np.ndarray:
    """(1 + boxes, COLOURS): the share of each coarse colour in the whole picture, and then in each box."""
    size = 256
    channels = np.asarray(picture.resize((size, size), Image.Resampling.NEAREST)) // (256 // LEVELS)
    colours = channels @ LEVELS ** np.arange(3)
    shares = []
    for left, top, width, height in [[0.0, 0.0, 1.0, 1.0], *boxes]:
        x, y = (int(np.clip(size * side, 0, size - 1)) for side in (left, top))
        patch = colours[y : y + max(1, round(size * height)), x : x + max(1, round(size * width))]
        shares.append(np.bincount(patch.ravel(), minlength=COLOURS) / patch.size)
    return np.array(shares, np.float32)

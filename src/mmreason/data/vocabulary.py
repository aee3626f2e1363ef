"""A closed vocabulary of whole words, stored as a `tokenizers` file."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from mmreason.data.files import read_json, write_text
from mmreason.errors import InputError

SPECIAL_WORDS = ("[PAD]", "[UNK]", "[MASK]")
PAD, UNKNOWN, MASK = range(3)


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys([*SPECIAL_WORDS, *words]))
        self.index = {word: i for i, word in enumerate(self.words)}

    @classmethod
    def learn(cls, words: Iterable[str], always: Iterable[str] = (), min_count: int = 1) -> Self:
        """Words rarer than `min_count` stay unknown, which gives [UNK] something to learn from."""
        return cls([*always, *sorted(word for word, count in Counter(words).items() if count >= min_count)])

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            index = read_json(path)["model"]["vocab"]  # the format is stable, unlike the library's accessors
            return cls(sorted(index, key=index.__getitem__))
        except (KeyError, TypeError):
            raise InputError(f"{path} is damaged: it has no vocabulary") from None

    def save(self, path: Path) -> None:
        write_text(path, Tokenizer(WordLevel(self.index, unk_token="[UNK]")).to_str(pretty=True))

    def __len__(self) -> int:
        return len(self.words)

    def ids(self, words: Iterable[str]) -> list[int]:
        return [self.index.get(word, UNKNOWN) for word in words]

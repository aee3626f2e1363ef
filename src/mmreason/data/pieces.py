"""Word pieces for a Hugging Face text encoder, and that encoder's architecture, both saved with a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from pathlib import Path
from string import ascii_lowercase, digits, punctuation
from typing import Any, NamedTuple, Self

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from mmreason.data.files import read_json, read_text, write_json, write_text
from mmreason.errors import InputError

LEARNED_WORDS = 8000


class Pieces(NamedTuple):
    ids: np.ndarray
    offsets: np.ndarray  # (pieces, 2), in characters

    def of_words(self, words: np.ndarray) -> np.ndarray:
        """The first and last piece of each of (words, 2) character ranges."""
        first = np.searchsorted(self.offsets[:, 1], words[:, 0], "right").clip(max=len(self.ids) - 1)
        return np.stack([first, np.maximum(first, np.searchsorted(self.offsets[:, 0], words[:, 1]) - 1)], 1)


class Framed(NamedTuple):
    """Texts between the encoder's special tokens."""

    ids: np.ndarray
    types: np.ndarray
    starts: list[int]  # where each text begins


class PieceTokenizer:
    def __init__(self, tokenizer: Tokenizer, architecture: dict[str, Any]) -> None:
        self.tokenizer, self.architecture = tokenizer, architecture
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self._frames = {1: self._frame_of("a"), 2: self._frame_of("a", "b")}
        self._filler = self.tokenizer.encode("?", add_special_tokens=False).ids[0]
        tokenizer.encode_special_tokens = True  # a "[SEP]" that a user types is text

    @classmethod
    def learn(cls, model: str | None, texts: Iterable[str]) -> Self:
        """The tokenizer of a model on the hub or in a folder or, without one, pieces of these texts."""
        if model is None:
            tokenizer = _frequent_words(texts)
            return cls(tokenizer, {"model_type": "bert", "vocab_size": tokenizer.get_vocab_size()})
        from transformers import AutoConfig, AutoTokenizer

        with opening(model) as source:
            architecture = AutoConfig.from_pretrained(source, trust_remote_code=False)
            if architecture.is_encoder_decoder:
                raise ValueError("it has a decoder; name an encoder, such as BERT or RoBERTa")
            pretrained = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            if not pretrained.is_fast:
                raise ValueError("it has no fast tokenizer")
        return cls(pretrained.backend_tokenizer, architecture.to_diff_dict() | {"_name_or_path": ""})

    @classmethod
    def load(cls, folder: Path) -> Self:
        text = read_text(folder / "tokenizer.json")
        try:
            tokenizer = Tokenizer.from_str(text)
        except Exception as error:  # the library raises nothing narrower
            raise InputError(f"{folder / 'tokenizer.json'} is damaged: {error}") from None
        return cls(tokenizer, read_json(folder / "text_encoder.json"))

    def save(self, folder: Path) -> None:
        write_text(folder / "tokenizer.json", self.tokenizer.to_str())
        write_json(folder / "text_encoder.json", self.architecture)

    @property
    def positions(self) -> int:
        """The longest input. RoBERTa's kind counts positions from after its padding id."""
        padding = self.architecture.get("pad_token_id") or 0
        return self.architecture.get("max_position_embeddings", 512) - (2 if padding == 1 else 0)

    def split(self, text: str) -> Pieces:
        """At least one piece, even for text that the tokenizer ignores."""
        encoded = self.tokenizer.encode(text, add_special_tokens=False)
        return Pieces(np.array(encoded.ids or [self._filler]), np.array(encoded.offsets or [(0, len(text))]))

    def ids(self, text: str) -> np.ndarray:
        return self.split(text).ids

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tokenizer, self.architecture)  # the library's own copy forgets a setting

    def frame(self, *texts: np.ndarray) -> Framed:
        ids, types, starts = [], list[int](), []
        for text, specials, kind in self._frames[len(texts)]:
            if text is not None:
                starts.append(len(types))
            ids.append(specials if text is None else texts[text])
            types += [kind] * len(ids[-1])
        return Framed(np.concatenate(ids), np.array(types), starts)

    def room(self, window: int, texts: int) -> int:
        """How many pieces of that many texts fit a window."""
        return min(window, self.positions) - sum(len(ids) for text, ids, _ in self._frames[texts] if text is None)

    def _frame_of(self, first: str, second: str | None = None) -> list[tuple[int | None, list[int], int]]:
        encoded = self.tokenizer.encode(first, second)
        tokens = zip(encoded.sequence_ids, encoded.type_ids, encoded.ids, strict=True)
        return [(text, [t[2] for t in run], kind) for (text, kind), run in groupby(tokens, lambda t: t[:2])]


def windows(length: int, room: int) -> list[tuple[slice, slice]]:
    """Overlapping windows of one size, each with the part that it alone answers for: what it sees most around."""
    if length <= room:
        return [(slice(0, length), slice(0, length))]
    margin = room // 8
    count = -(-(length - 2 * margin) // (room - 2 * margin))
    cuts = [margin + (length - 2 * margin) * i // count for i in range(count + 1)]
    return [
        (slice(start - margin, stop + margin), slice(0 if i == 0 else start, length if i == count - 1 else stop))
        for i, (start, stop) in enumerate(pairwise(cuts))
    ]


@contextmanager
def opening(model: str) -> Iterator[str]:
    """Gives the name to hand to a hub client, and turns its failures into one clear error."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it would list every weight of the heads that we leave out
    try:
        yield str(Path(model).expanduser()) if model.startswith("~") else model
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot open the pretrained model '{model}': {str(error).splitlines()[0]}") from None
    finally:
        logging.set_verbosity(verbosity)


def _frequent_words(texts: Iterable[str]) -> Tokenizer:
    """Whole words, and letters for the rest. The library's own trainer gives another result on every run."""
    normalizer, splitter = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    counts = Counter(word for text in texts for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text)))
    words = [word for word, count in counts.most_common(LEARNED_WORDS) if count > 1 and word.isalpha()]
    letters: Sequence[str] = ascii_lowercase + digits + punctuation
    entries = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{c}" for c in letters), *words])
    tokenizer = Tokenizer(models.WordPiece({entry: i for i, entry in enumerate(entries)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer

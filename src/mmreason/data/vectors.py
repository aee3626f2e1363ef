"""Word vectors from GloVe's and fastText's files, which are memory-mapped and never read whole."""

import mmap
import re
import struct
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from mmreason.errors import InputError

_BEFORE_TEXT = re.compile(rb"(?:\xef\xbb\xbf)?[\r\n]*")
_FASTTEXT_MAGIC = 793712314
_FASTTEXT_HEADER = struct.Struct("<14id3i2q")


class WordVectors:
    """A text file with a word and its numbers on each line, or fastText's .bin, which has a vector for any word."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        try:
            with self.path.open("rb") as file:
                self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._is_binary = self.path.suffix.lower() == ".bin"
            entries = self._binary_entries() if self._is_binary else self._text_entries()
            # Sorted hashes take a tenth of the memory of a dict, and the files have millions of words.
            table = np.fromiter(((hash(word), place) for word, place in entries), np.dtype((np.int64, 2)))
        except (OSError, ValueError, struct.error) as error:
            raise InputError(f"cannot read the word vectors in {self.path}: {error}") from None
        self._hashes, self._places = np.ascontiguousarray(table[np.argsort(table[:, 0], kind="stable")].T)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return WordVectors, (self.path,)  # another process has its own mapping, and other hashes

    def get(self, word: str) -> np.ndarray | None:
        key = hash(word.encode())
        at = np.searchsorted(self._hashes, key)
        known = [int(self._places[at])] if at < len(self._hashes) and self._hashes[at] == key else []
        if self._is_binary:
            rows = known + [self._words + bucket for bucket in subword_buckets(word, self._buckets, self._lengths)]
            return self._matrix[rows].mean(0) if rows else None
        if not known:
            return None
        self._bytes.seek(known[0])
        try:
            return np.array(self._bytes.readline().split()[-self.width :], np.float32).reshape(self.width)
        except ValueError:
            raise InputError(f"{self.path}: the line of '{word}' lacks its {self.width} numbers") from None

    def _text_entries(self) -> Iterator[tuple[bytes, int]]:
        self._bytes.seek(start := _BEFORE_TEXT.match(self._bytes).end())  # type: ignore[union-attr]
        first = self._bytes.readline().split()
        has_header = len(first) == 2 and first[0].isdigit()
        self.width = int(first[1]) if has_header else len(np.array(first[1:], float))
        if self.width < 1:
            raise ValueError("its first line must be a word and its numbers")
        self._bytes.seek(self._bytes.tell() if has_header else start)
        for line in iter(self._bytes.readline, b""):
            word = line[: line.find(b" ")]
            yield word, self._bytes.tell() - len(line) + len(word)

    def _binary_entries(self) -> Iterator[tuple[bytes, int]]:
        header = _FASTTEXT_HEADER.unpack_from(self._bytes)
        if header[0] != _FASTTEXT_MAGIC:
            raise ValueError("it is not a fastText model")
        self._buckets, self._lengths = header[10], range(header[11], header[12] + 1)
        size, self._words, end = header[15], header[16], _FASTTEXT_HEADER.size
        entries = re.compile(rb"([^\0]*)\0.{9}", re.DOTALL).finditer(self._bytes, end)
        for row, entry in enumerate(islice(entries, size)):
            end = entry.end()
            if row < self._words:
                yield entry[1], row
        is_quantized, rows, self.width = struct.unpack_from("<?2q", self._bytes, end)
        if is_quantized or header[19] > 0:
            raise ValueError("it is quantised or pruned; use the full model")
        self._matrix = np.frombuffer(self._bytes, "<f4", rows * self.width, end + 17).reshape(rows, self.width)


def subword_buckets(word: str, buckets: int, lengths: Iterable[int] = range(3, 7)) -> list[int]:
    """fastText's hashes of the character n-grams of "<word>"."""
    marked, found = f"<{word}>", []
    for length in filter(None, lengths):
        for start in range(length == 1, len(marked) - length + 1 - (length == 1)):
            value = 2166136261
            for byte in marked[start : start + length].encode():
                value = (value ^ (byte if byte < 128 else byte | 0xFFFFFF00)) * 16777619 % 2**32  # a signed char
            found.append(value % buckets)
    return found

"""A problem as tagged tokens, by PGPSNet's rules for classes, sections and numbering."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mmreason.tasks.geometry.values import is_letter

POINT_NAME = r"[A-Z]['0-9]*"
_POINT_RUN = re.compile(rf"(?:{POINT_NAME})+")
_POINT = re.compile(POINT_NAME)
_SQUARED_UNIT = re.compile(r"(?:mm|cm|m|km|in|ft|yd|mi|units)\^\{2\}")
_FORMULA = re.compile(r"\\frac|\\pi|\\sqrt|[-+^]")
_COMMAND = re.compile(r"\\(?:frac|sqrt|pi|cdot|times|div|left|right)")
_QUESTION_STARTS = {"find", "what", "solve", "determine", "express", "how", "calculate", "compute"}
_QUESTION_ENDS = {"if", "so", "given", "with", "on", "in", "must", "for", "that", "formed", "when"}
_PUNCTUATION = (".", ",", "?")


class Token(NamedTuple):
    text: str
    tag: str  # GEN, POINT, NUM, ARG (an unknown named in the text) or ANGID
    section: str  # STRU, COND or PROB


Clause = tuple[Token, ...]


@dataclass(frozen=True)
class Statement:
    text: Clause
    structure: tuple[Clause, ...]
    semantics: tuple[Clause, ...]

    @property
    def tokens(self) -> list[Token]:
        """In the paper's order: structure, the text's conditions, semantic clauses, the question."""
        return [
            *(token for clause in self.structure for token in clause),
            *(token for token in self.text if token.section == "COND"),
            *(token for clause in self.semantics for token in clause),
            *(token for token in self.text if token.section == "PROB"),
        ]

    @property
    def numbers(self) -> list[str]:
        """The values of N0, N1, and so on."""
        return [token.text for token in self.tokens if token.tag == "NUM"]

    @property
    def arguments(self) -> list[str]:
        return [token.text for token in self.tokens if token.tag == "ARG"]

    def with_semantics(self, order: Sequence[int]) -> tuple["Statement", dict[str, str]]:
        """Keeps the semantic clauses at `order`, and gives each old N's new name.

        A number whose clause is left out is named after the text's equal number.
        """
        changed = replace(self, semantics=tuple(self.semantics[i] for i in order))
        valued = [i for i, clause in enumerate(self.semantics) if _value(clause)]
        kept = [i for i in order if i in valued]
        numbers = self.numbers
        in_text = len(numbers) - len(valued)
        slots = list(range(in_text))
        slots += [in_text + kept.index(i) if i in kept else numbers.index(_value(self.semantics[i])) for i in valued]
        return changed, {f"N{old}": f"N{new}" for old, new in enumerate(slots)}

    def without_repeated_values(self) -> tuple["Statement", dict[str, str]]:
        """The paper's loader drops each clause whose value the text also gives."""
        in_text = {token.text for token in self.text if token.tag == "NUM"}
        return self.with_semantics([i for i, clause in enumerate(self.semantics) if _value(clause) not in in_text])


def parse_statement(text: str, structure: Sequence[str], semantics: Sequence[str]) -> Statement:
    """Reads a problem in the data set's notation; `notation.standardize` gets it there."""
    semantic_clauses = tuple(_clause(clause, "COND") for clause in semantics)
    clause_letters = {letter for clause in semantic_clauses for letter in letters_of(_value(clause))}
    return Statement(
        _text(text, clause_letters), tuple(_clause(clause, "STRU") for clause in structure), semantic_clauses
    )


def letters_of(value: str) -> list[str]:
    return list(dict.fromkeys(filter(is_letter, _COMMAND.sub("", value))))


def _value(clause: Clause) -> str:
    return next((token.text for token in clause if token.tag == "NUM"), "")


def _split(text: str) -> list[str]:
    tokens: list[str] = []
    for word in text.split():
        mark = [word[-1]] if len(word) > 1 and word.endswith(_PUNCTUATION) else []
        word = word[:-1] if mark else word
        tokens += (_POINT.findall(word) if _POINT_RUN.fullmatch(word) else [word.lower()]) + mark
    return tokens


def _plain_tags(words: list[str]) -> list[str]:
    return [
        "POINT" if _POINT.fullmatch(word) else "ANGID" if word.isdigit() and before == r"\angle" else "GEN"
        for before, word in zip(["", *words], words, strict=False)
    ]


def _clause(clause: str, section: str) -> Clause:
    words = _split(clause)
    tags = _plain_tags(words)
    if section == "COND" and words[-2:-1] == ["="] and tags[-1] == "GEN":
        tags[-1] = "NUM"
    return tuple(Token(word, tag, section) for word, tag in zip([*words, ","], [*tags, "GEN"], strict=True))


def _question(words: list[str]) -> range:
    start = next((i for i, word in enumerate(words) if word in _QUESTION_STARTS), 0)
    for i in range(start + 2, len(words)):
        if words[i] in _PUNCTUATION or words[i] in _QUESTION_ENDS:
            return range(start, i + (words[i] in _PUNCTUATION))
    return range(start, len(words))


def _text(text: str, clause_letters: set[str]) -> Clause:
    words = _split(text)
    tags, question = _plain_tags(words), _question(words)
    neighbours = list(zip(["", *words], words, [*words[1:], ""], strict=False))
    sections = ["PROB" if i in question else "COND" for i in range(len(words))]

    for i, (before, word, after) in enumerate(neighbours):
        if tags[i] != "GEN" or _SQUARED_UNIT.fullmatch(word) or before == r"\widehat":
            continue
        if any(map(str.isdigit, word)) or (len(word) > 1 and _FORMULA.search(word)):
            # A number inside the question is a condition too: "the area of a circle of radius 5".
            tags[i], sections[i] = "NUM", "COND"
        elif is_letter(word) and sections[i] == "COND" and after != "=" and not _is_word(before, word, after):
            tags[i] = "NUM" if word in clause_letters or not _names_line(before, after) else "GEN"

    values = [word for word, tag in zip(words, tags, strict=True) if tag == "NUM"]
    unknowns = clause_letters.union(*map(letters_of, values))
    for i, (before, word, after) in enumerate(neighbours):
        if tags[i] == "GEN" and word in unknowns:
            is_word = _is_word(before, word, after) and not (word == "a" and sections[i] == "PROB")
            if after == "=" or not (is_word or _names_line(before, after)):
                tags[i] = "ARG"
    return tuple(map(Token, words, tags, sections))


def _is_word(before: str, letter: str, after: str) -> bool:
    """The m of a measure, or the article."""
    return (letter == "m" and after in (r"\angle", r"\widehat")) or (letter == "a" and before != "=")


def _names_line(before: str, after: str) -> bool:
    return "line" in before or before == "and" or before == after == ","

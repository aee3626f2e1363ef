"""Finds the numbers and dates in a text, as people write them."""

import math
import re
from datetime import date
from enum import IntEnum
from typing import NamedTuple

from mmreason.tasks.drop.words import DIGITS, ONES, ORDINAL_ONES, TENS, Words

LARGEST = 1e14  # beyond this a float can't hold a sum exactly, and the digits are an identifier anyway
MONTHS = "january february march april may june july august september october november december".split()
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
_ORDINAL_TEENS = ["tenth", "eleventh", "twelfth", *(f"{teen}th" for teen in _TEENS[3:])]
_CARDINALS = {word: value for value, word in enumerate(ONES + _TEENS)}
_ORDINALS = {word: value for value, word in enumerate(ORDINAL_ONES + _ORDINAL_TEENS, 1)}
for _tens, _ten in zip(range(20, 100, 10), TENS, strict=True):
    _CARDINALS |= {_ten: _tens} | {f"{_ten}-{one}": _tens + i for i, one in enumerate(ONES[1:], 1)}
    _ORDINALS |= {f"{_ten[:-1]}ieth": _tens} | {f"{_ten}-{one}": _tens + i for i, one in enumerate(ORDINAL_ONES, 1)}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_MONTHS = {name: i for i, month in enumerate(MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_DIGITS = re.compile(rf"({DIGITS})(st|nd|rd|th)?")
_DASHES = ("-", "–", "—", "−", "/")
_PERIODS = ("quarter", "half", "down")  # "third quarter" names a time, and is never added up


class Kind(IntEnum):
    DIGITS = 1
    WORD = 2
    ORDINAL = 3
    PERCENT = 4
    SCALED = 5  # the "million" of "3 million", worth 3,000,000. The 3 is a quantity as well.
    YEAR = 6
    DAY = 7
    MONTH = 8  # it stands for its whole date, and has no value


class Quantity(NamedTuple):
    word: int
    value: float
    kind: Kind
    day: float = math.nan  # for a part of a date: days since the year 1
    month: float = math.nan  # for a month: months since the year 1


def find_quantities(words: Words) -> list[Quantity]:
    """In the order of the text, at most one a word."""
    found: dict[int, Quantity] = {}
    for i, word in enumerate(words.lower):
        if word[-1].isdigit() or word[0].isdigit() or word in _CARDINALS or word in _ORDINALS or word in _SCALES:
            quantity = _quantity(words, i, found)
            if quantity is not None and abs(quantity.value) < LARGEST:
                found[i] = quantity
    _read_dates(words, found)
    return [found[i] for i in sorted(found)]


def number_in(answer: str) -> float | None:
    """The value of an answer that is one number and nothing else."""
    answer = answer.strip().lower()
    if match := re.fullmatch(rf"([-−]?)\$?({DIGITS})\.?", answer):
        return float(match[2].replace(",", "")) * (-1 if match[1] else 1)
    return _CARDINALS.get(answer)


def _quantity(words: Words, i: int, found: dict[int, Quantity]) -> Quantity | None:
    word, before, after = words.lower[i], _at(words, i - 1), _at(words, i + 1)
    if word in _SCALES:
        times = found[i - 1].value if i - 1 in found else 1 if before == "a" else None
        return None if times is None else Quantity(i, round(times * _SCALES[word], 6), Kind.SCALED)
    match = _DIGITS.fullmatch(word)
    if word in _ORDINALS or (match and match[2]):
        is_period = _at(words, i + 2 if after == "-" else i + 1).startswith(_PERIODS)
        return None if is_period else Quantity(i, _value(match[1]) if match else _ORDINALS[word], Kind.ORDINAL)
    is_percent = after in ("%", "percent") or (after == "per" and _at(words, i + 2) == "cent")
    if word in _CARDINALS:
        return Quantity(i, _CARDINALS[word], Kind.PERCENT if is_percent else Kind.WORD)
    if match is None:
        return None
    value, is_range = _value(word), before in _DASHES and i - 2 in found
    if before in ("-", "−") and words.touches_next(i - 1) and not is_range:
        opens = not words.touches_next(i - 2) or _at(words, i - 2) == "("
        value = -value if opens and _at(words, i - 2) != "%" else value
    if is_range and found[i - 2].kind == Kind.YEAR and len(word) == 2 and word.isdigit() and not is_percent:
        start = found[i - 2].value  # 1383–85, or 1999–00
        if 0 < (years := (value - start) % 100) <= 50:
            return Quantity(i, start + years, Kind.YEAR)
    is_year = len(word) == 4 and word.isdigit() and 1000 <= value <= 2100
    return Quantity(i, value, Kind.PERCENT if is_percent else Kind.YEAR if is_year else Kind.DIGITS)


def _read_dates(words: Words, found: dict[int, Quantity]) -> None:
    """A date without a year takes the last year before it, or else the first of the text."""
    years = {i: int(quantity.value) for i, quantity in found.items() if quantity.kind == Kind.YEAR}
    for i, year in years.items():
        found[i] = found[i]._replace(day=date(year, 7, 1).toordinal())

    def is_day(i: int) -> bool:
        return i in found and found[i].kind in (Kind.DIGITS, Kind.ORDINAL) and found[i].value in range(1, 32)

    year = next(iter(years.values()), 2001)
    for i, word in enumerate(words.lower):
        year = years.get(i, year)
        if word not in _MONTHS:
            continue
        after = i + 1 + (len(word) <= 4 and _at(words, i + 1) == "." and word not in MONTHS)
        day = next(filter(is_day, [i - 1 - (_at(words, i - 1) == "of"), after]), None)
        after += day == after
        after += _at(words, after) in (",", "of")
        if day is None and after not in years and not (word in MONTHS and words.cased[i].istitle()):
            continue
        year, month = years.get(after, year), _MONTHS[word]
        when = date(year, month, 1).toordinal() + (14 if day is None else found[day].value - 1)
        found[i] = Quantity(i, math.nan, Kind.MONTH, when, 12 * year + month)
        if day is not None:
            found[day] = found[day]._replace(kind=Kind.DAY, day=when)
        if after in years:
            found[after] = found[after]._replace(day=when)


def _value(digits: str) -> float:
    return float(digits.replace(",", ""))


def _at(words: Words, index: int) -> str:
    return words.lower[index] if 0 <= index < len(words) else ""

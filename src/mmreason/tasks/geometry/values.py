r"""A problem's values, such as `3x+5`, `6\sqrt{2}` or `3\frac{3}{4}`, parsed from LaTeX."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from mmreason.errors import InputError
from mmreason.tasks.geometry.polynomial import Quantity, power

PI = 3.141593  # the benchmark's answers were computed with this value
MAX_VALUE_LENGTH = 120

Lookup = Callable[[str], Quantity]
Formula = Callable[[Lookup], Quantity]

_TOKEN = re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+|\\(?:[dt]?frac|sqrt|pi|cdot|times|div)|\S")
_MIXED_NUMBER = re.compile(r"(?<![0-9.^])([0-9]+)\s*(\\[dt]?frac\{[0-9]+\}\{[0-9]+\})")
_UNIT = re.compile(r"(?<=[0-9})])\s*(?:(?:mm|cm|km|in|ft|yd|mi|units)(?:\^\{?2\}?)?|°|\^\{?\\circ\}?)$")
_SIZING = re.compile(r"\\left|\\right")
_PRODUCTS = {"*": operator.mul, r"\cdot": operator.mul, r"\times": operator.mul}
_PRODUCTS |= {"/": operator.truediv, r"\div": operator.truediv}
_CLOSERS = {"(": ")", "{": "}", "[": "]"}


@dataclass(frozen=True)
class Value:
    letters: tuple[str, ...]  # its unknowns, in order of appearance
    evaluate: Formula
    constant: float | None  # None when it has unknowns


@lru_cache(maxsize=16384)
def parse_value(latex: str) -> Value:
    if len(latex) > MAX_VALUE_LENGTH:
        raise InputError(f"the value '{latex[:20]}…' is longer than {MAX_VALUE_LENGTH} characters")
    tokens = _TOKEN.findall(_MIXED_NUMBER.sub(r"(\1+\2)", _SIZING.sub("", _UNIT.sub("", latex))))
    letters = tuple(dict.fromkeys(filter(is_letter, tokens)))
    try:
        if any(all(map(is_letter, three)) for three in zip(tokens, tokens[1:], tokens[2:], strict=False)):
            raise ValueError("it has a word in it")
        formula = _Parser(tokens).until("")
        constant = None if letters else formula(float)
        if isinstance(constant, float) and not abs(constant) < 1e100:
            raise OverflowError
    except OverflowError:
        raise InputError(f"cannot read the value '{latex}': it is too large") from None
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"cannot read the value '{latex}': {error}") from None
    return Value(letters, formula, constant if isinstance(constant, float) else None)


def is_letter(token: str) -> bool:
    return len(token) == 1 and "a" <= token <= "z"


def _constant(value: float) -> Formula:
    return lambda _: value


def _combine(function: Callable[[Quantity, Quantity], Quantity], left: Formula, right: Formula) -> Formula:
    return lambda lookup: function(left(lookup), right(lookup))


class _Parser:
    """Recursive descent that builds closures, so that no text is ever run as code."""

    def __init__(self, tokens: list[str]) -> None:
        self.rest = ["", *reversed(tokens)]

    def until(self, closer: str) -> Formula:
        total = self.product()
        while self.rest[-1] in ("+", "-"):
            total = _combine(operator.add if self.rest.pop() == "+" else operator.sub, total, self.product())
        if (found := self.rest.pop()) != closer:
            raise ValueError(f"unexpected '{found}'" if found else f"'{closer}' is missing")
        return total

    def product(self) -> Formula:
        total = self.factor()
        while self.rest[-1] not in ("", "+", "-", *_CLOSERS.values()):
            if self.rest[-1][0] in "0123456789.":
                raise ValueError(f"an operator is missing before '{self.rest[-1]}'")
            function = _PRODUCTS[self.rest.pop()] if self.rest[-1] in _PRODUCTS else operator.mul
            total = _combine(function, total, self.factor())
        return total

    def factor(self) -> Formula:
        if self.rest[-1] in ("+", "-"):
            return _combine(operator.mul, _constant(1.0 if self.rest.pop() == "+" else -1.0), self.factor())
        base = self.atom()
        if self.rest[-1] != "^":
            return base
        self.rest.pop()
        return _combine(power, base, self.factor())

    def atom(self) -> Formula:
        token = self.rest.pop()
        if token in _CLOSERS:
            return self.until(_CLOSERS[token])
        if is_letter(token):
            return lambda lookup: lookup(token)
        if token == r"\pi":
            return _constant(PI)
        if token.endswith("frac"):
            return _combine(operator.truediv, self.atom(), self.atom())
        if token == r"\sqrt":
            index = self.atom() if self.rest[-1] == "[" else _constant(2.0)
            return _combine(power, self.atom(), _combine(operator.truediv, _constant(1.0), index))
        if token.isascii() and token.replace(".", "").isdigit():
            return _constant(float(token))
        raise ValueError(f"unexpected '{token}'" if token else "it ends too early")

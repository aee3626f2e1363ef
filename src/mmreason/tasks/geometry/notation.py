r"""Turns what people type (`∠ABC=30°`, `AB ⊥ CD`) into the data set's notation (`m \angle ABC = 30`)."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from mmreason.errors import InputError
from mmreason.tasks.geometry.statement import POINT_NAME, Statement, parse_statement
from mmreason.tasks.geometry.values import parse_value

MAX_CHARACTERS = 4000
MAX_CLAUSES = 100
MAX_NUMBERS = 40

_P = f"(?:{POINT_NAME})"
_NAME = rf"(?:{_P}+|[0-9]+)(?![a-z])"
_UNITS = r"(?:mm|cm|km|ft|yd|mi|inches|units)"
_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_SYMBOLS = str.maketrans({
    "∠": r" \angle ", "∡": r" \angle ", "⊥": r" \perp ", "⟂": r" \perp ", "∥": r" \parallel ", "‖": r" \parallel ",
    "△": r" \triangle ", "Δ": r" \triangle ", "∆": r" \triangle ", "⊙": r" \odot ", "▱": r" \parallelogram ",
    "≅": r" \cong ", "∼": r" \sim ", "~": r" \sim ", "⌒": r" \widehat ", "π": r"\pi", "²": "^{2}", "³": "^{3}",
    "½": r"\frac{1}{2}", "⅓": r"\frac{1}{3}", "⅔": r"\frac{2}{3}", "¼": r"\frac{1}{4}", "¾": r"\frac{3}{4}",
    "−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "′": "'", "’": "'", "＝": "=", "°": "", "º": "", "$": "",
    "\ufeff": "", "\u200b": "", "\xa0": " ",
})  # fmt: skip
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\^\s*\{?\\circ\}?|(?<=[0-9a-z)]) deg(?:rees)?(?=[.,;?]|$| and )|(?<=[0-9])deg\b|\\left|\\right\b", ""),
        (r"\\overline\s*\{\s*([^{}]*?)\s*\}", r"\1"),
        (r"\\(?:widehat|overarc|arc)\s*\{\s*([^{}]*?)\s*\}", r" \\widehat \1"),
        (r"\|\||//", r" \\parallel "),
        (r"\\[dt]frac", r"\\frac"),
        (r"\s*\\(?:cdot|times)\s*", "*"),
        (r"(\\(?:angle|triangle|odot|widehat|perp|parallel|cong|sim))(?![a-z])", r" \1 "),
        (rf"(?<![\\\w])(?<!right )[Aa]ngle\s+(?={_NAME})", r"\\angle "),
        (rf"(?<![\\\w])[Aa]rc\s+(?={_P}{{2,3}}\b)", r"\\widehat "),
        (rf"(?:^|(?<=[ m=]))<(?={_P}{{3}}\b|{_P}\b)", r" \\angle "),
        (r"(?:√|(?<!\\)sqrt)\s*\(([^()]*)\)", r"\\sqrt{\1}"),
        (r"(?:√|\\?sqrt)\s*([0-9]+(?:\.[0-9]+)?|[a-z]\b)", r"\\sqrt{\1}"),
        (r"(?<![\\A-Za-z])pi\b", r"\\pi"),
        (r"\*\*", "^"),
        (r"\^([0-9]+)", r"^{\1}"),
        (r"(?<![0-9.,])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])", lambda match: match[0].replace(",", "")),
        (r"(?<![\w.])([0-9]+) ([0-9]+)/([0-9]+)", r"\1\\frac{\2}{\3}"),
        (rf"(?<=[0-9])({_UNITS}|in)\b", r" \1"),
        (r"([,;?]|(?<![0-9])\.(?![0-9]))(?=[A-Za-z\\])|(\.)(?=[A-Z])", r"\1\2 "),
        (r";|(?<=[A-Za-z]):", ","),
        (r"!", "."),
        (r"=", " = "),
        (r"\s+", " "),
    ]
]
_ATOM = rf"(?:[0-9]*\.?[0-9]+|[a-z](?![a-z])|\\pi|\\sqrt{_BRACED}|\\frac{_BRACED}{_BRACED}|\^{_BRACED}|[()])"
_SPACED_FORMULA = re.compile(
    rf"(?<![A-Za-z0-9'\\])(?<!\\angle ){_ATOM}(?:(?: ?[-+*/] ?| (?=\\pi|\\sqrt|\\frac|\))|(?<=\() )?{_ATOM})+"
)
_TRAILING_UNIT = re.compile(rf"(?<=[0-9}})]) (?:{_UNITS}|m|in)$|(?<=[a-z]) {_UNITS}$")

_LINE_NAME = r"(?:[a-z]+|[A-Z][a-z]+)"
_LINE = rf"(?:{_P}{{2}}|line {_LINE_NAME})"
_MEASURE = re.compile(rf"{_P}{{2}}|m \\angle {_NAME}|[ml] (?:major )?\\widehat {_P}{{2,3}}|\\Phi {_P}")
_STRUCTURE = re.compile(rf"(line(?: {_LINE_NAME} lieson)?|\\odot {_P} lieson)((?: {_P}+)*)")
_PARALLEL = re.compile(rf"{_LINE}(?: \\parallel {_LINE})+")
_PERPENDICULAR = re.compile(rf"({_LINE}) \\perp ({_LINE})(?: (?:on|at) ({_P}))?")
_SHAPES = re.compile(rf"(?:\\triangle )?{_P}{{3,}} \\(?:sim|cong) (?:\\triangle )?{_P}{{3,}}")
_MENTION = re.compile(rf"(\\angle |\\widehat )?(?<![A-Za-z])({_P}{{2,}})(?![a-z])")


def read_statement(text: str, clauses: Sequence[str]) -> Statement:
    """A problem from its text and its clauses of both kinds, as typed or as the data set writes them."""
    if len(clauses) > MAX_CLAUSES or len(text) + sum(map(len, clauses)) > MAX_CHARACTERS:
        raise InputError(f"a problem may have at most {MAX_CLAUSES} clauses and {MAX_CHARACTERS} characters")
    text = _spell(text)
    if not text:
        raise InputError("the problem has no text; say what to find")
    structure, semantics = [], []
    for typed in filter(str.strip, clauses):
        clause = re.sub(r"^(?:Line|[Ss]egment) ", "line ", _spell(typed).rstrip(".,"))
        if match := _STRUCTURE.fullmatch(re.sub(r"^[Cc]ircle ", r"\\odot ", clause).replace("lies on", "lieson")):
            points = _points(match[2])
            if clause.startswith("line") and len(set(points)) < (1 if "lieson" in match[1] else 2):
                raise InputError(f"the clause '{typed}' needs two points, as in 'line A B'")
            structure.append(" ".join([match[1], *points]))
        elif _SHAPES.fullmatch(clause):  # the data set states these in the text
            text = f"{clause}. {text}"
        else:
            semantics.append((typed, clause))
    structure = structure or _implied_lines(" , ".join([text, *(clause for _, clause in semantics)]))
    statement = parse_statement(text, structure, [_semantic(*pair, structure) for pair in semantics])
    if len(statement.numbers) > MAX_NUMBERS:
        raise InputError(f"a problem may have at most {MAX_NUMBERS} values")
    for value in statement.numbers:
        parse_value(value)
    return statement


@lru_cache(maxsize=16384)  # clauses repeat from problem to problem
def _spell(text: str) -> str:
    text = text.translate(_SYMBOLS)
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)  # type: ignore[call-overload]
    return _SPACED_FORMULA.sub(lambda match: match[0].replace(" ", ""), text).strip()


def _points(run: str) -> list[str]:
    return re.findall(POINT_NAME, run)


def _semantic(typed: str, clause: str, structure: list[str]) -> str:
    if _PARALLEL.fullmatch(clause):
        return clause
    if match := _PERPENDICULAR.fullmatch(clause):
        feet = {match[3]} if match[3] else _points_on(match[1], structure) & _points_on(match[2], structure)
        return rf"{match[1]} \perp {match[2]}" + (f" on {feet.pop()}" if len(feet) == 1 else "")
    sides = [re.sub(r"^(?=\\angle|(?:major )?\\widehat)", "m ", side) for side in re.split(r" = | \\cong ", clause)]
    measures = [side for side in sides if _MEASURE.fullmatch(side)]
    values = [_TRAILING_UNIT.sub("", side) for side in sides if side not in measures]
    if not measures or len(values) > 1:
        raise InputError(
            f"cannot read the clause '{typed}'; write it like 'AB = 5', '∠ABC = 30°', 'arc AB = 70°', 'AB ⊥ CD', "
            "'AB ∥ CD', 'line A B C' or 'circle O lieson A B', or state it in the text"
        )
    try:
        for value in values:
            parse_value(value)
    except InputError as error:
        raise InputError(f"in the clause '{typed}', {error}") from None
    return " = ".join([*measures, *(value.replace(" ", "") for value in values)])


def _points_on(line: str, structure: list[str]) -> set[str]:
    named = set(_points(line))
    for clause in structure:
        points = set(_points(clause))
        if clause.startswith(f"{line} lieson") or (named and clause.startswith("line") and named <= points):
            return points
    return named


def _implied_lines(mentions: str) -> list[str]:
    """Without structural clauses, the figure is the segments, angle arms and polygon sides that are named."""
    lines: dict[frozenset[str], str] = {}
    for prefix, run in _MENTION.findall(mentions):
        points = _points(run)
        closed = points + points[:1] * (not prefix)
        for ends in pairwise(closed):
            if "widehat" not in prefix and ends[0] != ends[1]:
                lines.setdefault(frozenset(ends), f"line {ends[0]} {ends[1]}")
    return list(lines.values())

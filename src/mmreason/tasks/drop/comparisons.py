"""New questions from those that choose between two options: the options swapped, or the comparison reversed."""

import re
from collections.abc import Sequence
from random import Random

from mmreason.tasks.drop.words import Words

_OPPOSITES = {
    "first": ("last", "second", "later"),
    "last": ("first",),
    "second": ("first",),
    "later": ("earlier", "first"),
    "earlier": ("later",),
    "more": ("fewer", "less"),
    "fewer": ("more",),
    "less": ("more",),
    "larger": ("smaller",),
    "bigger": ("smaller",),
    "smaller": ("larger", "bigger"),
    "largest": ("smallest",),
    "smallest": ("largest",),
    "higher": ("lower",),
    "lower": ("higher",),
    "longer": ("shorter",),
    "shorter": ("longer",),
    "most": ("fewest", "least"),
    "won": ("lost",),
    "lost": ("won",),
}
_CHOICE = re.compile(r"([^,:]+[,:]\s*)([^:]+?),? or ([^:]+?)(\s*\??\s*)")
_COMPARISON = re.compile(rf"\b(?:{'|'.join(_OPPOSITES)})\b(?!\s+(?:quarter|half|language|than)\b)")


def vary_comparison(question: str, answer: Sequence[str], chance: float, random: Random) -> tuple[str, str] | None:
    """Another question and its answer, or None unless the question is plainly such a choice."""
    match = _CHOICE.fullmatch(question)
    if match is None or len(answer) != 1 or question.count(" or ") > 1 or "," in match[2]:
        return None
    lead, *options, end = match.groups()
    wanted, first, second = map(_stems, [answer[0], *options])
    closeness = [len(wanted & option) / max(1, len(wanted | option)) for option in (first, second)]
    if max(closeness) < 0.5 or closeness[0] == closeness[1]:
        return None
    result, comparisons = answer[0], list(_COMPARISON.finditer(lead))
    if len(comparisons) == 1 and random.random() < chance:
        word = comparisons[0]
        lead = lead[: word.start()] + random.choice(_OPPOSITES[word[0]]) + lead[word.end() :]
        result = options[closeness.index(min(closeness))]
    if random.random() < chance:
        options.reverse()
    return f"{lead}{options[0]} or {options[1]}{end}", result


def _stems(text: str) -> set[str]:
    words = Words(text)
    return {words.stems[i] for i in words.content}

"""What the default model is told about a passage's words given a question. These are hints, of learned worth."""

import numpy as np

from mmreason.tasks.drop.analysis import NO_MATCH, OWN_SIZES, Analysis, analyse, standing
from mmreason.tasks.drop.quantities import Kind
from mmreason.tasks.drop.text import Text

# The number of values of each feature.
_SIZES = {
    "matched": 4,  # whether the other text has its stem, and how rarely
    "side": 7,  # which of two things that the question sets against each other it belongs to
    "paired": 3,  # whether it is in a pair of words that both texts have
    "sentence": 7,  # how much of the question its sentence holds
    "nearby": 6,  # and its neighbours
    "limit": 4,  # for a number: below, at or above a number of the question
    "other limit": 4,
    "direction": 7,  # what the question's comparing word asks for
    "period": 3,  # whether it stands in the quarter or half that is asked about
    "rank": 7,  # for a number: its standing among those followed by the question's words
    "narrow rank": 7,  # the same, among those that also suit the words before them and the period
    "turn": 7,  # its place in the text among those
    "number of": 8,  # for a number: the sides, or the whole question, that it stands nearest to
    "date of": 8,
    "by number": 4,  # for a side's words: whether its number, date or place is the one asked for
    "by date": 4,
    "by place": 4,
}
FEATURE_VALUES = sum([*OWN_SIZES, *_SIZES.values()])
_OFFSETS = np.cumsum([0, *OWN_SIZES, *_SIZES.values()])[:-1]
_COLUMN = {name: column for column, name in enumerate(_SIZES, len(OWN_SIZES))}
MOST, LEAST, LAST, FIRST, SECOND_MOST, SECOND_LEAST = range(1, 7)
_DIRECTIONS = {
    word: direction
    for direction, words in {
        MOST: "more most larger largest bigger biggest higher highest longer longest greater greatest farthest top",
        LEAST: "fewer fewest less least smaller smallest lower lowest shorter shortest",
        LAST: "last later latest second final recently",
        FIRST: "first earlier earliest sooner",
    }.items()
    for word in words.split()
}


def word_features(passage: Text, question: Text) -> tuple[np.ndarray, np.ndarray]:
    """Indices into one table of `FEATURE_VALUES` vectors, for each word of the passage and of the question."""
    told, asked = analyse(passage), analyse(question)
    table = np.zeros((len(_OFFSETS), len(passage) + len(question)), np.int64)
    of_passage, of_question = (
        {name: part[column] for name, column in _COLUMN.items()} for part in np.split(table, [len(passage)], 1)
    )
    table[: len(OWN_SIZES)] = np.concatenate([told.features, asked.features]).T
    table[_COLUMN["direction"]] = direction = _direction(question)
    same = (asked.keys[:, None] == told.keys) & (asked.keys != NO_MATCH)[:, None]
    same_pair = (asked.pairs[:-1, None] == told.pairs[:-1]) & (asked.keys[:-1] + asked.keys[1:] != 2 * NO_MATCH)[
        :, None
    ]
    sides, matched = _sides(question), same.any(0)
    in_sides = same[sides == 1].any(0) + 2 * same[sides == 2].any(0)
    of_passage["matched"][:] = matched * _bucket(told.repeats, 1, 2, 4)
    of_question["matched"][:] = _bucket(same.sum(1), 1, 2, 4)
    of_passage["side"][:], of_question["side"][:] = matched * (1 + in_sides), (sides + 4) * (sides > 0)
    for paired, opens in [(of_passage["paired"], same_pair.any(0)), (of_question["paired"], same_pair.any(1))]:
        paired[:-1] = opens
        paired[1:] += opens
    holds = np.zeros((len(question), passage.sentences[-1] + 1))
    words, places = same.nonzero()
    holds[words, passage.sentences[places]] = 1
    overlap = (1 / holds.sum(1).clip(1)) @ holds  # a word that many sentences have counts for less
    of_passage["sentence"][:] = (
        1 + _bucket(overlap / max(overlap.max(), 1e-9), 0.01, 0.25, 0.5, 0.75, 0.99)[passage.sentences]
    )
    of_passage["nearby"][:] = 1 + _bucket(_around(matched / told.repeats, 4, 4), 0.01, 0.4, 0.9, 1.9)
    if period := np.bitwise_or.reduce(asked.periods):
        of_passage["period"][:] = 1 + (told.periods & period > 0)
    if passage.quantities:
        _describe_numbers(of_passage, passage, question, matched, direction)
    weights = matched * (1 + 0.5 * of_passage["paired"]) / told.repeats
    anchors = [_anchor(weights * (in_sides == side)) for side in (1, 2)] + [_anchor(weights)]
    verdicts = _compare_sides(of_passage, passage, told, anchors, matched, -1 if direction in (LEAST, FIRST) else 1)
    for name, verdict in verdicts.items():
        by_side = np.array([0, 2 + verdict, 2 - verdict, 0])
        of_passage[name][:], of_question[name][:] = by_side[in_sides], by_side[sides]
    features = table.T + _OFFSETS
    return features[: len(passage)], features[len(passage) :]


def _describe_numbers(
    features: dict[str, np.ndarray], passage: Text, question: Text, matched: np.ndarray, direction: int
) -> None:
    at = passage.quantity_words
    values, kinds = analyse(passage).attributes[at][:, [0, -1]].T
    limits = [quantity.value for quantity in question.quantities if quantity.kind not in (Kind.ORDINAL, Kind.MONTH)]
    for name, limit in zip(("limit", "other limit"), np.array(limits[-2:], np.float32), strict=False):
        features[name][at] = (values < limit) + 2 * (values == limit) + 3 * (values > limit)
    is_amount = (kinds < Kind.YEAR) & ~matched[at]
    after = _around(matched, 0, 5)[at] * is_amount
    before = _around(matched & (analyse(passage).features[:, 0] > 0), 12, 0)[at] > 0  # a name
    suits = after * (features["period"][at] != 1) + 0.5 * before * (after > 0)
    groups = np.stack([after >= max(after.max(), 1), suits >= max(suits.max(), 1)])
    signed = -values if direction in (LEAST, SECOND_LEAST) else values
    ranks = standing(np.stack([signed, signed, -at]), groups[[0, 1, 1]]) * groups[[0, 1, 1]]
    features["rank"][at], features["narrow rank"][at], features["turn"][at] = ranks


def _compare_sides(
    features: dict[str, np.ndarray],
    passage: Text,
    told: Analysis,
    anchors: list[int | None],
    matched: np.ndarray,
    wanted: int,
) -> dict[str, int]:
    """Marks the number and date nearest each anchor. Gives 1 where the first side wins by them, and -1 the second."""
    at, verdicts = passage.quantity_words, {}
    values, days, kinds = told.attributes[at][:, [0, 1, -1]].T
    if anchors[0] is not None and anchors[1] is not None:
        verdicts["by place"] = wanted * int(np.sign(anchors[0] - anchors[1]))
    for name, amounts, usable in [("number", values, (kinds < Kind.YEAR) & ~matched[at]), ("date", days, days > 0)]:
        places, found = at[usable], {}
        for side, anchor in enumerate(anchors):
            if anchor is not None and len(places):
                costs = np.abs(told.distances[places] - told.distances[anchor])
                # A date holds for what follows it, and seldom for the sentence before.
                costs = costs + 200 * (passage.sentences[places] > passage.sentences[anchor])
                features[f"{name} of"][places[costs.argmin()]] += 1 << side
                found[side] = amounts[usable][costs.argmin()]
        if 0 in found and 1 in found:
            verdicts[f"by {name}"] = wanted * int(np.sign(found[0] - found[1]))
    return verdicts


def _anchor(weights: np.ndarray) -> int | None:
    """The matching word around which most of the match lies."""
    scores = (_around(weights, 4, 4) + 0.5 * weights) * (weights > 0)
    return int(scores.argmax()) if scores.any() else None


def _direction(question: Text) -> int:
    words = question.lower
    found = [
        _DIRECTIONS[word] + 4 * (before in ("second", "2nd") and _DIRECTIONS[word] in (MOST, LEAST))
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
        if word in _DIRECTIONS and after not in ("quarter", "half") and not (word == "second" and after in _DIRECTIONS)
    ]
    return found[0] if found else 0


def _sides(question: Text) -> np.ndarray:
    """1 before and 2 after the word that sets two things against each other, as "or" does. Otherwise 0."""
    sides = np.zeros(len(question), int)
    for pivot in ("or", "than", "compared", "and", "to", "did", "was", "after", "before"):
        is_verb = pivot in ("did", "was")  # as in "how many years after X did Y"
        begin = (
            next((i for i, word in enumerate(question.lower) if word in ("after", "before")), None) if is_verb else 0
        )
        if begin is not None and pivot in question.lower[begin:] and (pivot != "to" or "from" in question.lower):
            at = question.lower.index(pivot, begin)
            start = max((i for i in range(at - 1) if question.lower[i] in (":", ",")), default=begin)
            sides[start:at], sides[at + 1 :] = 1, 2
            break
    return sides


def _around(weights: np.ndarray, before: int, after: int) -> np.ndarray:
    """Sums over a window round each position."""
    return np.convolve(weights, np.ones(before + after + 1))[after : after + len(weights)]


def _bucket(values: np.ndarray, *bounds: float) -> np.ndarray:
    return np.searchsorted(bounds, values, "right")

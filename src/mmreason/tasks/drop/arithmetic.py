"""The forms of expression that can give an answer, their values, and the search for all that give a target."""

from collections.abc import Sequence
from decimal import Decimal
from enum import IntEnum
from functools import cached_property

import numpy as np

from mmreason.tasks.drop.quantities import Quantity

SCALE = 1e4  # values are compared to four decimals


class Form(IntEnum):
    """Over the quantities a, b and c. Terms that can be exchanged stand in the order of the text."""

    COPY = 0  # a
    NEGATION = 1  # 100 − a
    DIFFERENCE = 2  # a − b
    SUM = 3  # a + b
    NEGATED_SUM = 4  # 100 − a − b
    DAYS = 5  # from date b to date a
    MONTHS = 6  # calendar months from date b to date a
    TRIPLE_SUM = 7  # a + b + c
    SUM_LESS = 8  # a + b − c
    LESS_SUM = 9  # c − a − b


SIGNS = {
    Form.COPY: (1,),
    Form.NEGATION: (-1,),
    Form.DIFFERENCE: (1, -1),
    Form.SUM: (1, 1),
    Form.NEGATED_SUM: (-1, -1),
    Form.DAYS: (1, -1),
    Form.MONTHS: (1, -1),
    Form.TRIPLE_SUM: (1, 1, 1),
    Form.SUM_LESS: (1, 1, -1),
    Form.LESS_SUM: (-1, -1, 1),
}
FROM_100 = (Form.NEGATION, Form.NEGATED_SUM)
SIGNED_SUMS = (Form.DIFFERENCE, Form.SUM, Form.TRIPLE_SUM, Form.SUM_LESS, Form.LESS_SUM)  # the paper's arithmetic


def signed_sum(values: Sequence[float], signs: Sequence[int], start: int = 0) -> str:
    """In decimal arithmetic, so that 0.1 + 0.2 prints as 0.3."""
    total = sum((sign * Decimal(repr(float(value))) for value, sign in zip(values, signs, strict=True)), Decimal(start))
    return f"{(total + 0).normalize():f}"


def evaluate(form: Form, terms: Sequence[Quantity]) -> str:
    if form == Form.DAYS:
        return signed_sum([term.day for term in terms], SIGNS[form])
    if form == Form.MONTHS:
        return signed_sum([term.month for term in terms], SIGNS[form])
    return signed_sum([term.value for term in terms], SIGNS[form], 100 if form in FROM_100 else 0)


class Expressions:
    """All expressions over a passage's quantities. Tables of pairs are built once, for all of its questions."""

    def __init__(self, quantities: Sequence[Quantity]) -> None:
        self.quantities = quantities
        self.values = np.rint(np.array([quantity.value for quantity in quantities], float) * SCALE)

    def giving(self, target: float) -> np.ndarray:
        """(derivations, 4): a form and three quantities, padded with -1. Simpler forms come first."""
        goal = np.rint(target * SCALE)
        results, rows = self._short
        short = rows[np.searchsorted(results, goal) : np.searchsorted(results, goal, "right")]
        first, second, sums = self._sums
        # Each pair leaves one value that the third term must have, so it is looked up and not searched for.
        needed = np.concatenate([goal - sums, sums - goal, sums + goal])
        order = np.argsort(self.values, kind="stable")
        low, high = np.searchsorted(self.values[order], needed), np.searchsorted(self.values[order], needed, "right")
        counts = high - low
        cases = np.repeat(np.arange(len(needed)), counts)
        third = order[np.arange(len(cases)) + np.repeat(high - counts.cumsum(), counts)]
        kinds, pairs = np.divmod(cases, max(1, len(sums)))
        a, b = first[pairs], second[pairs]
        distinct = np.where(kinds == 0, third > b, (third != a) & (third != b))
        return np.concatenate([short, np.stack([Form.TRIPLE_SUM + kinds, a, b, third], 1)[distinct]])

    @cached_property
    def _sums(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        numbers = np.flatnonzero(~np.isnan(self.values))
        first, second = (numbers[side] for side in np.triu_indices(len(numbers), 1))
        return first, second, self.values[first] + self.values[second]

    @cached_property
    def _short(self) -> tuple[np.ndarray, np.ndarray]:
        """The expressions of one or two terms, sorted by result."""
        values, hundred = self.values, 100 * SCALE
        first, second, sums = self._sums
        numbers, shares = np.flatnonzero(~np.isnan(values)), np.flatnonzero((values > 0) & (values < hundred))
        days, months = (np.array([getattr(q, unit) for q in self.quantities], float) for unit in ("day", "month"))
        later, earlier = np.nonzero((days[:, None] > days) & ~np.isnan(months[:, None] + months))
        rest = (sums <= hundred) & (values[first] > 0) & (values[second] > 0)
        tables: list[tuple[Form, np.ndarray, np.ndarray | int, np.ndarray]] = [
            (Form.COPY, numbers, -1, values[numbers]),
            (Form.NEGATION, shares, -1, hundred - values[shares]),
            (Form.DIFFERENCE, first, second, values[first] - values[second]),
            (Form.DIFFERENCE, second, first, values[second] - values[first]),
            (Form.SUM, first, second, sums),
            (Form.NEGATED_SUM, first[rest], second[rest], hundred - sums[rest]),
            (Form.DAYS, later, earlier, (days[later] - days[earlier]) * SCALE),
            (Form.MONTHS, later, earlier, (months[later] - months[earlier]) * SCALE),
        ]
        rows = np.concatenate([np.stack(np.broadcast_arrays(int(form), a, b, -1), 1) for form, a, b, _ in tables])
        results = np.concatenate([table[3] for table in tables])
        order = np.argsort(results, kind="stable")
        return results[order], rows[order]

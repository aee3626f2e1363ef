"""Scores, their intervals, and their table."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from mmreason.engine.task import Published

Z_95 = 1.959964


class Scores(dict[str, Any]):
    """Metrics in percent, as a dict that prints as a table with the published rows beneath."""

    def __init__(self, values: Mapping[str, Any], metrics: Sequence[str], published: Sequence[Published] = ()) -> None:
        super().__init__(values)
        self.metrics, self.published = metrics, published

    def __str__(self) -> str:
        rows = [["", "n", *self.metrics], ["This model", str(self["n"]), *self._cells(self)]]
        if "interval" in self:
            bounds = [self["interval"].get(metric) for metric in self.metrics]
            rows.append(["  95% interval", "", *("{:.1f}–{:.1f}".format(*pair) if pair else "" for pair in bounds)])
        rows += [[name, str(self["n"]), *self._cells(scores)] for name, scores in self.get("variants", {}).items()]
        rows += [[f"{row.system} ({row.given})", "", *self._cells(row.scores)] for row in self.published]
        if groups := self.get("groups"):
            rows += [[""] * len(rows[0])] + [
                [name, str(group["n"]), *self._cells(group)] for name, group in groups.items()
            ]
        return table(rows)

    def _cells(self, scores: Mapping[str, Any]) -> list[str]:
        return [f"{scores[metric]:.1f}" if metric in scores else "–" for metric in self.metrics]

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows
    )


def rates(outcomes: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """`n`, and the mean of each measure in percent."""
    return {"n": len(outcomes)} | {
        name: round(100 * sum(outcome[name] for outcome in outcomes) / len(outcomes), 4) for name in outcomes[0]
    }


def rates_with_intervals(outcomes: Sequence[Mapping[str, bool]]) -> dict[str, Any]:
    scores = rates(outcomes)
    return scores | {"interval": {name: wilson_interval(scores[name], len(outcomes)) for name in outcomes[0]}}


def means_with_intervals(outcomes: Sequence[Mapping[str, float]], clusters: Sequence[str]) -> dict[str, Any]:
    """For partial credit. Questions on one passage or picture are not independent, so the cluster is the unit."""
    scores, count = rates(outcomes), len(set(clusters))
    intervals = {}
    for name in outcomes[0]:
        deviations = dict.fromkeys(clusters, 0.0)
        for outcome, cluster in zip(outcomes, clusters, strict=True):
            deviations[cluster] += 100 * outcome[name] - scores[name]
        squares = sum(deviation**2 for deviation in deviations.values())
        spread = Z_95 * math.sqrt(squares * count / (count - 1)) / len(outcomes) if count > 1 else 100.0
        intervals[name] = [round(max(0.0, scores[name] - spread), 2), round(min(100.0, scores[name] + spread), 2)]
    return scores | {"interval": intervals}


def wilson_interval(percent: float, count: int) -> list[float]:
    share, z = percent / 100, Z_95
    centre = share + z * z / (2 * count)
    spread = z * math.sqrt(share * (1 - share) / count + z * z / (4 * count * count))
    return [abs(round(100 * (centre + sign * spread) / (1 + z * z / count), 2)) for sign in (-1, 1)]

"""A reading of an ink, and its picture: token by token, the prior and posterior attention on the strokes."""

from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

import numpy as np

from mmreason.engine.task import Prediction
from mmreason.tasks.handwriting.grammar import levels
from mmreason.tasks.handwriting.ink import Ink
from mmreason.tasks.handwriting.points import unit_ink

MAX_DRAWN_POINTS = 48  # of one stroke


class Reading(NamedTuple):
    latex: str
    confidence: float


@dataclass(repr=False, eq=False)
class HandwritingPrediction(Prediction):
    ink: Ink = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    attention: np.ndarray | None = None  # (tokens, 2, strokes): the prior and the posterior
    posterior: bool = True  # under soft attention the two are the same

    @property
    def strokes(self) -> list[list[int]]:
        """For each token, the strokes that hold most of its attention. Braces and script marks have none."""
        if self.attention is None:
            return []
        return [
            [] if level is None else np.flatnonzero(weights > 0.2 * weights.max()).tolist()
            for weights, level in zip(self.attention[:, 1], levels(self.answer.split()), strict=True)
        ]

    def evidence(self) -> dict[str, Any]:
        readings = [{"answer": latex, "confidence": round(confidence, 6)} for latex, confidence in self.readings]
        return {"readings": readings, "strokes": self.strokes}

    def __str__(self) -> str:
        return "\n".join([f"{self.id}:", *(f"  {confidence:.2f}  {latex}" for latex, confidence in self.readings)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        drawing = _Drawing(self.ink)
        rows = []
        if self.attention is not None:
            names = ["prior", "posterior"] if self.posterior else ["attention"]
            rows.append("<tr><th>token</th>" + "".join(f"<th>{name}</th>" for name in names) + "</tr>")
            for token, weights in zip(self.answer.split(), self.attention, strict=True):
                cells = "".join(f"<td>{drawing.svg(300, 70, row)}</td>" for row in weights[: len(names)])
                rows.append(f"<tr><td><code>{escape(token)}</code></td>{cells}</tr>")
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{drawing.svg(640, 160)}'
            f"<pre>{escape(str(self))}</pre><table>{''.join(rows)}</table></div>"
        )


class _Drawing:
    def __init__(self, ink: Ink) -> None:
        strokes = [stroke * 1000 for stroke in unit_ink(ink)]
        self.width, self.height = np.concatenate(strokes).max(0) + 60
        self.paths = []
        for stroke in strokes:
            kept = np.linspace(0, len(stroke) - 1, min(2 * len(stroke), MAX_DRAWN_POINTS)).round().astype(int)
            self.paths.append(" ".join(f"{x:.0f},{y:.0f}" for x, y in stroke[kept]))

    def svg(self, width: int, height: int, weights: np.ndarray | None = None) -> str:
        """Black ink or, with weights, grey ink that is the redder the more attention a stroke has."""
        scale = min(width / self.width, height / self.height)
        colours = ["black"] * len(self.paths)
        if weights is not None:
            colours = [f"rgb({200 + 20 * w:.0f},{200 * (1 - w):.0f},{200 * (1 - w):.0f})" for w in np.sqrt(weights)]
        lines = "".join(f'<polyline points="{p}" stroke="{c}"/>' for p, c in zip(self.paths, colours, strict=True))
        return (
            f'<svg width="{self.width * scale:.0f}" height="{self.height * scale:.0f}" style="background:white" '
            f'viewBox="-30 -30 {self.width:.0f} {self.height:.0f}" fill="none" stroke-width="{2 / scale:.1f}" '
            f'stroke-linecap="round" stroke-linejoin="round">{lines}</svg>'
        )

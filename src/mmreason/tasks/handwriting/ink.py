"""Ink as a list of strokes, each an (n, 2) array with y downwards: checking it, and taking it from JSON."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mmreason.errors import InputError

MAX_STROKES = 1000
MAX_POINTS = 200_000

Ink = list[np.ndarray]


def check_size(strokes: int, points: int) -> None:
    """Readers call it before they convert anything."""
    if strokes > MAX_STROKES or points > MAX_POINTS:
        raise InputError(f"an ink may have at most {MAX_STROKES} strokes and {MAX_POINTS:,} points")


def checked(strokes: Ink) -> Ink:
    if not any(len(stroke) for stroke in strokes):
        raise InputError("the ink has no strokes")
    check_size(len(strokes), sum(map(len, strokes)))
    for number, stroke in enumerate(strokes):
        if not (np.abs(stroke) < 1e100).all():
            raise InputError(f"stroke {number} has a coordinate that is not a finite number")
    return strokes


def ink_from(strokes: Any) -> Ink:
    """A stroke is a list of [x, y, ...] or of {"x": …, "y": …}, or one {"x": [...], "y": [...]}."""
    if not isinstance(strokes, list | tuple) and not (isinstance(strokes, np.ndarray) and strokes.ndim):
        raise InputError("'strokes' must be a list of strokes, each a list of [x, y] points")
    check_size(len(strokes), 0)
    check_size(0, sum(len(stroke) for stroke in strokes if isinstance(stroke, list | tuple)))
    return checked([_stroke(number, stroke) for number, stroke in enumerate(strokes)])


def _stroke(number: int, stroke: Any) -> np.ndarray:
    try:
        if isinstance(stroke, Mapping):
            stroke = list(zip(stroke["x"], stroke["y"], strict=True))
        points = np.array([(p["x"], p["y"]) if isinstance(p, Mapping) else p for p in stroke], np.float64)
    except (KeyError, TypeError, ValueError, OverflowError):
        points = np.zeros(1)
    if len(points) == 0:
        return np.zeros((0, 2))
    if points.ndim != 2 or not 2 <= points.shape[1] <= 4:  # wider rows are probably [xs, ys]
        raise InputError(f"stroke {number} must be a list of [x, y] points, each with at most two more numbers")
    return points[:, :2]

"""Ink as numbers that don't depend on its origin or unit: TAP's point features, and resampled strokes."""

import numpy as np

from mmreason.tasks.handwriting.ink import Ink

THINNING = 0.005  # of the ink's longer side
STROKE_POINTS = 20


def unit_ink(ink: Ink) -> Ink:
    """With its corner at the origin, and its longer side 1."""
    points = np.concatenate(ink)
    corner, size = points.min(0), np.ptp(points, axis=0).max() or 1.0
    return [(stroke - corner) / size for stroke in ink]


def point_features(ink: Ink) -> tuple[np.ndarray, np.ndarray]:
    """(n, 8) features: x and y, the offsets to the next two points, pen down and pen up. And each point's stroke."""
    strokes = [_thinned(stroke) for stroke in unit_ink(ink)]
    starts, ends = (np.concatenate([stroke[part] for stroke in strokes]) for part in (slice(-1), slice(1, None)))
    lengths = np.linalg.norm(ends - starts, axis=1)[:, None]
    points = np.concatenate(strokes)
    centre, deviation = points.mean(0), 1.0
    if lengths.sum() > 0:
        centre = (lengths * (starts + ends) / 2).sum(0) / lengths.sum()
        u, v = starts - centre, ends - centre
        across, down = np.sqrt((lengths * (u * u + u * v + v * v) / 3).sum(0) / lengths.sum())
        deviation = max(across, 0.05 * down)  # a lone vertical bar has no width to scale by
    points = (points - centre) / deviation
    extended = np.concatenate([points, points[-1:], points[-1:]])
    numbers = np.repeat(np.arange(len(strokes)), [len(stroke) for stroke in strokes])
    lifted = np.append(np.diff(numbers), 1)
    return np.column_stack([points, extended[1:-1] - points, extended[2:] - points, 1 - lifted, lifted]), numbers


def _thinned(stroke: np.ndarray) -> np.ndarray:
    points = (stroke[:, 0] + 1j * stroke[:, 1]).tolist()
    kept = [0]
    for i in range(1, len(points) - 1):
        if abs(points[i] - points[kept[-1]]) >= THINNING - 1e-12:
            kept.append(i)
    return stroke[kept if points[-1] == points[kept[-1]] else [*kept, -1]]


def resampled_strokes(ink: Ink) -> np.ndarray:
    """(strokes, STROKE_POINTS, 2), evenly spaced along each stroke, in units of a typical stroke's size."""
    strokes = np.stack([_resampled(stroke) for stroke in unit_ink(ink)])
    width, height = np.ptp(strokes, axis=1).T
    sizes = np.maximum(height, width / 2)  # bars are wide, and say little about the size of the writing
    marks = sizes[sizes > 0.1 * np.quantile(sizes, 0.75)]
    return (strokes - strokes.mean((0, 1))) / max(np.median(marks) if len(marks) else 1.0, 1e-3)


def _resampled(stroke: np.ndarray) -> np.ndarray:
    travelled = np.append(0, np.hypot(*np.diff(stroke, axis=0).T).cumsum())
    stations = np.linspace(0, travelled[-1], STROKE_POINTS)
    return np.stack([np.interp(stations, travelled, axis) for axis in stroke.T], 1)

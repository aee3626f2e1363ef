"""The generator's alphabet. Each pair of digits is a point, x then y, on a grid whose baseline is y = 7."""

import numpy as np

_GLYPHS = {
    "0": "20 01 05 27 45 41 20",
    "1": "02 20 27",
    "2": "01 20 41 43 07 47",
    "3": "01 20 41 23 45 27 06",
    "4": "20 05 45 | 32 37",
    "5": "10 03 33 45 27 06 | 10 40",
    "6": "30 12 05 27 45 23 05",
    "7": "00 40 17",
    "8": "41 20 01 45 27 05 41",
    "9": "41 20 01 23 41 45 27 06",
    "a": "34 13 05 17 36 33 36 47",
    "b": "00 07 05 23 45 27 07",
    "c": "34 23 05 27 36",
    "k": "00 07 | 33 05 37",
    "n": "03 07 05 23 34 37",
    "t": "11 16 27 36 | 03 33",
    "x": "03 47 | 43 07",
    "y": "03 26 | 43 19 09",
    "z": "03 43 07 47",
    "+": "04 44 | 22 26",
    "-": "04 44",
    "=": "03 43 | 05 45",
    "<": "42 04 46",
    "(": "20 02 06 28",
    ")": "00 22 26 08",
    r"\pi": "03 43 | 13 17 | 33 37",
    r"\alpha": "43 27 06 04 13 47",
}


def glyph(token: str) -> list[np.ndarray]:
    """Its strokes with their corners rounded: a digit is 1 high, and stands on y = 0."""
    strokes = []
    for path in _GLYPHS[token].split("|"):
        points = np.array([[int(point[0]), int(point[1]) - 7] for point in path.split()]) / 7
        cuts = np.stack([0.8 * points[:-1] + 0.2 * points[1:], 0.2 * points[:-1] + 0.8 * points[1:]], 1)
        strokes.append(np.concatenate([points[:1], cuts.reshape(-1, 2), points[-1:]]))
    return strokes

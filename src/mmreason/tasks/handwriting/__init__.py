"""Online handwritten mathematics: from pen strokes to LaTeX."""

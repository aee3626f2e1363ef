"""An answer with its evidence, and its picture: the passage with the spans and signed numbers marked."""

from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

from mmreason.engine.task import Prediction


class Mark(NamedTuple):
    source: str  # "passage" or "question"
    start: int  # in characters
    end: int
    sign: int = 0  # 0 for a span
    value: float | None = None  # of a number


@dataclass(repr=False, eq=False)
class DropPrediction(Prediction):
    passage: str = ""
    question: str = ""
    type: str = ""  # span, number, arithmetic, negation or count
    marks: list[Mark] = field(default_factory=list)
    expression: str = ""

    def evidence(self) -> dict[str, Any]:
        places = [{"text": self._text(m), "source": m.source, "start": m.start, "end": m.end} for m in self.marks]
        pairs = list(zip(places, self.marks, strict=True))
        return {
            "type": self.type,
            "spans": [place for place, mark in pairs if not mark.sign],
            "numbers": [place | {"sign": mark.sign, "value": mark.value} for place, mark in pairs if mark.sign],
            "expression": self.expression,
        }

    def __str__(self) -> str:
        places = ", ".join(f"{mark.source} {mark.start}–{mark.end}" for mark in self.marks)
        how = ": ".join(filter(None, [self.type, self.expression or places]))
        return f"{self.id}: {'; '.join(self.answer)}  ({how}; confidence {self.confidence:.2f})"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="max-width: 50em; line-height: 1.6">'
            f"<p><b>{self._marked('question')}</b></p><p>{self._marked('passage')}</p>"
            f'<pre style="white-space: pre-wrap">{escape(str(self))}</pre></div>'
        )

    def _text(self, mark: Mark) -> str:
        return getattr(self, mark.source)[mark.start : mark.end]

    def _marked(self, source: str) -> str:
        text, parts, done = getattr(self, source), [], 0
        for mark in sorted(mark for mark in self.marks if mark.source == source):
            colour, sign = {0: ("#ffe680", ""), 1: ("#b5e8b0", "+"), -1: ("#ffbdb5", "−")}[mark.sign]
            label = f"<sup><b>{sign}</b></sup>" if sign else ""
            parts.append(escape(text[done : mark.start]))
            parts.append(f'<mark style="background: {colour}">{label}{escape(self._text(mark))}</mark>')
            done = mark.end
        return "".join(parts) + escape(text[done:])

"""Regroups a statement's tokens into the things it speaks of: one mention for a whole angle, segment or value."""

from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from mmreason.tasks.geometry.figure import Figure, Ray
from mmreason.tasks.geometry.statement import Clause, Statement, Token

_FILLERS = {"the", "a", "an", "of", "is", "are", "be", "that", "to", "and", ",", "?", "."}
_FILLERS |= {"find", "what", "solve", "determine", "calculate", "compute", "for", "value", "if", "given"}
_PREFIXES = {r"\angle": "angle", r"\widehat": "arc", r"\odot": "circle", r"\phi": "circle"}
_MODIFIERS = ("major", "l", "m")


class Shape(NamedTuple):
    kind: str  # point, segment, line, angle, arc, polygon or circle
    points: tuple[str, ...]  # a circle's are those on it
    pivot: str = ""  # an angle's vertex or a circle's centre
    arms: tuple[Ray, ...] = ()  # an angle's two rays, when the figure tells them
    line: int = -1


@dataclass
class Mention:
    labels: list[str]  # its word, or the kind of its shape with any modifiers
    section: str
    clause: int  # 0 for the text
    shapes: list[Shape] = field(default_factory=list)
    value: str = ""  # the number that it is or measures, or the unknown that it names
    slot: str = ""  # what a program calls it: N0, x
    chain: int = -1  # shared by mentions that `=` joins


class Mentions:
    """A problem's mentions, in the order text, semantic clauses, structure."""

    def __init__(self, statement: Statement) -> None:
        self.figure = Figure(statement.structure)
        self._chains = self._numbers = 0
        self._numbered_angles: dict[str, Shape] = {}
        for clause in statement.semantics:
            self._learn_angle_numbers(clause)
        self.items = [mention for mention in self._read(statement.text, 0) if mention.labels[0] not in _FILLERS]
        for index, clause in enumerate(statement.semantics, start=1):
            self.items += self._semantic(clause, index)
        shapes = [self._line(i) for i in range(self.figure.drawn)]
        shapes += [Shape("circle", points, centre) for centre, points in self.figure.circles]
        for index, shape in enumerate(shapes, start=len(statement.semantics) + 1):
            self.items.append(Mention([f"<{shape.kind}>"], "STRU", index, [shape]))

    def _learn_angle_numbers(self, clause: Clause) -> None:
        if numbers := [token.text for token in clause if token.tag == "ANGID"]:
            named = [_point_run(clause, i + 1) for i, token in enumerate(clause) if token.text == r"\angle"]
            if points := max(named, key=len):
                self._numbered_angles |= dict.fromkeys(numbers, self._angle(points))

    def _semantic(self, clause: Clause, index: int) -> list[Mention]:
        words = {token.text for token in clause}
        mentions = [mention for mention in self._read(clause, index) if mention.shapes or mention.slot]
        if r"\perp" in words:
            return [self._right_angles(mentions, index)]
        if r"\parallel" in words:
            for mention in mentions:
                mention.labels.append("<parallel>")
        return mentions if len(mentions) > 1 or any(m.slot for m in mentions) else []  # else it only names an angle

    def _right_angles(self, mentions: list[Mention], index: int) -> Mention:
        first, second, *foot = (mention.shapes[0] for mention in mentions)
        vertex = foot[0].points[0] if foot else ""
        angles = [
            Shape("angle", (self.figure.along(a)[0], vertex, self.figure.along(b)[0]), vertex, (a, b))
            for a in (self.figure.rays(vertex, first.line) if first.line >= 0 else [])
            for b in (self.figure.rays(vertex, second.line) if second.line >= 0 else [])
        ]
        return Mention(["<perpendicular>", f"<{len(angles)} right angles>"], "COND", index, angles or [first, second])

    def _read(self, tokens: Clause, clause: int) -> list[Mention]:
        chains: list[list[Mention]] = []
        position, joined = 0, False
        while position < len(tokens):
            if tokens[position].text == "=" and chains:
                position, joined = position + 1, True
                continue
            mention, position = self._next(tokens, position, clause)
            if not joined:
                chains.append([])
            chains[-1].append(mention)
            joined = False
        return [mention for chain in chains for mention in self._equate(chain)]

    def _equate(self, chain: list[Mention]) -> list[Mention]:
        """`AB = 5` becomes one mention. `AB = CD = 5` keeps AB and CD, beside a value that measures both."""
        if len(chain) == 1:
            return chain
        self._chains += 1
        measures = list({tuple(m.shapes): m for m in chain if m.shapes}.values())
        rest = [mention for mention in chain if not mention.shapes]
        for mention in chain:
            mention.chain = self._chains
            mention.labels.append("<equated>")
        if measures and rest and rest[-1].slot:
            rest[-1].shapes = [shape for mention in measures for shape in mention.shapes]
            rest[-1].labels += [label for label in measures[0].labels if label != "<equated>"]
            return rest if len(measures) == 1 else measures + rest
        return measures + rest

    def _next(self, tokens: Clause, start: int, clause: int) -> tuple[Mention, int]:
        token = tokens[start]
        modifiers = [t.text for t in takewhile(lambda t: t.tag == "GEN" and t.text in _MODIFIERS, tokens[start:])]
        position = start + len(modifiers)
        prefix = tokens[position].text if position < len(tokens) else ""
        following = tokens[position + 1] if position + 1 < len(tokens) else Token("", "GEN", "")
        shape, end = None, start + 1
        if prefix == r"\angle" and following.tag == "ANGID":
            shape, end = self._numbered_angles.get(following.text, Shape("angle", (following.text,))), position + 2
        elif prefix in _PREFIXES and (points := _point_run(tokens, position + 1)):
            shape, end = self._shape(_PREFIXES[prefix], points), position + 1 + len(points)
        elif token.text == r"\triangle" and (points := _point_run(tokens, start + 1)):
            shape, end = Shape("polygon", points), start + 1 + len(points)
        elif points := _point_run(tokens, start):
            shape, end = (
                self._shape(("point", "segment", "polygon")[min(len(points), 3) - 1], points),
                start + len(points),
            )
        elif token.tag == "GEN" and token.text in self.figure.named_lines:
            shape = self._line(self.figure.named_lines[token.text])
        elif clause and token.text == "line" and following.tag == "GEN":
            line = self.figure.named_lines.get(following.text)
            shape, end = Shape("line", ()) if line is None else self._line(line), start + 2
        if shape is None:
            return self._word(token, clause), end
        labels = [f"<{shape.kind}>", *(f"<{word}>" for word in [*modifiers, prefix] if word in ("l", "major", r"\phi"))]
        return Mention(labels, token.section, clause, [shape]), end

    def _word(self, token: Token, clause: int) -> Mention:
        if token.tag == "NUM":
            self._numbers += 1
            return Mention(["<value>"], token.section, clause, value=token.text, slot=f"N{self._numbers - 1}")
        if token.tag == "ARG":
            return Mention(["<unknown>"], token.section, clause, value=token.text, slot=token.text)
        is_like_a_label = token.text.startswith("<") and token.text.endswith(">")
        return Mention([token.text[1:-1] if is_like_a_label else token.text], token.section, clause)

    def _shape(self, kind: str, points: tuple[str, ...]) -> Shape:
        if kind == "angle":
            return self._angle(points)
        if kind == "circle":
            return Shape(kind, dict(self.figure.circles).get(points[0], ()), points[0])
        if kind == "arc":
            return Shape(kind, points)
        return Shape(kind, points, line=self.figure.line(*points) if kind == "segment" else -1)

    def _line(self, index: int) -> Shape:
        return Shape("line", self.figure.lines[index], line=index)

    def _angle(self, points: tuple[str, ...]) -> Shape:
        if len(points) == 1 and len(rays := self.figure.rays(points[0])) == 2:
            points = (self.figure.along(rays[0])[0], points[0], self.figure.along(rays[1])[0])
        if len(set(points)) != 3 or len(points) != 3:
            return Shape("angle", points, points[len(points) // 2])
        arms = tuple(sorted(self.figure.ray(points[1], end) for end in points[::2]))
        return Shape("angle", points, points[1], arms)


def _point_run(tokens: Clause, start: int) -> tuple[str, ...]:
    return tuple(token.text for token in takewhile(lambda token: token.tag == "POINT", tokens[start:]))

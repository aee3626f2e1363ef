"""Parses InkML: traces in any channel order and coding, the truth, and the symbol segmentation."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from mmreason.errors import InputError
from mmreason.tasks.handwriting.ink import MAX_STROKES, Ink, check_size, checked

MAX_FILE_BYTES = 20_000_000

_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_CODED = re.compile(r"""['"!*?TF]|[0-9.]-""")
_VALUE = re.compile(r"""\s*([!'"]?)\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[*?TF]|\S)""")
_TRUTH_TYPES = ("normalizedLabel", "truth", "label")
_CENTIMETRES = {"m": 100.0, "cm": 1.0, "mm": 0.1, "in": 2.54, "pt": 2.54 / 72, "himetric": 0.001}


class Symbol(NamedTuple):
    label: str
    strokes: list[int]
    rank: int | None  # its place in the reading order of the file's MathML


@dataclass(frozen=True)
class Document:
    strokes: Ink
    truth: str | None
    symbols: list[Symbol]


class _Format(NamedTuple):
    columns: tuple[int, int] = (0, 1)
    scales: tuple[float, float] = (1.0, 1.0)  # the axes may differ in resolution and direction


def read_inkml(path: Path) -> Document:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than {MAX_FILE_BYTES // 10**6} MB")
        return parse_inkml(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}") from None


def parse_inkml(content: bytes) -> Document:
    if not content.strip():
        raise InputError("the file is empty")
    try:
        root = ElementTree.fromstring(content.removeprefix(BOM_UTF8).lstrip())
    except DefusedXmlException:
        raise InputError("the file declares XML entities, which are refused") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"the file is not valid XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    traces = list(islice(_traces(root), MAX_STROKES + 1))
    check_size(len(traces), sum((trace.text or "").count(",") for trace, _ in traces))
    strokes = checked([_points(number, trace, layout) for number, (trace, layout) in enumerate(traces)])
    notes = {note.get("type"): note.text for note in root.findall("annotation") if (note.text or "").strip()}
    truth = next((notes[kind] for kind in _TRUTH_TYPES if kind in notes), None)
    return Document(strokes, truth, _symbols(root, {_id(trace): number for number, (trace, _) in enumerate(traces)}))


def _id(element: Element) -> str | None:
    return element.get(_XML_ID, element.get("id"))


def _traces(root: Element) -> Iterator[tuple[Element, _Format]]:
    """The traces that were drawn, each with the format of its context."""
    by_id = {f"#{_id(e)}": e for e in root.iter() if e.tag in ("context", "inkSource", "traceFormat")}

    def format_of(context: Element | None, inherited: _Format) -> _Format:
        for _ in range(len(by_id) + 1):  # contexts refer to one another, perhaps in a circle
            if context is None:
                break
            if (channels := next(context.iter("traceFormat"), None)) is not None:
                return _format(channels, context)
            references = (context.get(key, "") for key in ("inkSourceRef", "traceFormatRef", "contextRef"))
            context = next((by_id[name] for name in references if name in by_id), None)
        return inherited

    current = _Format()
    for child in root:
        if child.tag in ("context", "traceFormat"):
            current = format_of(child, current)
        pending = [(child, current)]
        while pending:
            element, layout = pending.pop()
            layout = format_of(by_id.get("#" + element.get("contextRef", "").lstrip("#")), layout)
            if element.tag == "traceGroup":
                pending += [(inner, layout) for inner in reversed(element)]
            elif element.tag == "trace" and element.get("type") != "penUp":
                yield element, layout


def _format(trace_format: Element, source: Element) -> _Format:
    channels = {channel.get("name", "").upper(): channel for channel in trace_format.findall("channel")}
    if not channels:
        return _Format()
    if not {"X", "Y"} <= channels.keys():
        raise InputError("the trace format has no X and Y channels")
    scales = {axis: -1.0 if channels[axis].get("orientation") == "-ve" else 1.0 for axis in "XY"}
    for setting in source.iter("channelProperty"):
        if setting.get("name") == "resolution" and (axis := setting.get("channel")) in scales:
            try:
                scales[axis] *= _CENTIMETRES.get(setting.get("units", "")[2:], 1.0) / (
                    float(setting.get("value", 0)) or 1
                )
            except ValueError:
                raise InputError(f"the resolution of {axis} is not a number") from None
    return _Format((list(channels).index("X"), list(channels).index("Y")), (scales["X"], scales["Y"]))


def _points(number: int, trace: Element, layout: _Format) -> np.ndarray:
    text = trace.text or ""
    points = [point for point in text.split(",") if point.strip()]
    x, y = layout.columns
    try:
        if _CODED.search(text):
            values = [_VALUE.findall(point) for point in points]
            pairs = np.array([_decode([point[column] for point in values]) for column in (x, y)]).T
        else:
            pairs = np.array([(float(fields[x]), float(fields[y])) for fields in map(str.split, points)])
    except (IndexError, ValueError):
        raise InputError(f"trace {_id(trace) or number} has a point without numbers for X and Y") from None
    return pairs.reshape(-1, 2) * layout.scales


def _decode(values: list[tuple[str, str]]) -> list[float]:
    """One channel. ! marks a position, ' a first difference and " a second; a mark holds until the next."""
    mode, given, position, velocity = "!", 0.0, 0.0, 0.0
    positions: list[float] = []
    for mark, text in values:
        mode, given = mark or mode, given if text == "*" else float(text)
        if mode == "!":
            velocity = given - position if positions else 0.0
            position = given
        else:
            velocity = given if mode == "'" else velocity + given
            position += velocity
        positions.append(position)
    return positions


def _symbols(root: Element, trace_numbers: dict[str | None, int]) -> list[Symbol]:
    ranks = {name: rank for rank, name in enumerate(_reading_order(next(root.iter("math"), None)))}
    symbols = []
    for group in root.iter("traceGroup"):
        references = [view.get("traceDataRef", "").lstrip("#") for view in group.findall("traceView")]
        strokes = [trace_numbers[name] for name in references if name in trace_numbers]
        label, link = group.findtext("annotation"), group.find("annotationXML")
        if strokes and label:
            symbols.append(Symbol(label.strip(), strokes, None if link is None else ranks.get(link.get("href", ""))))
    return symbols


def _reading_order(math: Element | None) -> Iterator[str]:
    pending = [] if math is None else [math]
    while pending:
        element = pending.pop()
        if name := _id(element):
            yield name
        pending += element if element.tag == "mroot" else reversed(element)  # LaTeX puts a root's index first

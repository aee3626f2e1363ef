"""The one table from (kind, name) to class. Entries are imported only when asked for."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any, TypeVar

from mmreason.errors import InputError, unknown

Class = TypeVar("Class", bound=type)

_TABLE: dict[tuple[str, str], str | type] = {
    ("task", "geometry"): "mmreason.tasks.geometry.task:GeometryTask",
    ("task", "handwriting"): "mmreason.tasks.handwriting.task:HandwritingTask",
    ("task", "drop"): "mmreason.tasks.drop.task:DropTask",
    ("task", "textvqa"): "mmreason.tasks.textvqa.task:TextVqaTask",
    ("encoder", "transformer"): "mmreason.nn.backbones.transformer:TransformerEncoder",
    ("encoder", "bigru"): "mmreason.nn.backbones.bigru:BiGRUEncoder",
    ("encoder", "pooled_bigru"): "mmreason.nn.backbones.bigru:PooledBiGRUEncoder",
    ("text", "transformers"): "mmreason.nn.backbones.text:TextEncoder",
    ("vision", "timm"): "mmreason.nn.backbones.vision:TimmEncoder",
    ("features", "timm"): "mmreason.nn.backbones.frozen:TimmGrid",
    ("features", "detector"): "mmreason.nn.backbones.frozen:DetectorRegions",
    ("ocr", "rapidocr"): "mmreason.tasks.textvqa.ocr:RapidOcr",
    ("decoder", "transformer"): "mmreason.nn.decoders.transformer:TransformerDecoder",
    ("decoder", "gru"): "mmreason.nn.decoders.recurrent:GRUDecoder",
    ("decoder", "conditional_gru"): "mmreason.nn.decoders.conditional:ConditionalGRUDecoder",
    ("head", "self_limited"): "mmreason.nn.heads.self_limited:SelfLimitedHead",
    ("spans", "multi_span"): "mmreason.nn.heads.multi_span:MultiSpanExtractor",
}


def register(kind: str, name: str) -> Callable[[Class], Class]:
    """A class decorator that adds a task or a part."""

    def add(cls: Class) -> Class:
        _add(_table(), kind, name, cls)
        return cls

    return add


def names(kind: str) -> list[str]:
    return sorted(name for entry_kind, name in _table() if entry_kind == kind)


def kinds() -> list[str]:
    return list(dict.fromkeys(kind for kind, _ in _table()))


def get(kind: str, name: str) -> Any:
    if (kind, name) not in _table():
        raise unknown(kind, name, names(kind))
    entry = _table()[kind, name]
    return resolve_name(entry) if isinstance(entry, str) else entry


def options(kind: str, name: str) -> dict[str, inspect.Parameter]:
    """What a config may set on a part: its keyword-only arguments. The task supplies the others."""
    parameters = inspect.signature(get(kind, name), eval_str=True).parameters
    return {key: parameter for key, parameter in parameters.items() if parameter.kind == parameter.KEYWORD_ONLY}


def build(kind: str, part: Mapping[str, Any], *wiring: Any) -> Any:
    settings = dict(part)
    name = settings.pop("name")
    try:
        return get(kind, name)(*wiring, **settings)
    except ValueError as error:
        raise InputError(f"cannot build the {kind} '{name}': {error}") from error


def _add(table: dict[tuple[str, str], str | type], kind: str, name: str, entry: str | type) -> None:
    if (kind, name) in table:
        raise InputError(f"the {kind} '{name}' is already registered")
    table[kind, name] = entry


@cache
def _table() -> dict[tuple[str, str], str | type]:
    """The built-in entries, and those of installed packages: entry points `kind.name` in the group `mmreason`."""
    from importlib.metadata import entry_points

    table = dict(_TABLE)
    for entry_point in entry_points(group="mmreason"):
        kind, _, name = entry_point.name.partition(".")
        _add(table, kind, name, entry_point.value)
    return table

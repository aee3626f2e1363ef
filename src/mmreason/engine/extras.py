"""Lightning callbacks and loggers that a user adds, as objects or by name in the `trainer.*` settings."""

from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple

from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from mmreason.errors import InputError
from mmreason.schema import Config


class Extras(NamedTuple):
    callbacks: list[Callback]
    loggers: list[Logger]


def build_extras(config: Config, callbacks: Sequence[Callback], loggers: Sequence[Logger]) -> Extras:
    def built(key: str, base: type, home: str, objects: Any) -> list[Any]:
        named = config.trainer.get(key)
        entries = [] if named is None or isinstance(named, bool) else _listed(named)
        found = [*(_build(entry, base, home, key) for entry in entries), *_listed(objects)]
        if strays := [item for item in found if not isinstance(item, base)]:
            raise InputError(f"{strays[0]!r} is no pytorch_lightning {base.__name__}")
        return found

    return Extras(
        built("callbacks", Callback, "pytorch_lightning.callbacks", callbacks),
        built("logger", Logger, "pytorch_lightning.loggers", loggers),
    )


def _build(entry: Any, base: type, home: str, key: str) -> Any:
    """An entry is a class's name, or LightningCLI's `class_path` with `init_args`."""
    entry = entry if isinstance(entry, Mapping) else {"class_path": entry}
    name = entry.get("class_path")
    if not isinstance(name, str) or entry.keys() - {"class_path", "init_args"}:
        raise InputError(f"an entry of trainer.{key} is a class's name, or has a `class_path` and `init_args`")
    try:
        cls = resolve_name(name if "." in name else f"{home}:{name}")
        if not isinstance(cls, type) or not issubclass(cls, base):
            raise TypeError(f"it is no pytorch_lightning {base.__name__}")
        return cls(**entry.get("init_args") or {})
    except (AttributeError, ImportError, MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer.{key}: cannot build {name}: {error}") from None


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, list | tuple) else [items]

"""Builds a typed config: defaults, then a recipe, then `key=value` overrides."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields, is_dataclass, make_dataclass
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mmreason import registry
from mmreason.data.files import read_text
from mmreason.errors import InputError, unknown
from mmreason.schema import Config, check_setting

Schema = TypeVar("Schema", bound=Config)
Recipe = str | Path | Mapping[str, Any] | None
Layer = tuple[str, Mapping[str, Any]]  # the file that some settings came from, and those settings

MAX_VALUES = 10_000
JOINT = "joint"  # the folder of recipes for several tasks
_PACKAGE = Path(__file__).parent
# A wheel carries the recipes inside the package; a checkout has them at its root.
_RECIPES = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
_WORDS = {"true": True, "false": False, "null": None, "~": None}


def recipe_names(task: str) -> list[str]:
    folder = _RECIPES / task
    return ["default", *sorted(p.relative_to(folder).with_suffix("").as_posix() for p in folder.rglob("*.yaml"))]


def load_config(schema: type[Schema], task: str, recipe: Recipe = None, overrides: Sequence[str] = ()) -> Schema:
    return build_config(schema, [*recipe_layers(task, recipe), *override_layers(overrides)])


def override_layers(overrides: Sequence[str]) -> list[Layer]:
    return list(map(_override_layer, [overrides] if isinstance(overrides, str) else overrides))


def build_config(schema: type[Schema], layers: Sequence[Layer]) -> Schema:
    settings = asdict(schema())
    for source, layer in layers:
        try:
            _overlay(settings, layer, schema(), "")
        except InputError as error:
            raise InputError(f"{source}: {error}" if source else str(error)) from None
    config: Schema = _typed(schema, settings, "")
    _finish(config, settings, "")
    return config


def resolve_parts(config: Any, prefix: str = "") -> None:
    """Checks each part's options against its class, and fills in their defaults. This imports the parts."""
    for field in fields(config):
        value, key = getattr(config, field.name), f"{prefix}{field.name}."
        if is_dataclass(value):
            resolve_parts(value, key)
        elif "kind" in field.metadata and value is not None:
            settings = dict(value)
            if "name" not in settings:
                raise InputError(
                    f"{key}name is missing; choose from: {', '.join(registry.names(field.metadata['kind']))}"
                )
            options = registry.options(field.metadata["kind"], str(settings.pop("name")))
            if misspelt := settings.keys() - options.keys():
                raise unknown("key", min(misspelt), options, key)
            schema = make_dataclass(
                "Options", [(k, Any if p.annotation is p.empty else p.annotation) for k, p in options.items()]
            )
            defaults = {k: p.default for k, p in options.items() if p.default is not p.empty}
            value.update(asdict(_typed(schema, defaults | settings, key)))


def to_yaml(config: Config | Mapping[str, Config]) -> str:
    settings = {name: asdict(own) for name, own in config.items()} if isinstance(config, Mapping) else asdict(config)
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def recipe_layers(task: str, recipe: Recipe, seen: tuple[Path, ...] = ()) -> list[Layer]:
    if recipe is None or recipe == "default":
        return []
    if isinstance(recipe, Mapping):
        return [("", recipe)]
    named = _RECIPES / task / f"{str(recipe).removesuffix('.yaml')}.yaml"
    nearby = seen[-1].parent / recipe if seen else Path(recipe).expanduser()
    path = (nearby if nearby.is_file() else named).resolve()
    if not path.is_file():
        raise unknown("recipe or config file", str(recipe), recipe_names(task))
    if path in seen:
        raise InputError(f"{path} is its own base")
    layer = _parse(read_text(path), str(path)) or {}
    if not isinstance(layer, dict):
        raise InputError(f"{path}: a config is a mapping of keys to values")
    base = layer.pop("base", None)
    return [*recipe_layers(task, base and str(base), (*seen, path)), (str(path), layer)]


def _override_layer(override: str) -> Layer:
    key, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"'{override}' is not of the form key=value")
    layer = _parse(text, override) if text.startswith(("[", "{")) else _scalar(text)
    for name in reversed(key.strip().split(".")):
        layer = {name: layer}
    return "", layer


def _parse(text: str, source: str) -> Any:
    """YAML's own typing reads `no` as false and `1:30` as 90, and lets a repeated key replace the first."""
    nodes = count()

    def plain(node: yaml.Node) -> Any:
        if next(nodes) > MAX_VALUES:  # aliases can make a few lines stand for billions
            raise InputError(f"{source} has more than {MAX_VALUES:,} values")
        if isinstance(node, yaml.SequenceNode):
            return list(map(plain, node.value))
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node.value)
        mapping = {}
        for key, value in node.value:
            if not isinstance(key.value, str) or key.value in mapping:
                fault = f"'{key.value}' is there twice" if isinstance(key.value, str) else "a key must be a name"
                raise InputError(f"{source}, line {key.start_mark.line + 1}: {fault}")
            mapping[key.value] = plain(value)
        return mapping

    try:
        root = yaml.compose(text, yaml.BaseLoader)
        return root and plain(root)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None


def _scalar(text: str) -> Any:
    if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?", text):
        return json.loads(text)
    return None if text == "None" else _WORDS.get(text.lower(), text)


def _overlay(settings: dict[str, Any], layer: Mapping[str, Any], defaults: Any, prefix: str) -> None:
    known = {field.name: field for field in fields(defaults)}
    for dotted, value in layer.items():
        key, _, rest = str(dotted).partition(".")
        value = {rest: value} if rest else value
        if key not in known:
            raise _unknown_key(key, defaults, prefix)
        default, current = getattr(defaults, key), settings[key]
        is_part = "kind" in known[key].metadata
        if is_dataclass(default) or (isinstance(default, dict) and not is_part):
            value = {} if value == "" else value  # a group whose lines are all commented out
            if not isinstance(value, Mapping):
                raise InputError(f"{prefix}{key} is a group of settings, not one value")
            _overlay(current, value, default, f"{prefix}{key}.") if is_dataclass(default) else current.update(value)
        elif is_part and value is not None:
            value = value if isinstance(value, Mapping) else {"name": value}
            same_class = current is not None and value.get("name", current.get("name")) == current.get("name")
            settings[key] = {**current, **value} if same_class else dict(value)  # another class has other options
        else:
            settings[key] = value


def _unknown_key(key: str, defaults: Any, prefix: str) -> InputError:
    misplaced = [name for name, _ in flatten(asdict(defaults)) if name.endswith(f".{key}")]
    if misplaced:
        return InputError(f"unknown key '{prefix}{key}'; did you mean '{prefix}{misplaced[0]}'?")
    return unknown("key", key, [field.name for field in fields(defaults)], prefix)


def _typed(schema: type, settings: dict[str, Any], prefix: str) -> Any:
    try:
        return OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(schema), _literal(settings)))
    except OmegaConfBaseException as error:
        raise InputError(f"{prefix}{error.full_key}: {str(error).splitlines()[0]}") from None


def _literal(node: Any) -> Any:
    """Escapes `${`, which OmegaConf would resolve, even from the environment, and `???`, which it would skip."""
    if isinstance(node, Mapping):
        return {key: _literal(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_literal(value) for value in node]
    if not isinstance(node, str):
        return node
    return f"\\{node}" if re.fullmatch(r"\\*\?\?\?", node) else re.sub(r"(\\*)\$\{", r"\1\1\\${", node)


def _finish(config: Any, settings: dict[str, Any], prefix: str) -> None:
    for field in fields(config):
        value = getattr(config, field.name)
        if is_dataclass(value):
            _finish(value, settings[field.name], f"{prefix}{field.name}.")
        elif "kind" in field.metadata:  # OmegaConf has merged the default part's options back in
            setattr(config, field.name, settings[field.name])
        else:
            check_setting(prefix + field.name, value, field.metadata)

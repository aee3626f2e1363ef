"""Sorts a run's data, recipe and overrides by task: `drop=PATH`, a recipe's `drop:` section, `drop.key=value`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mmreason import registry
from mmreason.config import JOINT, Layer, Recipe, build_config, override_layers, recipe_layers, recipe_names
from mmreason.engine.task import Task
from mmreason.errors import InputError, unknown

Data = str | Path | Mapping[str, str | Path] | None


def data_of(names: Sequence[str], data: Data) -> dict[str, str | Path]:
    """Every task's path, or none at all."""
    if not names or len(set(names)) < len(names):
        raise InputError("give at least one task, and each only once")
    if not isinstance(data, Mapping):
        if data is not None and len(names) > 1:
            raise InputError(f"with several tasks, say whose data is whose, as in --data {names[0]}={data}")
        return {} if data is None else {names[0]: data}
    if strays := data.keys() - set(names):
        raise unknown("task in --data:", min(strays), names)
    if data and (lacking := [name for name in names if name not in data]):
        raise InputError(f"{lacking[0]} has no data; give --data {lacking[0]}=PATH")
    return {name: data[name] for name in names if data}


def make_tasks(
    names: Sequence[str], recipe: Recipe, overrides: Sequence[str], generated: bool = False, format_1: bool = False
) -> list[Task]:
    """What no task's name scopes holds for all of them. For `generated` data, the default recipe is `demo`."""
    tasks = []
    for name in names:
        task_class = registry.get("task", name)
        own = "demo" if generated and recipe is None and "demo" in recipe_names(name) else recipe
        is_joint = len(names) > 1 and str(own) in recipe_names(JOINT)
        layers: list[Layer] = [("", dict(task_class.format_1_defaults))] if format_1 else []
        for source, layer in [*recipe_layers(JOINT if is_joint else name, own), *override_layers(overrides)]:
            if absent := layer.keys() & set(registry.names("task")) - set(names):
                raise InputError(f"{source or 'an override'} has settings for {min(absent)}; add --task {min(absent)}")
            section = layer.get(name) or {}
            if not isinstance(section, Mapping):
                raise InputError(f"{source or 'an override'}: {name} is a group of settings, not one value")
            layers += recipe_layers(name, section.get("base"))
            layers.append((source, {key: value for key, value in layer.items() if key not in names}))
            layers.append((source, {key: value for key, value in section.items() if key != "base"}))
        try:
            tasks.append(task_class(name, build_config(task_class.schema, layers)))
        except InputError as error:
            raise InputError(f"{name}: {error}" if len(names) > 1 else str(error)) from None
    return tasks

"""A saved model's folder. Nothing in it names code: parts come from the registry, and the config is plain JSON."""

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

import mmreason
from mmreason import registry
from mmreason.config import resolve_parts
from mmreason.data.examples import Encoding
from mmreason.data.files import read_json, read_text, replacing, write_json, write_text
from mmreason.data.weights import load_weights, save_weights
from mmreason.engine.task import Task, make_task
from mmreason.errors import InputError

FORMAT_VERSION = 2


def write_model(folder: Path, task: Task, encoding: Encoding, network: nn.Module, seen: Collection[str]) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} already has files; choose another folder")
    with replacing(folder) as draft:
        draft.mkdir()
        # Devices and loggers belong to a run, not to its model.
        config: dict[str, Any] = asdict(task.config) | {"trainer": {}}
        header = {"format": FORMAT_VERSION, "mmreason": mmreason.__version__, "task": task.name, "seen": len(seen)}
        write_json(draft / "config.json", header | {"config": config})
        save_weights(network, draft / "model.safetensors")
        write_text(draft / "seen.txt", "".join(f"{item}\n" for item in sorted(seen)))
        encoding.save(draft)


def read_model(folder: Path, overrides: Sequence[str]) -> tuple[Task, Encoding, nn.Module, list[str]]:
    folder = folder / "model" if (folder / "model" / "config.json").is_file() else folder
    header = _header(folder)
    task = _task(header, folder, overrides)
    try:
        encoding = task.encoding_class().load(task.config, folder)
        network = task.build_network(encoding)
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{folder} is damaged: its files don't describe a {task.name} model ({error!r})") from error
    load_weights(network, folder / "model.safetensors")
    seen = read_text(folder / "seen.txt").split()
    if len(seen) != header.get("seen", len(seen)) or not re.fullmatch("[0-9a-f]{12}", seen[-1] if seen else "0" * 12):
        raise InputError(f"{folder / 'seen.txt'} is cut short or damaged; copy it again")
    return task, encoding, network, seen


def _header(folder: Path) -> dict[str, Any]:
    if not (folder / "config.json").is_file():
        several = sorted(str(file.parent) for file in folder.glob("*/model/config.json"))
        advice = f"; choose from: {', '.join(several)}" if several else ""
        if (folder / "checkpoint.ckpt").exists() or folder.suffix == ".ckpt":
            advice = advice or "; a checkpoint becomes one when `fit --resume` finishes its run"
        raise InputError(f"{folder} is not a saved model: it has no config.json{advice}")
    header = read_json(folder / "config.json")
    header = header if isinstance(header, dict) else {}
    if isinstance(header.get("format"), int) and header["format"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format {header['format']}, and this mmreason reads {FORMAT_VERSION}; upgrade it"
        )
    if [type(header.get(key)) for key in ("format", "task", "config")] != [int, str, dict]:
        raise InputError(f"{folder} is not an mmreason model: its config.json lacks the format, task or config")
    return header


def _task(header: dict[str, Any], folder: Path, overrides: Sequence[str]) -> Task:
    def made(overrides: Sequence[str]) -> Task:
        former = registry.get("task", header["task"]).format_1_defaults if header["format"] == 1 else ()
        task = make_task(header["task"], dict(former) | header["config"], overrides)
        resolve_parts(task.config)
        return task

    for override in overrides:
        if not override.startswith(("search.", "data.")):
            raise InputError(f"'{override}' cannot change a trained model; only search.* and data.* can be set")
    try:
        task = made(())
    except InputError as error:
        raise InputError(f"{folder / 'config.json'} is no config of the task '{header['task']}': {error}") from None
    return made(overrides) if overrides else task

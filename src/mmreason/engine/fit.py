"""`fit`: from data to saved models, through every stage of a recipe."""

import logging
import shlex
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pytorch_lightning import Callback
from pytorch_lightning.loggers import Logger

from mmreason.config import Recipe, resolve_parts
from mmreason.data.files import remove_drafts, write_json
from mmreason.engine.budget import plan
from mmreason.engine.curves import plot_curves
from mmreason.engine.extras import Extras, build_extras
from mmreason.engine.joint import JointBatches, JointModule, joint_config, tie_backbones, validate_all
from mmreason.engine.learner import Learner, Splits, read_training_data
from mmreason.engine.machine import describe_machine, keep_freed_memory, peak_memory_gb, source_commit
from mmreason.engine.model import load
from mmreason.engine.pretrained import load_pretrained
from mmreason.engine.run import Run
from mmreason.engine.saved import FORMAT_VERSION
from mmreason.engine.scopes import Data, data_of, make_tasks
from mmreason.engine.signals import Signals, Stopped
from mmreason.engine.state import FREE_ON_RESUME, RunState, checkpoint_format, read_checkpoint
from mmreason.engine.task import Task
from mmreason.engine.trainer import build_trainer, run_stage, wait_for_the_others
from mmreason.errors import InputError, explain
from mmreason.progress import log
from mmreason.schema import Config

GENERATED_NOTE = "No data was given, so this run uses generated examples. Its scores are no benchmark."


def fit(
    task: str | Sequence[str],
    data: Data = None,
    config: Recipe = None,
    overrides: Sequence[str] = (),
    out: str | Path | None = None,
    resume: bool = False,
    callbacks: Sequence[Callback] = (),
    loggers: Sequence[Logger] = (),
) -> Any:
    """Trains a `Model` into `out`, by default runs/<task>. Without `data`, it is a small one, of generated examples.

    A list of tasks trains them together, with `data` as a dict, and gives a dict of models.
    With `resume`, an unfinished run goes on, and a finished one is returned as it is.
    """
    names, overrides = ([items] if isinstance(items, str) else list(items) for items in (task, overrides))
    paths = data_of(names, data)
    folder = Path("runs", "+".join(names)) if out is None else Path(out).expanduser()
    checkpoint = folder / "checkpoint.ckpt"
    is_older = resume and checkpoint.exists() and checkpoint_format(checkpoint) == 1
    tasks = make_tasks(names, config, overrides, generated=not paths, format_1=is_older)
    for member in tasks:
        resolve_parts(member.config)
    settings = tasks[0].config if len(tasks) == 1 else joint_config(tasks)
    extras = build_extras(settings, callbacks, loggers)
    is_first = build_trainer(settings, "train", folder, extras).is_global_zero  # bad settings should fail early
    plan(settings, 1)
    homes = {name: folder / name / "model" if len(names) > 1 else folder / "model" for name in names}
    if not is_first:
        log.setLevel(logging.ERROR)
    sources = [f"{name}={path}" if len(names) > 1 else path for name, path in paths.items()]
    options: dict[str, Sequence[Any]] = {"--task": names, "--data": sources, "--config": [config], "--out": [folder]}
    given = [
        (flag, str(value)) for flag, values in options.items() for value in values if isinstance(value, str | Path)
    ]
    command = shlex.join(["mmreason", "fit", *(word for pair in given for word in pair), *overrides])
    with _alone_in(folder) if is_first else nullcontext():
        _refuse_to_overwrite(folder, list(homes.values()), resume)
        members = [(each, read_training_data(each, paths[each.name]) if paths else None) for each in tasks]
        # A dict of settings, a callback or a logger can't be put in a command.
        is_typable = not isinstance(config, Mapping) and not callbacks and not loggers
        with _stoppable(folder, f"{command} --resume" if is_typable else "the same call, and resume=True") as signals:
            device = _fit(members, settings, extras, folder, homes, command, signals)
    models = {name: load(home, device=device) for name, home in homes.items()}
    return models[task] if isinstance(task, str) else models


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is writing to {folder}") from None
    with lock:
        remove_drafts(folder)
        try:
            yield
        finally:
            if is_new and {entry.name for entry in folder.iterdir()} <= {".lock"}:
                shutil.rmtree(folder, ignore_errors=True)  # bad data shouldn't leave a folder behind


@contextmanager
def _stoppable(folder: Path, resuming: str) -> Iterator[Signals]:
    """However the run is stopped, this says how to go on."""

    def advice() -> str:
        if (folder / "checkpoint.ckpt").exists():
            return f"The run is saved in {folder}. Go on with: {resuming}"
        return "No step had been saved."

    signals = Signals()
    try:
        with signals.watching():
            yield signals
    except Stopped as stop:
        log.warning("Stopped. %s", advice())
        raise stop.as_builtin() from None
    except OSError as error:
        raise InputError(f"{explain(error, folder)}. {advice()}") from None


def _refuse_to_overwrite(folder: Path, homes: list[Path], resume: bool) -> None:
    begun, finished = (folder / "checkpoint.ckpt").exists(), (folder / "metrics.json").exists()
    if not resume and (finished or begun):
        advice = "a finished run; choose" if finished else "an unfinished run; go on with --resume, or choose"
        raise InputError(f"{folder} holds {advice} another --out")
    if not begun and not finished and (taken := next(filter(Path.exists, homes), None)):
        raise InputError(f"{taken.parent} already holds a model; choose another --out")


def _fit(
    members: list[tuple[Task, Splits | None]],
    config: Config,
    extras: Extras,
    folder: Path,
    homes: Mapping[str, Path],
    command: str,
    signals: Signals,
) -> str | None:
    """Gives the device that it trained on."""
    started, commit, checkpoint = time.monotonic(), source_commit(), folder / "checkpoint.ckpt"
    if members[0][1] is None:
        log.info(GENERATED_NOTE)
    learners = [Learner(*member) for member in members]
    first, is_joint = learners[0], len(learners) > 1
    scoped = {f"{each.task.name}.{key}": value for each in learners[1:] for key, value in each.setup.items()}
    setup = first.setup | {key: v for key, v in scoped.items() if not key.partition(".")[2].startswith(FREE_ON_RESUME)}
    setup["task"] = "+".join(homes)
    saved = read_checkpoint(checkpoint, setup) if checkpoint.exists() else None
    if (folder / "metrics.json").exists():
        log.info("%s is already finished.", folder)
        return None

    for learner in learners:
        learner.build()
    keep_freed_memory()
    tie_backbones(learners)
    module = JointModule(learners, config) if is_joint else first.module
    state = RunState(**saved["mmreason"]) if saved else RunState(setup, FORMAT_VERSION)
    if saved:
        module.load_state_dict(saved.pop("state_dict"))
        log.info("Resuming from step %d of the stage '%s'.", state.stages[state.stage]["steps"], state.stage)
    else:
        load_pretrained(module.network)
    del saved
    validate = partial(validate_all, learners) if is_joint else first.validate
    has_holdout = any(each.holdout for each in learners)
    run = Run(state, config, checkpoint, started, validate if has_holdout else None, signals)
    processes = build_trainer(config, "train", folder, extras).world_size
    for stage, budget in plan(config, -(-len(first.train) // processes)).items():
        trainer = build_trainer(config, stage, folder, extras, run)
        run.begin(stage, budget)
        if not run.record["finished"]:
            module.stage = stage
            taking_part = [each for each in learners if getattr(each.config.stages().get(stage), "steps", 0)]
            batches = {each.task.name: each.batches(stage) for each in taking_part}
            run_stage(trainer, module, JointBatches(batches) if is_joint else batches[first.task.name], run)

    wait_for_the_others(trainer)  # or a slow one could find the run finished, and leave
    if trainer.is_global_zero:
        if state.best_weights:
            module.network.load_state_dict(state.best_weights)
        for learner, home in zip(learners, homes.values(), strict=True):
            shutil.rmtree(home, ignore_errors=True)  # left by this run, if it was stopped just here
            learner.model.save(home)
        plot_curves(state, folder / "curves.png")
        data, configs = zip(*((each.describe_data(), asdict(each.config)) for each in learners), strict=True)
        machine = describe_machine(trainer.strategy.root_device)
        record = {
            "task": setup["task"],
            "command": command,
            "commit": commit,
            "date": date.today().isoformat(),
            "seed": config.seed,
            "data": dict(zip(homes, data, strict=True)) if is_joint else data[0],
            "parameters": sum(parameter.numel() for parameter in module.network.parameters()),
            "seconds": round(run.now(), 1),
            "peak_memory_gb": max(state.peak_memory_gb, peak_memory_gb() or 0.0) or None,
            "hardware": machine | {"precision": trainer.precision, "processes": processes},
            **state.summary(),
            "config": dict(zip(homes, configs, strict=True)) if is_joint else configs[0],
        }
        write_json(folder / "metrics.json", record)  # last, because it marks the run as finished
    wait_for_the_others(trainer)
    return str(trainer.strategy.root_device)

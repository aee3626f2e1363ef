"""Runs that are stopped, run out of disk, diverge or meet another run."""

import json
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch
from pytorch_lightning import Callback
from safetensors.torch import load_file

import mmreason
from mmreason import InputError
from mmreason.config import resolve_parts
from mmreason.data.files import write_text
from mmreason.engine.learner import Learner
from mmreason.engine.run import Run
from mmreason.engine.signals import Signals, Stopped
from mmreason.engine.task import make_task

TASKS = ["geometry", "handwriting", "drop", "textvqa"]


def settings(task):
    search = ["search.beam=1", "search.max_length=12"] * (task in ("geometry", "handwriting"))
    return ["train.steps=6", "train.batch_size=4", "data.generated=24", "trainer.accelerator=cpu", *search]


@pytest.fixture(autouse=True)
def small_holdout(monkeypatch):
    monkeypatch.setattr("mmreason.engine.learner.GENERATED_HOLDOUT", 4)


def assert_same_run(run, other):
    torch.testing.assert_close(*(load_file(r / "model/model.safetensors") for r in (run, other)), atol=0, rtol=0)
    records = [json.loads((r / "metrics.json").read_text()) for r in (run, other)]
    validations = [[(v["step"], v["scores"]) for v in record["validations"]] for record in records]
    assert validations[0] == validations[1]


def saved_step(run):
    return torch.load(run / "checkpoint.ckpt", weights_only=True)["global_step"]


def before_call(monkeypatch, owner, name, number, action):
    original, calls = getattr(owner, name), []

    def counting(*arguments):
        calls.append(None)
        if len(calls) == number:
            action()
        return original(*arguments)

    monkeypatch.setattr(owner, name, counting)


@pytest.mark.parametrize(
    ("task", "number", "moment", "step"),
    [
        ("geometry", signal.SIGINT, (Learner, "validate", 1), 3),
        ("handwriting", signal.SIGTERM, (Learner, "validate", 2), 6),
        ("drop", signal.SIGINT, (Run, "on_train_batch_start", 3), 2),
        ("textvqa", signal.SIGTERM, (Run, "on_train_batch_start", 10), 5),
    ],
)
def test_a_signal_saves_and_the_printed_command_finishes_the_run(
    cli, capsys, tmp_path, monkeypatch, task, number, moment, step
):
    fit = ["fit", "--task", task, *settings(task), "trainer.accumulate_grad_batches=2", "--out"]
    handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]
    assert cli(*fit, tmp_path / "whole")[0] == 0
    before_call(monkeypatch, *moment, lambda: signal.raise_signal(number))
    try:
        status, _, err = cli(*fit, tmp_path / "my run")
    except SystemExit as stop:
        status, err = stop.code, capsys.readouterr().err
    assert (status, saved_step(tmp_path / "my run")) == (128 + number, step)
    assert [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)] == handlers
    assert cli(*shlex.split(re.search("Go on with: mmreason (.*)", err)[1]))[0] == 0
    assert_same_run(tmp_path / "my run", tmp_path / "whole")


def started(out, *arguments):
    """A run in a process group of its own, once it has a checkpoint."""
    command = [sys.executable, "-m", "mmreason", "fit", "--task", "geometry", "--out", out, *arguments]
    process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True, start_new_session=True)
    while not (out / "checkpoint.ckpt").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


@pytest.mark.parametrize(
    ("send", "number", "extra"),
    [
        (os.killpg, signal.SIGTERM, "data.workers=1"),
        (os.kill, signal.SIGTERM, "trainer.devices=2"),
        (os.kill, signal.SIGKILL, "data.workers=1"),
    ],
)
def test_a_run_with_other_processes_stops_and_resumes(geometry_folder, quick, tmp_path, send, number, extra):
    overrides = [*quick, "pretrain.steps=20", "pretrain.batch_size=8", "trainer.accumulate_grad_batches=2"]
    process = started(tmp_path / "broken", "--data", geometry_folder, *overrides, "checkpoint_seconds=0", extra)
    send(process.pid, number)
    assert process.wait(120) == (143 if number == signal.SIGTERM else -number)
    mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path / "broken", resume=True)
    err = process.stderr.read()
    assert number == signal.SIGKILL or (err.count("Go on with") == 1 and "Traceback" not in err)
    if "workers" in extra:
        mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path / "whole")
        assert_same_run(tmp_path / "broken", tmp_path / "whole")


@contextmanager
def disk_that_fills():
    """Gives a function after which no file can grow past 1 kB."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    ("moment", "file", "step"),
    [((Run, "_save", 3), "checkpoint.ckpt", 2), ((mmreason.Model, "save", 1), "model", 12)],
)
def test_a_full_disk_keeps_the_last_checkpoint(
    geometry_run, geometry_folder, quick, tmp_path, monkeypatch, moment, file, step
):
    arguments = "geometry", geometry_folder, None, [*quick, "checkpoint_seconds=0"], tmp_path
    with pytest.raises(InputError) as caught, disk_that_fills() as fill:
        before_call(monkeypatch, *moment, fill)
        mmreason.fit(*arguments)
    assert re.match(rf"{tmp_path}/{file}: File too large\. The run is saved .* --resume$", str(caught.value))
    assert saved_step(tmp_path) == step and not list(tmp_path.glob(".partial*"))
    mmreason.fit(*arguments, resume=True)
    assert_same_run(tmp_path, geometry_run)


class Poison(Callback):
    def on_before_optimizer_step(self, trainer, module, optimizer):
        if trainer.global_step == 1:
            next(p for p in module.parameters() if p.grad is not None and p.ndim == 1).grad.fill_(torch.nan)


def test_weights_that_are_not_finite_never_replace_a_checkpoint(tmp_path):
    overrides = [*settings("geometry"), "checkpoint_seconds=0"]
    with pytest.raises(InputError, match=r"finite at step 2; .* the last good checkpoint is"):
        mmreason.fit("geometry", overrides=overrides, out=tmp_path, callbacks=[Poison()])
    assert saved_step(tmp_path) == 1


@pytest.mark.parametrize("task", TASKS)
def test_a_run_that_diverges_stops_with_advice(task, tmp_path):
    with pytest.raises(InputError, match=r"lower train\.lr"):
        mmreason.fit(task, overrides=[*settings(task), "train.lr=1e30"], out=tmp_path)
    assert not (tmp_path / "model").exists()


def test_two_runs_cannot_share_a_folder(tmp_path):
    class Second(Callback):
        def on_train_end(self, trainer, module):
            for resume in (False, True):
                with pytest.raises(InputError, match="another run is writing"):
                    mmreason.fit("geometry", out=tmp_path, resume=resume)
            self.has_tried = True

    (tmp_path / ".partial-checkpoint.ckptx").mkdir()
    mmreason.fit("geometry", overrides=settings("geometry"), out=tmp_path, callbacks=[second := Second()])
    assert second.has_tried and not list(tmp_path.glob(".partial*"))


def test_resuming_names_what_differs(geometry_run, geometry_folder, quick, tmp_path):
    out, data = shutil.copytree(geometry_run, tmp_path / "run"), shutil.copytree(geometry_folder, tmp_path / "data")
    (out / "metrics.json").unlink()
    for extra, message in {
        "model.encoder.layers=2": "model.encoder.layers was 1, and is now 2",
        "model.vision=timm": "model.vision was None, and is now timm",
        "train.lr_scales.head=0.5": "train.lr_scales.head was None",
        "trainer.accumulate_grad_batches=2": "accumulate_grad_batches was None",
    }.items():
        with pytest.raises(InputError, match=message):
            mmreason.fit("geometry", data, overrides=[*quick, extra], out=out, resume=True)
    with pytest.raises(InputError, match="task was geometry, and is now drop"):
        mmreason.fit("drop", overrides=["data.generated=8"], out=out, resume=True)
    train = data / "PGPS9K" / "train.json"
    train.write_text(train.read_text().replace("Find", "Determine"))
    with pytest.raises(InputError, match="data has changed"):
        mmreason.fit("geometry", data, overrides=quick, out=out, resume=True)


@pytest.mark.parametrize("name", TASKS)
def test_no_task_trains_on_a_held_out_example_or_is_scored_on_a_seen_one(name, capsys, monkeypatch):
    task = make_task(name, "demo")
    resolve_parts(task.config)
    train, (held_out, *_) = task.generate(24, "train"), task.generate(1, "test")
    learner = Learner(task, {"train": [*train, replace(held_out, id="copy")], "test": [held_out]})
    assert learner.train == train and "Left out 1 training" in capsys.readouterr().err
    learner.build()
    monkeypatch.setattr(task, "read", lambda path, split: train)
    with pytest.raises(InputError, match=r"was trained on 2\d of the 24"):
        learner.model.evaluate(".")


def test_a_second_ctrl_c_does_not_wait_but_an_echo_of_the_first_does(monkeypatch):
    signals = Signals()
    with signals.watching():
        signals.held = True
        signal.raise_signal(signal.SIGINT)
        monkeypatch.setattr("mmreason.engine.signals.ECHO_SECONDS", 1e9)
        signal.raise_signal(signal.SIGINT)
        monkeypatch.setattr("mmreason.engine.signals.ECHO_SECONDS", -1)
        with pytest.raises(Stopped):
            signal.raise_signal(signal.SIGINT)


def test_a_write_goes_through_a_link_and_into_a_pipe(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "file")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "file").read_text() == "new"
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        write_text(tmp_path / "pipe", "sent")
        assert pipe.read() == "sent"

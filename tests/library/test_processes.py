"""Lightning's DDP, with two CPU processes on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch

import mmreason

# Unlike Adam, Adadelta does not magnify the rounding of a summed gradient.
BRIEF = ["train.steps=3", "train.batch_size=5", "validations=2", "trainer.accelerator=cpu", "data.generated=23"]
BRIEF += ["train.optimizer=adadelta", "train.lr=1", "trainer.precision=32-true"]
SEARCH = ["search.beam=2", "search.max_length=12"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def start(*command, **variables):
    environment = os.environ | {"MASTER_ADDR": "127.0.0.1", "OMP_NUM_THREADS": "1"} | variables
    return subprocess.Popen([sys.executable, *map(str, command)], env=environment, text=True, stdout=subprocess.PIPE)


def output_of(process):
    try:
        out = process.communicate(timeout=180)[0]
    finally:
        process.kill()
    assert process.returncode == 0
    return out


def record(folder):
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.parametrize("task", ["geometry", "handwriting", "drop", "textvqa"])
def test_two_processes_equal_one_that_accumulates_two_batches(task, tmp_path):
    settings = [*BRIEF, *SEARCH * (task in ("geometry", "handwriting"))]
    command = ["-m", "mmreason", "fit", "--task", task, "--out", tmp_path / "two", *settings, "trainer.devices=2"]
    assert output_of(start(*command, MMREASON_CACHE=str(tmp_path / "cache"))).count("Holdout") == 1
    assert len([entry for entry in (tmp_path / "cache" / "encoded").iterdir() if entry.is_dir()]) == 1
    one = mmreason.fit(task, overrides=[*settings, "trainer.accumulate_grad_batches=2"], out=tmp_path / "one")
    two = mmreason.load(tmp_path / "two", device="cpu")
    torch.testing.assert_close(two.network.state_dict(), one.network.state_dict(), atol=2e-4, rtol=0)
    found, expected = record(tmp_path / "two"), record(tmp_path / "one")
    assert found["stages"]["train"]["examples"] == expected["stages"]["train"]["examples"]
    assert found["hardware"]["processes"] == 2
    holdout = two.task.generate(200, "holdout")
    scores = two.task.score(holdout, two.submissions(holdout))
    assert found["holdout"] == {metric: scores[metric] for metric in two.task.metrics}


def test_torchrun_with_two_stages_a_time_limit_and_an_uneven_holdout(geometry_folder, tmp_path):
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    settings = [*BRIEF, *SEARCH, "pretrain.steps=2", "trainer.devices=2", "trainer.max_time=6", "checkpoint_seconds=1"]
    fit = ["-m", "mmreason", "fit", "--task", "geometry", "--data", geometry_folder, "--out", tmp_path, *settings]
    assert output_of(start(*launch, *fit)).count("Holdout") == 1
    assert list(record(tmp_path)["stages"]) == ["pretrain", "train"]
    assert (
        record(tmp_path)["holdout"]["choice"] == mmreason.load(tmp_path).evaluate(geometry_folder, "holdout")["choice"]
    )


def test_two_slurm_nodes_train_two_tasks(tmp_path):
    slurm = {
        "SLURM_NTASKS": "2",
        "SLURM_NTASKS_PER_NODE": "1",
        "SLURM_JOB_NAME": "fit",
        "SLURM_JOB_ID": "1",
        "SLURM_LOCALID": "0",
    }
    slurm |= {"SLURM_NODELIST": "127.0.0.1", "MASTER_PORT": free_port(), "MMREASON_CACHE": str(tmp_path / "cache")}
    fit = ["-m", "mmreason", "fit", "--task", "drop", "--task", "textvqa", "--out", tmp_path / "run", *BRIEF]
    nodes = [start(*fit, "trainer.num_nodes=2", **slurm, SLURM_PROCID=rank, SLURM_NODEID=rank) for rank in "01"]
    assert [output_of(node).count("Holdout") for node in nodes] == [1, 0]
    shutil.rmtree(tmp_path / "run" / "drop")  # as if it was stopped while saving
    (tmp_path / "run" / "metrics.json").unlink()
    fit += ["trainer.num_nodes=2", "--resume"]
    nodes = [start(*fit, **slurm, SLURM_PROCID=rank, SLURM_NODEID=rank) for rank in "01"]
    assert [output_of(node).count("Holdout") for node in nodes] == [1, 0]
    assert record(tmp_path / "run")["hardware"]["processes"] == 2
    assert len([entry for entry in (tmp_path / "cache" / "encoded").iterdir() if entry.is_dir()]) == 2

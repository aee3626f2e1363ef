import json
import logging
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from scipy.stats import binomtest
from torch import nn

import mmreason
from mmreason import InputError
from mmreason.engine.optimizers import build_optimizer, orthogonalize, rate_factor
from mmreason.engine.report import wilson_interval
from mmreason.engine.run import Run
from mmreason.progress import log
from mmreason.schema import Stage


class Stopped(BaseException):
    pass


def weights(run):
    return load_file(run / "model" / "model.safetensors")


def record(run):
    return json.loads((run / "metrics.json").read_text())


@pytest.fixture
def notes():
    messages = []
    handler = logging.Handler()
    handler.emit = lambda entry: messages.append(entry.getMessage())
    log.addHandler(handler)
    yield messages
    log.removeHandler(handler)


def stop_at(monkeypatch, stage, step):
    original = Run.on_train_batch_start

    def stopping(self, trainer, *arguments):
        if (self.state.stage, trainer.global_step) == (stage, step):
            monkeypatch.setattr(Run, "on_train_batch_start", original)
            raise Stopped
        original(self, trainer, *arguments)

    monkeypatch.setattr(Run, "on_train_batch_start", stopping)


def test_a_run_writes_its_files(geometry_run):
    assert {"model", "checkpoint.ckpt", "metrics.json", "curves.png", "logs"} <= {
        p.name for p in geometry_run.iterdir()
    }
    assert "train/loss" in next(geometry_run.glob("logs/*/metrics.csv")).read_text()
    summary = record(geometry_run)
    assert [result["step"] for result in summary["validations"]] == [6, 12]
    assert summary["stages"]["train"]["last_loss"] < summary["stages"]["train"]["first_loss"]
    assert "have no diagram" in summary["data"]["notes"][0]


def test_the_model_is_the_best_validated_one(geometry_folder, quick, tmp_path, monkeypatch):
    scores, snapshots, original = iter([10.0, 50.0, 20.0]), [], Run._validate

    def scripted(self, trainer, module, validate):
        snapshots.append(module.network.head.symbols.detach().clone())
        original(self, trainer, module, lambda: {"completion": next(scores)})

    monkeypatch.setattr(Run, "_validate", scripted)
    mmreason.fit("geometry", geometry_folder, overrides=[*quick, "validations=3"], out=tmp_path)
    assert [torch.equal(weights(tmp_path)["head.symbols"], s) for s in snapshots] == [False, True, False]


def test_a_finished_run_is_never_overwritten(geometry_run, geometry_folder, quick):
    before = (geometry_run / "metrics.json").stat().st_mtime_ns
    with pytest.raises(InputError, match="finished run"):
        mmreason.fit("geometry", geometry_folder, overrides=quick, out=geometry_run)
    mmreason.fit("geometry", geometry_folder, overrides=quick, out=geometry_run, resume=True)
    assert (geometry_run / "metrics.json").stat().st_mtime_ns == before


@pytest.mark.parametrize(
    ("stage", "step", "extra"),
    [
        ("pretrain", 2, "augment.enabled=true"),
        ("train", 0, "train.optimizer=adamw"),
        ("train", 7, "trainer.accumulate_grad_batches=2"),
        ("train", 11, "data.workers=1"),
    ],
)
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    geometry_folder, quick, tmp_path, monkeypatch, stage, step, extra
):
    overrides = [*quick, "pretrain.steps=4", "pretrain.batch_size=8", "checkpoint_seconds=0", extra]
    mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path / "whole")
    stop_at(monkeypatch, stage, step)
    with pytest.raises(Stopped):
        mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path / "broken")
    with pytest.raises(InputError, match="--resume"):
        mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path / "broken")
    with pytest.raises(InputError, match=r"train\.lr was .* and is now 0\.5"):
        mmreason.fit(
            "geometry", geometry_folder, overrides=[*overrides, "train.lr=0.5"], out=tmp_path / "broken", resume=True
        )
    mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path / "broken", resume=True)
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), atol=0, rtol=0)


def test_a_time_limit_is_summed_over_stages_and_resumes(geometry_folder, quick, tmp_path, monkeypatch):
    original = Run.on_train_batch_start

    def taking_a_second(self, *arguments):
        original(self, *arguments)
        self.batches = getattr(self, "batches", 0) + 1

    monkeypatch.setattr(Run, "on_train_batch_start", taking_a_second)
    monkeypatch.setattr(
        Run, "now", lambda self: self.__dict__.setdefault("before", self.state.seconds) + getattr(self, "batches", 0)
    )
    overrides = [*quick, "pretrain.steps=4", "checkpoint_seconds=0", "trainer.max_time=20"]
    stop_at(monkeypatch, "train", 6)
    with pytest.raises(Stopped):
        mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path)
    mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path, resume=True)
    assert {name: stage["steps"] for name, stage in record(tmp_path)["stages"].items()} == {"pretrain": 5, "train": 15}


def test_held_out_problems_stay_out_of_training_and_its_vocabulary(geometry_folder, quick, tmp_path, notes):
    folder = shutil.copytree(geometry_folder, tmp_path / "data")
    train, test = (json.loads((folder / "PGPS9K" / f"{name}.json").read_text()) for name in ("train", "test"))
    test["test_0"]["text"] = "Zebra zebra zebra. " + test["test_0"]["text"]
    train |= {"copy": test["test_0"], "broken": {"text": 3}}
    for name, records in [("train", train), ("test", test)]:
        (folder / "PGPS9K" / f"{name}.json").write_text(json.dumps(records))
    model = mmreason.fit("geometry", folder, overrides=quick, out=tmp_path / "run")
    assert "zebra" not in model.encoding.vocabulary.index
    assert any("Left out 1 " in note for note in notes)
    assert any("train.json: broken: 'text' must be a string" in note for note in notes)


def test_evaluating_on_training_data_by_accident_is_refused(geometry_run, geometry_folder):
    model = mmreason.load(geometry_run)
    with pytest.raises(InputError, match="was trained on"):
        model.evaluate(geometry_folder / "PGPS9K" / "train.json")
    assert model.evaluate(geometry_folder, "train")["n"] == record(geometry_run)["data"]["train"]


def test_predictions_never_replace_the_data(geometry_run, geometry_folder):
    with pytest.raises(InputError, match="the data itself"):
        mmreason.load(geometry_run).evaluate(geometry_folder, predictions=geometry_folder / "PGPS9K" / "test.json")


def test_a_loss_that_is_not_finite_stops_the_run(geometry_folder, quick, tmp_path):
    with pytest.raises(InputError, match="the loss became"):
        mmreason.fit("geometry", geometry_folder, overrides=[*quick, "train.lr=1e30"], out=tmp_path)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("precision", ["bf16-mixed", "32-true"])
def test_gradient_clipping_works_at_each_precision(geometry_folder, quick, tmp_path, precision):
    overrides = [*quick, "train.steps=2", "train.clip=1", f"trainer.precision={precision}"]
    mmreason.fit("geometry", geometry_folder, overrides=overrides, out=tmp_path)
    assert record(tmp_path)["hardware"]["precision"] == precision


def test_a_damaged_model_is_refused(geometry_run, tmp_path):
    folder = shutil.copytree(geometry_run / "model", tmp_path / "model")
    save_file({k: v for k, v in weights(geometry_run).items() if k != "head.symbols"}, folder / "model.safetensors")
    with pytest.raises(InputError, match=r"(?s)model\.safetensors.*head\.symbols"):
        mmreason.load(folder)
    (folder / "config.json").write_text((folder / "config.json").read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(InputError, match="format 3"):
        mmreason.load(folder)


def test_reproduce_averages_its_seeds(geometry_folder, quick, tmp_path, notes):
    results = mmreason.reproduce("geometry", geometry_folder, seeds=2, overrides=quick, out=tmp_path)
    runs = [mmreason.score("geometry", geometry_folder, tmp_path / f"seed-{seed}" / "test.json") for seed in (0, 1)]
    assert results["test"]["choice"] == pytest.approx((runs[0]["choice"] + runs[1]["choice"]) / 2)
    assert not torch.equal(*(weights(tmp_path / f"seed-{seed}")["head.symbols"] for seed in (0, 1)))
    assert "PGPSNet" in str(results["test"])
    assert any("the official one has 1000" in note for note in notes)


def test_schedules():
    linear = Stage(warmup=0.2)
    assert [rate_factor(linear, p) for p in (0, 0.1, 0.2, 0.6, 1)] == pytest.approx([0, 0.5, 1, 0.5, 0])
    stepped = Stage(warmup=0.1, warmup_from=0.4, decay="milestones", milestones=[0.5, 0.8])
    assert [rate_factor(stepped, p) for p in (0, 0.3, 0.6, 0.9)] == pytest.approx([0.4, 1, 0.5, 0.25])


def test_orthogonalize_keeps_singular_vectors_and_evens_the_values():
    matrices = torch.randn(2, 40, 16, generator=torch.Generator().manual_seed(0))
    u, _, vh = torch.linalg.svd(matrices, full_matrices=False)
    values = u.mT @ orthogonalize(matrices) @ vh.mT
    diagonal = values.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(values, diagonal.diag_embed(), atol=1e-4, rtol=0)
    assert 0.6 < diagonal.min() < diagonal.max() < 1.25


def test_adamw_follows_torchs_plain_loop_in_any_memory_layout():
    torch.manual_seed(0)
    ours, theirs = nn.Conv2d(3, 5, 3).to(memory_format=torch.channels_last), nn.Conv2d(3, 5, 3)
    theirs.load_state_dict(ours.state_dict())
    optimizers = {
        ours: build_optimizer(ours, ours, Stage(optimizer="adamw", lr=0.01, weight_decay=0.1)),
        theirs: torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.1, foreach=False),
    }
    for pictures in torch.randn(4, 2, 3, 6, 6):
        for network, optimizer in optimizers.items():
            optimizer.zero_grad()
            network(pictures).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_muon_follows_torchs_muon_and_adamw():
    torch.manual_seed(0)
    ours, theirs = nn.Linear(16, 32), nn.Linear(16, 32)
    theirs.load_state_dict(ours.state_dict())
    optimizers = [
        build_optimizer(ours, ours, Stage(optimizer="muon", lr=0.01, weight_decay=0.1)),
        torch.optim.Muon([theirs.weight], 0.01, 0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([theirs.bias], 0.01, weight_decay=0.1),
    ]
    for _ in range(4):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=5e-4, rtol=0)  # torch's works in bfloat16


@pytest.mark.parametrize(("right", "count"), [(0, 10), (627, 1000), (589, 589)])
def test_intervals_are_wilsons(right, count):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    assert wilson_interval(100 * right / count, count) == pytest.approx([100 * bound for bound in expected], abs=0.01)

import json

import pytest
import torch
import yaml

import mmreason
from mmreason.engine.run import Run
from mmreason.engine.scopes import make_tasks

BRIEF = ["train.steps=4", "train.batch_size=4", "validations=2", "trainer.accelerator=cpu"]
SCRATCH_TEXT = "model.text={model: null, layers: 1, width: 32, frozen_layers: 0}"


@pytest.fixture(autouse=True)
def small_holdout(monkeypatch):
    monkeypatch.setattr("mmreason.engine.learner.GENERATED_HOLDOUT", 4)


def test_two_tasks_share_a_text_encoder_and_each_gets_a_model(cli, encoder_folder, drop_folder, vqa_folder, tmp_path):
    tasks = ["--task", "drop", "--task", "textvqa", "--data", f"drop={drop_folder}", "--data", f"textvqa={vqa_folder}"]
    text = [f"model.text.model={encoder_folder}", "model.text.layers=2", "model.text.frozen_layers=0"]
    scoped = ["textvqa.model.pictures=false", "textvqa.weight=3"]
    status, out, _ = cli("fit", *tasks, "--config", "one-text-encoder", "--out", tmp_path, *BRIEF, *text, *scoped)
    assert status == 0 and "drop/f1" in out and "textvqa/accuracy" in out
    drop, textvqa = (mmreason.load(tmp_path / name / "model") for name in ("drop", "textvqa"))
    torch.testing.assert_close(drop.network.text.state_dict(), textvqa.network.text.state_dict(), atol=0, rtol=0)
    holdout = json.loads((tmp_path / "metrics.json").read_text())["holdout"]
    assert holdout["drop/f1"] == drop.evaluate(drop_folder, "holdout")["f1"]
    assert holdout["mean"] == pytest.approx((holdout["drop/f1"] + 3 * holdout["textvqa/accuracy"]) / 4)


def test_all_four_share_one_transformer_and_resume_exactly(tmp_path, monkeypatch):
    names = ["handwriting", "geometry", "drop", "textvqa"]
    settings = [
        *BRIEF,
        "data.generated=40",
        "model.encoder.layers=1",
        "checkpoint_seconds=0",
        "textvqa.model.grid=null",
    ]
    settings += [f"{name}.search.max_length=12" for name in names[:2]] + [f"{n}.{SCRATCH_TEXT}" for n in names[2:]]
    settings += ["geometry.pretrain.steps=2", "geometry.pretrain.batch_size=4"]
    whole = mmreason.fit(names, None, "one-transformer", settings, tmp_path / "whole")
    encoders = [whole[name].network.encoder for name in names]
    for encoder in encoders[1:]:
        torch.testing.assert_close(encoder.layers.state_dict(), encoders[0].layers.state_dict(), atol=0, rtol=0)
        assert not torch.equal(encoder.relations[2].weight, encoders[0].relations[2].weight)

    def stop(self, trainer, *_, original=Run.on_train_batch_start):
        if trainer.global_step == 3:
            raise MemoryError
        original(self, trainer, *_)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Run, "on_train_batch_start", stop)
        mmreason.fit(names, None, "one-transformer", settings, tmp_path / "broken")
    with pytest.raises(mmreason.InputError, match=r"drop\.weight was 0\.3"):
        mmreason.fit(names, None, "one-transformer", [*settings, "drop.weight=2"], tmp_path / "broken", resume=True)
    resumed = mmreason.fit(names, None, "one-transformer", settings, tmp_path / "broken", resume=True)
    for name in names:
        torch.testing.assert_close(resumed[name].network.state_dict(), whole[name].network.state_dict(), atol=0, rtol=0)


def test_untied_tasks_train_as_they_would_alone(tmp_path):
    settings = [*BRIEF, "validations=1", "data.generated=40", "train.clip=0"]
    joint = mmreason.fit(["drop", "textvqa"], overrides=settings, out=tmp_path / "joint")
    for name, model in joint.items():
        alone = mmreason.fit(name, overrides=settings, out=tmp_path / name)
        torch.testing.assert_close(model.network.state_dict(), alone.network.state_dict())


def test_scopes_and_the_printed_config(cli, tmp_path):
    settings = ["seed=3", "drop.seed=4", "textvqa.base=paper", "train.lr=0.5"]
    drop, textvqa = (task.config for task in make_tasks(["drop", "textvqa"], None, settings))
    assert (drop.seed, drop.model.design, textvqa.model.design, textvqa.train.lr) == (4, "shared", "lorra", 0.5)
    tasks = ["--task", "drop", "--task", "textvqa"]
    printed = cli("config", *tasks, "--config", "one-text-encoder")[1]
    (tmp_path / "both.yaml").write_text(printed)
    assert cli("config", *tasks, "--config", tmp_path / "both.yaml")[1] == printed
    assert list(yaml.safe_load(printed)) == ["drop", "textvqa"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--data somewhere", "say whose data is whose"),
        ("--data drop=a", "textvqa has no data"),
        ("--data drop=a --data drop=b", "one --data TASK=PATH for each"),
        ("--task drop", "each only once"),
        ("geometry.seed=1", "add --task geometry"),
        ("drop.trainer.max_time=5", "belongs to the whole run"),
        ("model.window=64", "textvqa: unknown key 'model.window'"),
        ("--config paper", "can't mix adamax and adamw"),
    ],
)
def test_bad_joint_arguments(cli, tmp_path, arguments, message):
    status, _, err = cli("fit", "--task", "drop", "--task", "textvqa", "--out", tmp_path, *arguments.split())
    assert status == 2 and message in err

"""Users' callbacks and loggers, and models from the Hub."""

import json
import pickle
import shutil

import pytest
import torch
from pytorch_lightning import Callback
from pytorch_lightning.callbacks import EarlyStopping, LearningRateMonitor, TQDMProgressBar
from pytorch_lightning.loggers import CSVLogger

import mmreason


def steps_of(folder):
    return json.loads((folder / "metrics.json").read_text())["stages"]["train"]["steps"]


def test_callbacks_and_loggers_from_python(geometry_folder, quick, tmp_path):
    callbacks = [EarlyStopping("holdout/completion", min_delta=101, patience=1, mode="max")]
    callbacks += [LearningRateMonitor(), TQDMProgressBar()]
    options = {"out": tmp_path / "run", "callbacks": callbacks, "loggers": [CSVLogger(tmp_path, "mine")]}
    mmreason.fit("geometry", geometry_folder, overrides=[*quick, "validations=4"], **options)
    assert steps_of(tmp_path / "run") == 6
    assert "holdout/completion" in next(tmp_path.glob("mine/*/metrics.csv")).read_text()


def test_a_callback_that_stops_the_run_leaves_a_validated_model(geometry_folder, quick, tmp_path):
    class Stopper(Callback):
        def on_train_batch_end(self, trainer, *_):
            trainer.should_stop = trainer.global_step == 2

    mmreason.fit("geometry", geometry_folder, overrides=quick, out=tmp_path, callbacks=[Stopper()])
    assert json.loads((tmp_path / "metrics.json").read_text())["validations"][0]["step"] == steps_of(tmp_path) == 2


def test_callbacks_and_loggers_from_a_config_stay_out_of_the_model(geometry_folder, quick, tmp_path):
    keep = {"class_path": "ModelCheckpoint", "init_args": {"dirpath": str(tmp_path / "kept"), "monitor": "train/loss"}}
    logger = {
        "class_path": "pytorch_lightning.loggers.CSVLogger",
        "init_args": {"save_dir": str(tmp_path), "name": "x"},
    }
    config = {"trainer": {"callbacks": [keep, "LearningRateMonitor"], "logger": logger}}
    mmreason.fit("geometry", geometry_folder, config, quick, tmp_path / "run")
    assert list(tmp_path.glob("kept/*.ckpt")) and list(tmp_path.glob("x/*/metrics.csv"))
    assert json.loads((tmp_path / "run/model/config.json").read_text())["config"]["trainer"] == {}


@pytest.mark.parametrize("entry", ["pathlib.Path", "EarlyStoping", "EarlyStopping", "{name: Timer}"])
def test_only_a_callback_is_built(entry, tmp_path):
    with pytest.raises(mmreason.InputError, match=r"trainer\.callbacks"):
        mmreason.fit("geometry", overrides=[f"trainer.callbacks=[{entry}]"], out=tmp_path)


def test_a_hub_id_loads_and_a_mistyped_folder_stays_local(geometry_run, tmp_path, monkeypatch):
    repository = tmp_path / "hub" / "models--someone--solver"
    shutil.copytree(geometry_run / "model", repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    loaded, expected = mmreason.load("someone/solver"), mmreason.load(geometry_run)
    torch.testing.assert_close(loaded.network.state_dict(), expected.network.state_dict())
    with pytest.raises(mmreason.InputError, match="someone/else is no folder, and the Hugging Face Hub"):
        mmreason.load("someone/else")
    with pytest.raises(mmreason.InputError, match="hub/typo is not a saved model"):
        mmreason.load("hub/typo")


@pytest.mark.parametrize("run", ["drop_run", "vqa_run"])
def test_an_encoding_can_be_handed_to_a_spawned_worker(run, request):
    model = mmreason.load(request.getfixturevalue(run))
    row = model.encoding.encode(model.task.generate(1, "worker")[0].inputs)
    copy = pickle.loads(pickle.dumps(model.encoding))
    assert torch.equal(copy.collate([row])["ids"], model.encoding.collate([row])["ids"])

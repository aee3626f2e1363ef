"""`format-1/` has a tiny model of each task, trained on generated examples. Never write those again."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import mmreason
from mmreason import InputError

SAVED = Path(__file__).parent / "format-1"
TASKS = ["geometry", "handwriting", "drop", "textvqa"]


@pytest.fixture(params=TASKS)
def model(request, tmp_path):
    return shutil.copytree(SAVED / request.param / "model", tmp_path / "model")


def edit_header(model, change):
    header = json.loads((model / "config.json").read_text())
    change(header)
    (model / "config.json").write_text(json.dumps(header))


@pytest.mark.parametrize("task", TASKS)
def test_format_1_opens_and_answers_as_it_did(task):
    expected = json.loads((SAVED / task / "expected.json").read_text())
    found = mmreason.load(SAVED / task, device="cpu").predict(expected["input"])
    assert (found.answer, found.confidence) == (expected["answer"], pytest.approx(expected["confidence"], rel=1e-3))


def test_a_checkpoint_of_version_0_1_resumes(tmp_path):
    shutil.copy(SAVED / "geometry" / "checkpoint.ckpt", tmp_path)
    config = json.loads((SAVED / "geometry/model/config.json").read_text())["config"]
    cpu = ["trainer.accelerator=cpu", "trainer.precision=32-true"]
    mmreason.fit("geometry", SAVED / "geometry" / "train.json", config, cpu, tmp_path, resume=True)
    found, expected = (load_file(run / "model/model.safetensors") for run in (tmp_path, SAVED / "geometry"))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_a_checkpoint_of_version_0_2_resumes_with_the_defaults_that_it_began_with(tmp_path):
    shutil.copy(SAVED / "handwriting" / "checkpoint.ckpt", tmp_path)
    unbroken = json.loads((SAVED / "handwriting" / "unbroken.json").read_text())
    mmreason.fit("handwriting", config="default", overrides=unbroken["overrides"], out=tmp_path, resume=True)
    record = json.loads((tmp_path / "metrics.json").read_text())
    assert record["stages"]["train"]["last_loss"] == pytest.approx(unbroken["last_loss"], abs=2e-3)
    assert mmreason.load(tmp_path).config.model.channels == 0


def test_a_format_1_model_saved_again_is_the_same(tmp_path):
    expected = json.loads((SAVED / "handwriting" / "expected.json").read_text())
    mmreason.load(SAVED / "handwriting").save(tmp_path / "again")
    assert mmreason.load(tmp_path / "again").predict(expected["input"]).answer == expected["answer"]


def test_any_file_that_is_cut_short_or_missing_is_named(model):
    for file in model.iterdir():
        whole = file.read_bytes()
        for part in (whole[: len(whole) // 2 - 3], None):
            file.unlink() if part is None else file.write_bytes(part)
            with pytest.raises(InputError, match=file.name):
                mmreason.load(model)
        file.write_bytes(whole)


def test_each_fault_of_the_weights_has_its_own_message(model):
    file = model / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(file).items()}
    first = min(weights)
    for changed, message in [
        (
            {name: weights[name] for name in weights.keys() - {first}},
            f"lacks 1 of the model's weights, such as {first}",
        ),
        (weights | {"other": torch.zeros(1)}, "1 weights of another model"),
        (weights | {first: torch.zeros(3, 3, 3)}, f"doesn't fit the model's config: size mismatch for {first}"),
    ]:
        save_file(changed, file)
        with pytest.raises(InputError, match=message):
            mmreason.load(model)
    file.write_bytes(file.read_bytes()[:-10])
    with pytest.raises(InputError, match="is cut short"):
        mmreason.load(model)
    file.unlink()
    with pytest.raises(InputError, match="has no weights"):
        mmreason.load(model)


def test_a_header_of_another_task_or_format_is_refused(model):
    edit_header(model, lambda header: header.update(task=TASKS[TASKS.index(header["task"]) - 1]))
    with pytest.raises(InputError, match="is no config of the task"):
        mmreason.load(model)
    edit_header(model, lambda header: header.update(config="paper"))
    with pytest.raises(InputError, match="is not an mmreason model"):
        mmreason.load(model)
    edit_header(model, lambda header: header.update(format=3))
    with pytest.raises(InputError, match=r"has format 3, .* upgrade"):
        mmreason.load(model)


def test_another_tasks_input_names_the_models_task(cli, drop_folder):
    for arguments in [
        ["predict", "--passage", "Bo ran.", "--question", "Who ran?"],
        ["predict", drop_folder / "drop_dataset_dev.json"],
        ["evaluate", "--data", drop_folder],
    ]:
        status, _, err = cli(*arguments, "--model", SAVED / "geometry")
        assert status == 2 and "this is a geometry model" in err


def test_a_saved_config_runs_and_resolves_nothing(tmp_path, monkeypatch):
    model = shutil.copytree(SAVED / "textvqa/model", tmp_path / "model")
    (tmp_path / "planted.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    edit_header(model, lambda header: header["config"]["data"].update(ocr="${oc.env:HOME}"))
    edit_header(model, lambda header: header["config"].update(trainer={"callbacks": ["planted.Callback"]}))
    architecture = json.loads((model / "text_encoder.json").read_text()) | {"auto_map": {"AutoModel": "planted.Model"}}
    (model / "text_encoder.json").write_text(json.dumps(architecture))
    assert mmreason.load(model).config.data.ocr == "${oc.env:HOME}"
    edit_header(model, lambda header: header["config"]["model"].update(text={"name": "planted:Encoder"}))
    with pytest.raises(InputError, match="unknown text 'planted:Encoder'"):
        mmreason.load(model)


def test_a_checkpoint_that_is_damaged_newer_or_holds_code_is_refused(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    file, whole = tmp_path / "checkpoint.ckpt", (SAVED / "geometry" / "checkpoint.ckpt").read_bytes()
    for write, message in [
        (lambda: file.write_bytes(whole[:-100]), "cut short"),
        (lambda: torch.save({"mmreason": {"setup": {}, "unheard_of": 1}}, file), "newer mmreason"),
        (lambda: torch.save({"mmreason": {"setup": {}, "format": 3}}, file), "newer mmreason"),
        (lambda: torch.save({"mmreason": Planted()}, file), "more than tensors and plain values"),
    ]:
        write()
        with pytest.raises(InputError, match=message):
            mmreason.fit("geometry", overrides=["data.generated=8"], out=tmp_path, resume=True)
    assert not (tmp_path / "ran").exists()

"""The README's commands and the notebooks run, with their training cut short."""

import json
import re
import shlex
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[2]
BRIEF = ["train.steps=2", "validations=1", "data.generated=32"]


def blocks(language):
    return re.findall(rf"```(?:{language})\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


def test_the_readmes_commands(cli, drop_folder, vqa_folder, tmp_path, monkeypatch):
    pytest.importorskip("rapidocr")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mmreason.engine.learner.GENERATED_HOLDOUT", 4)
    photo = next((vqa_folder / "train_images").iterdir())
    for name, target in {
        "tasks": ROOT / "tasks",
        "DROP": drop_folder,
        "TextVQA": vqa_folder,
        "photo.jpg": photo,
    }.items():
        Path(name).symlink_to(target)
    lines = [line.removeprefix("$ ") for line in "".join(blocks("sh|console")).replace("\\\n", "").splitlines()]
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("mmreason ")]
    assert {"fit", "predict", "evaluate"} <= {command[0] for command in commands}
    printed = ""
    for command in commands:
        status, out, err = cli(*command, *(["--config", "demo", *BRIEF] if command[0] == "fit" else []))
        assert status == 0, (command, err)
        printed += out
    assert all(line in printed for line in "".join(blocks("console")).splitlines() if line.startswith("  "))
    for code in blocks("python"):
        exec(code, {})


@pytest.mark.parametrize("name", ["geometry", "handwriting", "drop", "textvqa", "parts"])
def test_a_notebook_runs_and_draws(name, tmp_path):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4)
    for cell in notebook.cells:
        cell.source = re.sub(r'"train\.steps=\d+"', ", ".join(map(repr, BRIEF)), cell.source)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    outputs = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert re.search("<svg|<img|<mark|image/png", outputs)

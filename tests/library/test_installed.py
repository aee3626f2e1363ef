"""The package as a user gets it: built, installed somewhere else, and run from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

EVERY_TASK = """
import mmreason, mmreason.cli, mmreason.engine.learner
print(mmreason.__file__)
mmreason.engine.learner.GENERATED_HOLDOUT = 2
for task in ("geometry", "handwriting", "drop", "textvqa"):
    assert not mmreason.cli.main(["config", "--task", task, "--config", "paper"])
    assert not mmreason.cli.main(["fit", "--task", task, "train.steps=1", "data.generated=16"])
"""


def install(source, target):
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(target)}
        return subprocess.check_output([sys.executable, *arguments], env=environment, cwd=target.parent, text=True)

    return run


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_every_task_trains_when_installed(route, repository, tmp_path):
    if route == "git" and not (repository / ".git").exists():
        pytest.skip("this is no git checkout")
    source = f"git+{repository.as_uri()}"
    if route == "wheel":
        wanted = {"src", "configs", "setup.py", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"}
        shutil.copytree(
            repository, tmp_path / "copy", ignore=lambda at, names: set(names) - wanted if at == str(repository) else ()
        )
        build = ["wheel", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--wheel-dir", tmp_path]
        subprocess.run([sys.executable, "-m", "pip", *build, tmp_path / "copy"], check=True)
        source = next(tmp_path.glob("*.whl"))
    out = install(source, tmp_path / "site")("-c", EVERY_TASK)
    assert out.startswith(str(tmp_path / "site")) and "design: mtmsn" in out
    assert len(list(tmp_path.glob("runs/*/model/model.safetensors"))) == 4


def test_the_guides_task_installs_and_learns(repository, tmp_path):
    run = install(shutil.copytree(repository / "examples" / "sorting", tmp_path / "source"), tmp_path / "site")
    run("-m", "mmreason", "fit", "--task", "sorting")
    printed = run("-m", "mmreason", "predict", "--model", "runs/sorting", "--digits", "3141", "--json")
    assert json.loads(printed)["answer"] == "1134"

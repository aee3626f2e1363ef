import pytest
import torch

from mmreason.engine.extras import build_extras
from mmreason.engine.task import make_task
from mmreason.engine.trainer import build_trainer


@pytest.mark.parametrize(
    ("task", "recipe", "precision"),
    [
        ("geometry", None, "32-true"),
        ("handwriting", None, "32-true"),
        ("geometry", "paper", "bf16-mixed"),
        ("drop", None, "bf16-mixed"),
    ],
)
def test_a_cpu_with_bfloat16_uses_it_only_for_large_networks(monkeypatch, tmp_path, task, recipe, precision):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    config = make_task(task, recipe, ["trainer.accelerator=cpu"]).config
    assert build_trainer(config, "train", tmp_path, build_extras(config, (), ())).precision == precision

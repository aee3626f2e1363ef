import subprocess
import sys

import pytest

from mmreason import InputError, registry
from mmreason.config import resolve_parts, to_yaml
from mmreason.engine.budget import parse_duration, plan
from mmreason.engine.task import make_task


def config(recipe=None, *overrides):
    result = make_task("geometry", recipe, overrides).config
    resolve_parts(result)
    return result


def test_overrides_beat_the_recipe_which_beats_the_defaults(tmp_path):
    (tmp_path / "mine.yaml").write_bytes(b"\xef\xbb\xbfbase: paper\r\nseed: 5\r\ntrain:\r\n  lr: 3e-4\r\n")
    result = config(tmp_path / "mine.yaml", "seed=7", "model.mixer.layers=1")
    assert (result.seed, result.train.lr, result.train.batch_size, result.search.beam) == (7, 3e-4, 128, 10)
    assert result.model.mixer == {"name": "bigru", "width": 512, "layers": 1, "dropout": 0.2}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.batch_sise=3", "did you mean 'train.batch_size'"),
        ("modle.width=3", "did you mean 'model'"),
        ("beam=3", "did you mean 'search.beam'"),
        ("model.encoder.layres=3", "did you mean 'model.encoder.layers'"),
        ("model.decoder.name=gur", "did you mean 'gru'"),
        ("data.benchmark=Geometry3k", "did you mean 'Geometry3K'"),
        ("train.steps=many", "train.steps.*many"),
        ("model.encoder.layers=1.5", "model.encoder.layers"),
        ("train.batch_size=0", "train.batch_size must be at least 1"),
        ("train.lr=nan", "train.lr must be at least 0"),
        ("train=3", "group of settings"),
        ("seed", "key=value"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(InputError, match=message):
        config(None, override)


def test_a_misspelt_key_in_a_file_names_the_file(tmp_path):
    (tmp_path / "mine.yaml").write_text("serch: {beam: 3}")
    with pytest.raises(InputError, match=r"mine\.yaml: unknown key 'serch'; did you mean 'search'"):
        config(tmp_path / "mine.yaml")


def test_another_part_starts_from_its_own_defaults():
    assert config("paper", "model.encoder=bigru").model.encoder == {
        "name": "bigru",
        "width": 512,
        "layers": 2,
        "dropout": 0.2,
    }


@pytest.mark.parametrize("text", ["${oc.env:HOME}", r"a\${b}", "no", "1:30", "010"])
def test_text_stays_text(text):
    assert config(None, f"trainer.profiler={text}").trainer["profiler"] == text


@pytest.mark.parametrize("recipe", ["default", "paper", "ablations/no-pretraining"])
def test_the_printed_config_reads_back_as_itself(recipe, tmp_path):
    (tmp_path / "full.yaml").write_text(to_yaml(config(recipe)))
    assert config(tmp_path / "full.yaml") == config(recipe)


@pytest.mark.parametrize(
    ("given", "seconds"), [("00:00:30:00", 1800), ("1:02:03", 3723), (90, 90), ({"minutes": 2}, 120)]
)
def test_durations(given, seconds):
    assert parse_duration(given) == seconds


def test_an_ambiguous_duration_is_refused():
    with pytest.raises(InputError, match="DD:HH:MM:SS"):
        parse_duration("30:00")


def test_limits_are_shared_between_stages_in_proportion():
    stages = ["pretrain.steps=100", "train.steps=300"]
    assert [b.steps for b in plan(config(None, *stages, "trainer.max_steps=40"), 1).values()] == [10, 30]
    assert [(b.steps, b.deadline) for b in plan(config(None, *stages, "trainer.max_time=60"), 1).values()] == [
        (None, 15),
        (None, 60),
    ]
    assert plan(config(None, "train.batch_size=10", "trainer.max_epochs=3"), 95)["train"].steps == 30


def test_a_registered_part_is_built_from_its_config_and_its_name_is_taken():
    @registry.register("test kind", "scaled")
    class Scaled:
        def __init__(self, width, *, factor: int = 2):
            self.width = width * factor

    try:
        assert registry.build("test kind", {"name": "scaled", "factor": 3}, 5).width == 15
        with pytest.raises(InputError, match="already registered"):
            registry.register("test kind", "scaled")(Scaled)
    finally:
        del registry._table()["test kind", "scaled"]


def test_an_installed_package_adds_a_part_by_entry_point(tmp_path):
    (tmp_path / "plug-1.dist-info").mkdir()
    (tmp_path / "plug-1.dist-info" / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (tmp_path / "plug-1.dist-info" / "entry_points.txt").write_text("[mmreason]\nhead.fraction = fractions:Fraction\n")
    code = "from mmreason import registry; print(registry.get('head', 'fraction')(1, 2))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "1/2\n"

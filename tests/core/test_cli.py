import json
import subprocess
import sys

import pytest
import yaml


def test_score_repeats_what_evaluate_printed(cli, geometry_run, geometry_folder, tmp_path):
    file = tmp_path / "test.json"
    _, evaluated, _ = cli(
        "evaluate", "--model", geometry_run / "model", "--data", geometry_folder, "--predictions", file, "--json"
    )
    _, scored, _ = cli("score", "--task", "geometry", "--gold", geometry_folder, "--predictions", file, "--json")
    assert json.loads(scored) == json.loads(evaluated)
    assert json.loads(scored)["n"] == 12


def test_predict_answers_the_good_records_and_names_the_bad_one(cli, geometry_run, geometry_folder, tmp_path):
    records = json.loads((geometry_folder / "PGPS9K" / "test.json").read_text())
    _, with_gold, _ = cli("predict", "--model", geometry_run, geometry_folder / "PGPS9K" / "test.json", "--json")
    bare = {name: {k: v for k, v in r.items() if k.startswith(("text", "parsing"))} for name, r in records.items()}
    bare["test_1"]["parsing_sem_seqs"] = ["AB is long"]
    (tmp_path / "problems.json").write_text(json.dumps(bare))
    status, out, err = cli("predict", "--model", geometry_run, tmp_path, "--json")
    lines, expected = ([json.loads(line) for line in text.splitlines()] for text in (out, with_gold))
    assert status == 2
    assert "problems.json: test_1: cannot read the clause 'AB is long'" in err
    assert [line["id"] for line in lines] == list(records)
    assert [line["answer"] for line in lines[2:]] == [line["answer"] for line in expected[2:]]


def test_explain_keeps_text_as_text(cli, geometry_run, geometry_folder, tmp_path):
    diagram = geometry_folder / "Diagram" / "test_1.png"
    typed = ["--text", "<script>go()</script> Find AB.", "--clause", "BC=3; AC=4", "--diagram", diagram]
    assert cli("predict", "--model", geometry_run, *typed, "--explain", tmp_path / "page.html")[0] == 0
    page = (tmp_path / "page.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page and "data:image/png" in page


def test_inspect_config_and_list(cli, geometry_folder):
    report = yaml.safe_load(cli("inspect", "--task", "geometry", "--data", geometry_folder)[1])
    assert report["test"]["whose program gives the answer"] == 12
    assert report["test"]["with a diagram"] == 8
    assert report["train"]["examples"] + report["holdout"]["examples"] == 80
    assert yaml.safe_load(cli("config", "--task", "geometry", "--config", "paper", "seed=3")[1])["seed"] == 3
    assert "task: drop, geometry, handwriting, textvqa" in cli("list")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit --task geometri", "did you mean 'geometry'"),
        ("fit --task geometry --config papr", "did you mean 'paper'"),
        ("fit --task geometry --data nowhere", "nowhere does not exist"),
        ("fit --task geometry --data .", "has no PGPS9K/train.json"),
        ("fit --task geometry trainer.max_tim=5", "did you mean 'trainer.max_time'"),
        ("fit --task geometry trainer.precision=7", "trainer: "),
        ("fit --task geometry data.generated=9 model.encoder.heads=7", "multiple of the number of heads"),
        ("predict --model . --text x", "not a saved model"),
        ("predict --model .", "give an INPUT"),
        ("predict --model . --explain a.inkml b.inkml", "must end in .html"),
    ],
)
def test_bad_input_is_one_message_and_status_2(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, out, err = cli(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]


def imported_by(*arguments):
    code = "import sys, mmreason.cli\ntry: assert not mmreason.cli.main(sys.argv[1:])\nfinally: print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True).split())


def test_verbs_import_only_what_they_need(geometry_run, geometry_folder, tmp_path):
    (tmp_path / "one.json").write_text('{"test_0": "Get N0"}')
    assert "torch" not in imported_by("--help") | imported_by("predict", "--help")
    assert "torch" not in imported_by(
        "score", "--task", "geometry", "--gold", geometry_folder, "--predictions", tmp_path / "one.json"
    )
    assert not {"pytorch_lightning", "datasets", "timm"} & imported_by(
        "predict", "--model", geometry_run, "--text", "Find x."
    )

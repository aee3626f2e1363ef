import json

import numpy as np
import pytest
import torch

import mmreason
from mmreason.cli import main
from mmreason.tasks.handwriting.grammar import is_well_formed
from mmreason.tasks.handwriting.model import stroke_shares
from mmreason.tasks.handwriting.module import attention_guide
from mmreason.tasks.handwriting.synthetic import generate

# x², drawn by its corners
X_SQUARED = [[[0, 10], [10, 22]], [[10, 10], [0, 22]], [[13, 2], [15, 0], [18, 1], [18, 4], [13, 9], [19, 9]]]


def test_unusable_files_are_skipped_and_named(handwriting_run, crohme):
    assert json.loads((handwriting_run / "metrics.json").read_text())["data"]["train"] == 40
    empty, latin = mmreason.inspect("handwriting", crohme)["train"]["skipped"]
    assert "empty.inkml" in empty and "the file is empty" in empty
    assert "latin.inkml" in latin and "not valid XML" in latin


def test_even_an_untrained_model_writes_well_formed_latex(handwriting_run):
    model = mmreason.load(handwriting_run, ["search.readings=10"])
    odd = [{"strokes": strokes} for strokes in ([[[3, 3]]], [[[3, 3], [3, 3]]], [[[0, 0], [0, 9]], []])]
    for prediction in model.predict([*generate(8, "x"), *odd]):
        assert prediction.readings and all(is_well_formed(latex.split()) for latex, _ in prediction.readings)
        assert 0 < sum(confidence for _, confidence in prediction.readings) <= 1


def test_score_repeats_evaluate(handwriting_run, crohme, tmp_path):
    scores = mmreason.load(handwriting_run).evaluate(crohme, "2014", tmp_path / "2014.txt")
    assert mmreason.score("handwriting", crohme, tmp_path / "2014.txt", "2014") == scores
    assert scores["n"] == 6


def test_the_shipped_model_reads_arrays_at_any_origin_and_unit(shipped):
    prediction = shipped.predict(strokes=X_SQUARED)
    assert (prediction.answer, prediction.strokes) == ("x ^ { 2 }", [[0, 1], [], [], [2], []])
    moved = shipped.predict(strokes=[np.array(stroke) * 0.037 - 5000 for stroke in X_SQUARED])
    assert (moved.answer, moved.confidence) == (prediction.answer, pytest.approx(prediction.confidence, abs=1e-4))


def test_the_cli_takes_json_and_draws_both_attentions(repository, tmp_path, capsys):
    (tmp_path / "a<b>.JSON").write_text(json.dumps({"strokes": X_SQUARED}))
    model, page = repository / "tasks" / "handwriting" / "model", tmp_path / "page.html"
    assert (
        main(
            [
                "predict",
                "--model",
                str(model),
                str(tmp_path),
                "--strokes",
                json.dumps(X_SQUARED),
                "--json",
                "--explain",
                str(page),
            ]
        )
        == 0
    )
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["id"], line["answer"]) for line in lines] == [("a<b>", "x ^ { 2 }"), ("input", "x ^ { 2 }")]
    assert page.read_text().count("<svg") == 2 * (1 + 2 * 5)
    assert "a&lt;b&gt;" in page.read_text()


def test_a_one_point_stroke_survives_pooling():
    shares = stroke_shares(torch.tensor([[0, 0, 0, 1, 2, 2, -1]]), stride=4)
    assert shares.tolist() == [[[0.75, 0], [0.25, 0], [0, 1]]]


def test_the_guide_points_at_each_tokens_strokes():
    owners, written = torch.tensor([[0, 0, 3, 5]]), torch.tensor([[1, 0, 0, 1, 0, 1]]).bool()  # x ^ { 2 } and the end
    guided = [
        [row.nonzero().flatten().tolist() for row in attention_guide(owners, written, ahead)[0]]
        for ahead in (False, True)
    ]
    assert guided == [[[0, 1], [], [], [2], [], [3]], [[0, 1], [2], [2], [2], [3], [3]]]

import json

import pytest

import mmreason
from mmreason.tasks.drop.metrics import score_question
from mmreason.tasks.drop.reader import official_answer


def lines_of(file):
    return [json.loads(line) for line in file.read_text().split("\n") if line]


def test_the_metric_equals_the_official_one(real_data):
    cases, errors = (lines_of(real_data / "drop" / f"{name}.jsonl") for name in ("metric_cases", "nt5_dev_errors"))
    assert (len(cases), len(errors)) == (300, 3158)
    for case in cases:
        answers = list(filter(None, map(official_answer, [case["answer"], *case["validated_answers"]])))
        assert score_question(case["prediction"], answers)[:2] == (case["em"], case["f1"]), case
    for case in errors:
        answers = list(filter(None, (official_answer({"spans": spans}) for spans in case["golds"])))
        assert score_question(case["prediction"], answers)[:2] == (case["official_em"], case["official_f1"]), case


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_nearly_every_training_question_has_a_label(real_data, recipe):
    assert mmreason.inspect("drop", real_data / "drop", recipe)["train"]["percent with a label"]["any"] >= 97


def test_the_committed_predictions_score_what_the_card_says(real_data, repository):
    scores = mmreason.score("drop", real_data / "drop", repository / "tasks/drop/results/dev.json")
    assert scores["n"] == 9536
    assert f"**{scores['f1']:.1f}**" in (repository / "tasks/drop/README.md").read_text()


def test_the_ablations_score_what_the_card_says(real_data, repository):
    card = (repository / "tasks/drop/README.md").read_text()
    files = list(repository.glob("tasks/drop/results/ablations/*/holdout.json"))
    assert files
    for file in files:
        scores = mmreason.score("drop", real_data / "drop", file, "holdout")
        assert "{:.1f} ({:.1f}–{:.1f})".format(scores["f1"], *scores["interval"]["f1"]) in card, file

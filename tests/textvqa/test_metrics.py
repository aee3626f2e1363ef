import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmreason
from mmreason.tasks.textvqa.candidates import Respeller, repair
from mmreason.tasks.textvqa.metrics import CONTRACTIONS, accuracy, normalize


@pytest.mark.parametrize(
    ("answer", "normal"),
    [
        ("1,000.50", "1000.50"),
        ("U.S.A.", "usa"),
        ("x-ray - b", "xray b"),
        ("x-ray", "x ray"),
        ("McDonald's", "mcdonald 's"),
        ("dont", "don't"),
        ("The", ""),
        ("Two\tof none", "2 of 0"),
        ("." * 33, "."),
    ],
)
def test_normalize(answer, normal):
    assert normalize(answer) == normal


@given(st.lists(st.sampled_from("xyz"), min_size=10, max_size=10))
def test_accuracy_leaves_each_annotator_out(answers):
    expected = sum(min(1, (answers[:i] + answers[i + 1 :]).count("x") / 3) for i in range(10)) / 10
    assert accuracy("X.", answers) == pytest.approx(expected)


def test_near_misses():
    assert repair(["at", "1239", "am"], "12:39", 6) == ["at", "12:39", "am"]
    assert repair(["rave", "imax", "cinemaz", "x"], "rave cinemas", 6) == ["rave", "cinemas", "x"]
    assert repair(["city", "of", "hope", "york", "new"], "new york", 6) == ["city", "of", "hope", "new", "york"]
    assert repair(["381", "pepsi"], "380", 6) is None
    assert Respeller(["yes", "ducati"]).nearest(["ucati", "honda"]) == {"ucati": (1, 91)}


def test_the_metric_equals_the_official_one(real_data):
    folder = real_data / "textvqa"
    cases = [json.loads(line) for line in (folder / "metric_cases.jsonl").read_text().split("\n") if line]
    assert len(cases) == 300
    assert [accuracy(c["prediction"], c["answers"]) for c in cases] == pytest.approx(
        [c["score"] for c in cases], abs=1e-9
    )
    for name, expected in {"lorra": 27.574, "m4c": 39.234, "tap": 49.846, "llava-v1.5-13b": 61.254}.items():
        assert mmreason.score("textvqa", folder, folder / "predictions" / f"{name}_val.json")["accuracy"] == expected


def test_the_contraction_rule_gives_the_official_table(real_data):
    table = json.loads((real_data / "textvqa/extra/contractions.json").read_text())
    # Capitalised keys never match, and two entries change nothing.
    assert {word: fixed for word, fixed in table.items() if word.islower() and word != fixed} == CONTRACTIONS


def test_upper_bounds_equal_the_data_sheets(real_data):
    found = mmreason.inspect("textvqa", real_data / "textvqa")["val"]["accuracy"]
    names = ["always yes", "random OCR token", "upper bound, one OCR token", "upper bound, up to 4 OCR tokens"]
    assert [found[name] for name in names] == [5.46, 8.84, 38.88, 47.20]


def test_the_committed_predictions_score_what_the_card_says(real_data, repository):
    scores = mmreason.score("textvqa", real_data / "textvqa", repository / "tasks/textvqa/results/val.json")
    assert scores["n"] == 5000
    assert f"**{scores['accuracy']:.1f}**" in (repository / "tasks/textvqa/README.md").read_text()


def test_the_ablations_score_what_the_card_says(real_data, repository):
    card = (repository / "tasks/textvqa/README.md").read_text()
    files = list(repository.glob("tasks/textvqa/results/ablations/*/holdout.json"))
    assert files
    for file in files:
        scores = mmreason.score("textvqa", real_data / "textvqa", file, "holdout", ["data.rosetta_holdout=0.5"])
        assert "{:.1f} ({:.1f}–{:.1f})".format(scores["accuracy"], *scores["interval"]["accuracy"]) in card, file

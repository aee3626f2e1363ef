import json

import pytest

import mmreason
from mmreason import InputError
from mmreason.data.examples import Example
from mmreason.tasks.geometry.metrics import judge
from mmreason.tasks.geometry.reader import read_problems, read_split

GOLD = "Gougu N0 N1 V0 Get V0"
PROBLEM = Example(
    "p",
    {"text": "Find AC.", "clauses": ["AB = 3", "BC = 4"], "diagram": None},
    {"program": GOLD, "answer": 5.0, "choices": [5.0, 7.0, 9.0, 11.0], "type": "T"},
)
FAILS, SEVEN, TWELVE = "Get V0", "Sum N0 N1 V0 Get V0", "Multiple N0 N1 V0 Get V0"


@pytest.mark.parametrize(
    ("programs", "passed"),
    [
        ([GOLD], "completion choice top3 program"),
        (["Gougu N1 N0 V0 Get V0"], "completion choice top3 program"),
        (["Get C5"], "completion choice top3"),  # right, but not of gold's length
        ([FAILS, FAILS, FAILS, GOLD], "completion choice program"),  # failures use up Top-3's places
        ([TWELVE, GOLD], "choice top3"),  # 12 is no option, so Choice goes on
        ([SEVEN, GOLD], "top3"),
        ([SEVEN] * 10 + [GOLD], ""),
        (None, ""),
    ],
)
def test_protocols(programs, passed):
    assert [name for name, outcome in judge(PROBLEM, programs).items() if outcome] == passed.split()


def test_choice_guesses_one_in_four_and_repeatably():
    def guesses():
        return [judge(Example(str(i), PROBLEM.inputs, PROBLEM.gold), [TWELVE])["choice"] for i in range(600)]

    assert guesses() == guesses()
    assert sum(guesses()) == pytest.approx(150, abs=35)


def test_gold_scores_100_and_a_missing_id_counts_as_wrong(geometry_folder, tmp_path):
    records = json.loads((geometry_folder / "PGPS9K" / "test.json").read_text())
    programs = {name: record["expression"] for name, record in records.items()}
    for kept, expected in [(12, 100), (9, 75)]:
        (tmp_path / "p.json").write_text(json.dumps(dict(list(programs.items())[:kept])))
        scores = mmreason.score("geometry", geometry_folder, tmp_path / "p.json")
        assert [scores[name] for name in ("n", "completion", "choice", "top3", "program")] == [12, *[expected] * 4]
        assert sum(group["n"] for group in scores["groups"].values()) == 12
    (tmp_path / "p.json").write_text('{"test_0": 5.0}')
    with pytest.raises(InputError, match=r"p\.json: test_0: a prediction must be a program"):
        mmreason.score("geometry", geometry_folder, tmp_path / "p.json")


def test_the_benchmark_setting_picks_the_folder(tmp_path):
    for name in ("PGPS9K", "Geometry3K"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "test.json").write_text(json.dumps({name: {"text": "Find x."}}))
    assert [read_split(tmp_path, "test", name)[0].id for name in ("PGPS9K", "Geometry3K")] == ["PGPS9K", "Geometry3K"]


def test_a_file_may_hold_one_problem_or_a_list_and_misspelt_clauses_are_not_lost(tmp_path):
    record = {"text": "Find AC.", "clauses": ["AB = 3", "BC = 4"]}
    for content in (record, [record], {"a": record}):
        (tmp_path / "f.json").write_text(json.dumps(content))
        assert read_problems(tmp_path / "f.json")[0].inputs == PROBLEM.inputs
    (tmp_path / "f.json").write_text(json.dumps({"text": "Find AC.", "clause": ["AB = 3"]}))
    assert "did you mean 'clauses'" in read_problems(tmp_path / "f.json")[0].fault

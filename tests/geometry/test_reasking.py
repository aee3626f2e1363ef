import json

import pytest

import mmreason
from mmreason.data.examples import Example
from mmreason.tasks.geometry import execute
from mmreason.tasks.geometry.reader import statement_of
from mmreason.tasks.geometry.reasking import reask
from mmreason.tasks.geometry.synthetic import generate

FIGURE = ["line A B", "line B C", "line A C", r"AB \perp BC on B"]


def problem(text, clauses, program, answer):
    inputs = {"text": text, "clauses": [*FIGURE, *clauses], "diagram": None}
    return Example("p", inputs, {"program": program, "answer": answer, "choices": [], "type": "t"})


def summary(examples):
    return [(e.inputs["text"], e.inputs["clauses"][4:], e.gold["program"], e.gold["answer"]) for e in examples]


def test_a_given_length_becomes_the_question():
    made, dropped = reask([problem("Find AC.", ["AB = 3", "BC = 4"], "Gougu N0 N1 V0 Get V0", 5)], [])
    assert dropped == 0 and summary(made) == [
        ("Find AB.", ["AC = 5", "BC = 4"], "Gougu V0 N1 N0 Get V0", 3),
        ("Find BC.", ["AB = 3", "AC = 5"], "Gougu N0 V0 N1 Get V0", 4),
    ]


def test_an_unknown_changes_places_and_the_steps_turn_round():
    solved = problem("Find x.", ["AB = 3", "AC = x"], "Multiple N0 C2 V0 Multiple V0 C3 x Get x", 18)
    assert summary(reask([solved], [])[0]) == [
        ("Find x.", ["AB = x", "AC = 18"], "Multiple V0 C3 N1 Multiple N0 C2 V0 Get x", 3)
    ]


def test_a_problem_with_a_held_out_ones_clauses_is_dropped_whatever_its_values():
    solved = problem("Find AC.", ["AB = 3", "BC = 4"], "Gougu N0 N1 V0 Get V0", 5)
    held_out = problem("Find the area.", ["BC = 12", "AC = 13"], "", 30)
    made, dropped = reask([solved], [held_out.inputs])
    assert (dropped, [example.inputs["text"] for example in made]) == (1, ["Find BC."])


def test_every_new_program_gives_its_answer():
    made, _ = reask(generate(200, "reask"), [])
    assert len(made) > 30
    for example in made:
        answer = execute(example.gold["program"], statement_of(example.inputs).numbers)
        assert answer == pytest.approx(example.gold["answer"], rel=0.002)


def test_a_run_says_how_many_it_made(geometry_folder, quick, tmp_path):
    mmreason.fit("geometry", geometry_folder, overrides=[*quick, "augment.reask=true"], out=tmp_path)
    data = json.loads((tmp_path / "metrics.json").read_text())["data"]
    made = int(data["notes"][-1].split()[0])
    assert made > 0 and "were made from the others" in data["notes"][-1] and data["train"] > 80 - data["holdout"]

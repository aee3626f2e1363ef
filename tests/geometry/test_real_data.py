import json
from dataclasses import fields
from random import Random

import pytest

import mmreason
from mmreason.tasks.geometry import execute
from mmreason.tasks.geometry.augment import augment
from mmreason.tasks.geometry.candidates import run_beam
from mmreason.tasks.geometry.config import Augmentation
from mmreason.tasks.geometry.program import canonical, rename
from mmreason.tasks.geometry.reader import read_problems, statement_of


@pytest.fixture(scope="module")
def folder(real_data):
    return real_data / "geometry" / "PGPS9K_all"


@pytest.fixture(scope="module")
def problems(folder):
    return {e.id: e for split in ("train", "test") for e in read_problems(folder / "PGPS9K" / f"{split}.json")}


@pytest.fixture(scope="module")
def reference(folder):
    return json.loads((folder.parent / "reference_outputs.json").read_text())


def test_tokens_tags_numbers_and_programs_equal_the_references(problems, reference):
    assert len(reference) == len(problems) == 9021
    for name, expected in reference.items():
        statement, names = statement_of(problems[name].inputs).without_repeated_values()
        ours = {
            "tokens": [token.text for token in statement.tokens],
            "class_tags": [f"[{token.tag}]" for token in statement.tokens],
            "section_tags": [f"[{token.section}]" for token in statement.tokens],
            "numbers": statement.numbers,
            "arguments": statement.arguments,
            "program": canonical(rename(problems[name].gold["program"], names)),
        }
        assert ours == {key: expected[key] for key in ours}, name


def test_every_program_gives_its_answer(reference):
    for name, problem in reference.items():
        assert execute(problem["program"], problem["numbers"]) == pytest.approx(float(problem["answer"]), abs=0.0011), (
            name
        )


def test_every_augmented_program_gives_its_answer(problems):
    chances, random = Augmentation(**{field.name: 0.9 for field in fields(Augmentation)}), Random(0)
    for name, example in problems.items():
        statement, program = augment(statement_of(example.inputs), example.gold["program"], chances, random)
        assert execute(canonical(program), statement.numbers) == pytest.approx(example.gold["answer"], abs=0.005), name


def test_the_card_lists_the_gold_programs_that_fail_the_verifier(problems, repository):
    card = (repository / "tasks" / "geometry" / "README.md").read_text()
    rejected = {
        n for n, e in problems.items() if run_beam(statement_of(e.inputs), [e.gold["program"]], [0], True)[0].rejection
    }
    assert {"prob_8431", "prob_2058"} <= rejected and "prob_3111" not in rejected
    assert {name for name in rejected if f"`{name}`" not in card} == set()


def test_the_committed_predictions_score_what_the_card_says(folder, repository):
    card = (repository / "tasks/geometry/README.md").read_text()
    files = list((repository / "tasks/geometry/results").rglob("test.json"))
    assert len(files) > 1
    for file in files:
        benchmark = json.loads((file.parent / "run.json").read_text())["config"]["data"]["benchmark"]
        scores = mmreason.score("geometry", folder / benchmark, file)
        assert f"{scores['completion']:.1f}" in card, file
        assert "{:.1f}–{:.1f}".format(*scores["interval"]["completion"]) in card, file


def test_the_shipped_model_gives_the_committed_results(folder, repository):
    shipped = repository / "tasks" / "geometry"
    committed = mmreason.score("geometry", folder, shipped / "results" / "test.json")
    model = mmreason.load(shipped / "model")
    assert model.evaluate(folder)["completion"] == pytest.approx(committed["completion"], abs=0.3)
    assert committed["completion"] >= 75
    with pytest.raises(mmreason.InputError, match="was trained on"):
        model.evaluate(folder / "Geometry3K")

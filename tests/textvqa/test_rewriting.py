import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmreason.data.examples import Example
from mmreason.engine.task import make_task
from mmreason.tasks.textvqa.rewriting import Change, Rewriter, without_stutters

REWRITER = Rewriter({"british airways": 3, "memphis": 2, "yahoo": 1}, {"air"}.__contains__, 4)


@pytest.mark.parametrize(
    ("tokens", "text", "place", "change"),
    [
        ("EDICION CION ESPECIAL", "edicion especial", (0, 3), Change.SKIPPED),
        ("** BRITISHAIRWAYS", "british airways", (1, 1), Change.PARTED),
        ("MEMPHIIS AIR", "memphis air", (0, 2), Change.RESPELT),
        ("FAIRY GRIMM", "grimm fairy", (0, 2), Change.SWAPPED),
        ("APEC INDONE SIA", "indonesia", (1, 2), Change.JOINED),
    ],
)
def test_each_change_reaches_its_answer(tokens, text, place, change):
    found = [(c.text, (c.start, c.length), c.change) for c in REWRITER.candidates(tokens.split())]
    assert (text, place, change) in found


def test_a_word_of_one_picture_alone_is_not_known():
    assert [candidate.text for candidate in REWRITER.candidates(["YAHOOO"])] == []


@given(st.lists(st.text("xy.M ", max_size=4), max_size=8))
def test_candidates_have_a_text_and_lie_within_the_tokens(tokens):
    kept = without_stutters(tokens)
    assert kept == sorted(set(kept))
    for candidate in REWRITER.candidates(tokens):
        assert candidate.text and candidate.start in kept and candidate.start + candidate.length - 1 in kept


def test_questions_with_rosettas_tokens_are_drawn_more_often():
    task = make_task("textvqa", "best", ["model.text.model=null", "augment.rosetta=0.25"])
    given = {"question": "what is it?", "ocr_tokens": ["exit"], "ocr_stands_in": True}
    inputs = [given | {"image_id": "a"}, given | {"image_id": "b", "ocr_tokens": ["EXIT"], "ocr_stands_in": False}]
    examples = [Example(str(i), each, {"answers": ["exit"]}) for i, each in enumerate(inputs)]
    encoding = task.encoding_class().learn(task.config, examples)
    rows = [encoding.encode(example.inputs, example.gold) for example in examples]
    encoding.study(rows)
    batch = encoding.training_batch(rows[:1] * 400, "train", Random(0))
    assert batch["tokens"].count(["EXIT"]) == pytest.approx(100, abs=25)


def test_a_share_of_rosettas_pictures_can_join_the_holdout(tmp_path):
    def write(name, records):
        (tmp_path / f"{name}_train.json").write_text(json.dumps({"data": records}))

    pictures = [f"{i:016x}" for i in range(60)]
    write("TextVQA_0.5.1", [{"question": "?", "question_id": p, "image_id": p, "answers": ["x"]} for p in pictures])
    write("TextVQA_Rosetta_OCR_v0.2", [{"image_id": p, "ocr_tokens": ["X"]} for p in pictures[:20]])
    write("Other_OCR", [{"image_id": p, "ocr_tokens": ["x"]} for p in pictures])
    task = make_task("textvqa", overrides=["data.rosetta_holdout=0.5"])
    usual = {example.id for example in make_task("textvqa").read(tmp_path, "holdout")}
    train, holdout = (task.read(tmp_path, split) for split in ("train", "holdout"))
    assert {example.id for example in holdout} == usual | set(pictures[:10])
    assert {example.id for example in train} == set(pictures[10:]) - usual
    groups = task.score(holdout, dict.fromkeys(pictures[:20], "x"))["groups"]
    assert [group["accuracy"] for group in groups.values()] == [0, 100]


def test_hints_keep_the_rows_that_saved_models_have_learned():
    task = make_task("textvqa", "best", ["model.text.model=null"])
    inputs = {"question": "which exit?", "image_id": "a", "ocr_tokens": ["EXIT", "Ex", "4b"]}
    encoding = task.encoding_class().learn(task.config, [Example("0", inputs, {"answers": ["exit"]})])
    batch = encoding.collate([encoding.encode(inputs)])
    assert (encoding.token_features, encoding.run_features) == (36, 35)
    assert batch["token_features"][0].tolist() == [
        [0, 4, 8, 12, 17, 25, 31],
        [1, 7, 9, 15, 21, 26, 33],
        [0, 5, 9, 15, 19, 27, 34],
        [0, 4, 9, 16, 19, 28, 35],
    ]
    assert batch["run_features"][0].tolist() == [
        [0, 12, 20, 25, 29],
        [1, 12, 19, 25, 29],
        [2, 12, 19, 25, 29],
        [0, 12, 19, 25, 29],
        [1, 12, 19, 25, 29],
        [0, 12, 19, 25, 29],
        [2, 18, 19, 25, 30],
        [2, 18, 19, 25, 33],
        [2, 18, 19, 25, 34],
        [0, 12, 19, 25, 29],
    ]

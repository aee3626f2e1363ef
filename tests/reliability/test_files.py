"""Input as people save it gives the clean file's answers, or a message with the cause."""

import json
import shutil
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmreason
from mmreason import InputError
from mmreason.data.sources import files_in, local_path
from mmreason.data.vectors import WordVectors
from mmreason.engine.task import make_task
from mmreason.tasks.drop.text import Text
from mmreason.tasks.geometry.notation import read_statement

SAVED = Path(__file__).parent / "format-1"
BOX = {"top_left_x": 0.125, "top_left_y": 0.25, "width": 0.5, "height": 0.125}
RECORDS = {
    "geometry": {
        "id": 7,
        "text": "Find AB, s’il vous plaît.",
        "clauses": ["AC = 3", "BC = 4"],
        "answer": 5,
        "diagram": "a",
    },
    "handwriting": {"id": 7, "strokes": [[[0, 0], [9, 9.5]], [[9, 0], [0, 9]]]},
    "drop": {
        "query_id": 7,
        "passage": "Forté ran 3 yards.",
        "question": "Who ran?",
        "answer": {"number": 3, "spans": []},
    },
    "textvqa": {
        "question_id": 7,
        "question": "which café?",
        "ocr_info": [{"word": "Zoë", "bounding_box": BOX}],
        "image": "a.png",
        "answers": ["zoë"],
    },
}
each_task = pytest.mark.parametrize("task", RECORDS)


@cache
def model_of(task):
    return mmreason.load(SAVED / task, device="cpu")


def records_of(task):
    name = next(iter(RECORDS[task]))
    return [RECORDS[task] | {name: number} for number in (7, 8, 9)]


def answers(task, path):
    return [p.to_dict() | {"confidence": round(p.confidence, 3)} for p in model_of(task).predict(path)]


@each_task
def test_every_way_of_saving_gives_the_same_answers(task, tmp_path):
    records = records_of(task)
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    (tmp_path / "clean.json").write_text(json.dumps(records))
    expected = answers(task, tmp_path / "clean.json")
    assert [answer["id"] for answer in expected] == ["7", "8", "9"] and "error" not in expected[0]
    for name, text in {
        "bom.json": "\ufeff" + json.dumps(records, ensure_ascii=False),
        "crlf.json": "\r\n" + json.dumps(records, indent=2).replace("\n", "\r\n\r\n"),
        "lines.jsonl": "\n".join(lines),
        "lines.json": "\ufeff\n" + "\r\n\r\n".join(f" {line} " for line in lines) + "\r\n",
        "list.jsonl": json.dumps(records, indent=1),
        "strings.json": json.dumps(json.loads(json.dumps(records), parse_int=str, parse_float=str)),
        "floats.json": json.dumps(json.loads(json.dumps(records), parse_int=float)),
        "données 数/UPPER.JSON": json.dumps(records),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        assert answers(task, tmp_path / name) == expected, name
    for kind in ("zip", "gztar"):
        assert answers(task, shutil.make_archive(tmp_path / "packed", kind, tmp_path, "données 数")) == expected
    (tmp_path / "one.json").write_text(lines[0])
    assert answers(task, tmp_path / "one.json") == expected[:1]
    for content, cause in [(lines[0].encode("utf-16"), "is not UTF-8"), (b"\n", "it is empty")]:
        (tmp_path / "one.json").write_bytes(content)
        assert cause in answers(task, tmp_path / "one.json")[0]["error"]


@each_task
def test_bad_records_and_inputs_cost_only_themselves(task, cli, tmp_path):
    first, second, third = records_of(task)
    second = dict(list(second.items())[:1])
    lines = [json.dumps(first), json.dumps(second), json.dumps(third)[:20], json.dumps(third), json.dumps(third)]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    status, out, err = cli("predict", "--model", SAVED / task, tmp_path / "in.jsonl", tmp_path / "absent", "--json")
    printed = [json.loads(line) for line in out.splitlines()]
    assert status == 2 and ["error" in line for line in printed] == [False, True, True, False, False, True]
    assert "in.jsonl: line 3: it is not valid JSON" in err and "absent does not exist" in err
    assert "in.jsonl: 8: " in err


def places_in(node):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    return [place for key, child in children for place in [(node, key), *places_in(child)]]


ODD = st.sampled_from(
    [None, True, -1, 10**400, 1e308, float("nan"), "", " ", "\0", "\ud800", "x" * 300, "../..", [], {}]
)
ODD = st.recursive(ODD, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("x"), inner), max_leaves=3)


@each_task
@given(data=st.data())
def test_any_value_in_any_field_is_answered_or_named(task, tmp_path_factory, data):
    records = json.loads(json.dumps(records_of(task)[:2]))
    node, key = data.draw(st.sampled_from([(records, 0), *places_in(records[0])]))
    node[key] = data.draw(ODD)
    file = tmp_path_factory.getbasetemp() / "odd.json"
    file.write_text(json.dumps(records))
    odd, good = model_of(task).predict(file)
    assert not good.error and (odd.error.startswith(str(file)) or 0 <= odd.confidence <= 1)
    assert odd._repr_html_() and json.dumps(odd.to_dict(), allow_nan=False)


@each_task
def test_users_text_stays_text(task, cli, tmp_path):
    text = "${oc.env:HOME} <script> $x$ =1+1 \x1b[2J\u202e"
    name, *_ = RECORDS[task]
    record = {k: f"{v} {text}" if k in ("passage", "question") else v for k, v in RECORDS[task].items()}
    (tmp_path / "in.json").write_text(json.dumps([record | {name: text}, {name: f"bad {text}"}]))
    _, out, err = cli("predict", "--model", SAVED / task, tmp_path / "in.json", "--explain", tmp_path / "page.html")
    for printed in (out, err):
        assert r"${oc.env:HOME} <script> $x$ =1+1 \x1b[2J\u202e" in printed and "\x1b" not in printed
    page = (tmp_path / "page.html").read_text()
    assert "${oc.env:HOME} &lt;script&gt; $x$ =1+1" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("task", "missing_and_unknown", "repeated"),
    [
        ("geometry", '{"7": "Get N0", "x": "Get N0"}', '{"7": "Get N0", "7": "Get N1"}'),
        ("handwriting", "7.INKML\tx\r\n\r\nx\tx", "7\tx\n7\ty"),
        ("drop", '{"7": "3", "x": "3"}', '{"7": "3", "7": "4"}'),
        (
            "textvqa",
            '{"question_id": 7.0, "answer": "a"}\n{"question_id": "x", "answer": 1}',
            '{"question_id": 7, "answer": "a"}\n' * 2,
        ),
    ],
)
def test_score_reports_missing_unknown_and_repeated_ids(task, missing_and_unknown, repeated, cli, tmp_path):
    gold = tmp_path / "gold.json"
    gold.write_text(json.dumps(records_of(task)))
    if task == "handwriting":
        (gold := tmp_path / "inks").mkdir()
        for name in "789":
            (gold / f"{name}.InkML").write_text(
                '\ufeff\n<ink><annotation type="truth">x</annotation><trace>0 0</trace></ink>'
            )
    score = "score", "--task", task, "--gold", gold, "--predictions", tmp_path / "answers", "--json"
    (tmp_path / "answers").write_text("\ufeff" + missing_and_unknown)
    status, out, err = cli(*score)
    assert (status, json.loads(out)["n"]) == (0, 3)
    assert "2 ids have no prediction, such as 8" in err and "1 ids are not in the gold data, such as x" in err
    (tmp_path / "answers").write_text(repeated)
    status, _, err = cli(*score)
    assert status == 2 and "7" in err and "twice" in err


def test_an_unreadable_record_counts_as_wrong(tmp_path):
    answer = model_of("drop").predict(passage="Forté ran 3 yards.", question="Who ran?").answer
    good, bad, _ = (record | {"answer": {"spans": answer}} for record in records_of("drop"))
    (tmp_path / "dev.json").write_text(json.dumps([good, bad | {"question": None}]))
    assert model_of("drop").evaluate(tmp_path / "dev.json")["em"] == 50


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\ufeff\r\ntrain:\r\n\r\n  lr: '0.5'\r\n", None),
        ("train.lr: .5\ntrainer:\n  # devices: 2\n", None),
        ('{"train": {"lr": 5e-1}}', None),
        ("train: {lr: 0.5}\ntrain: {steps: 9}", "line 2: 'train' is there twice"),
        ("train:\n\tlr: 0.5", "not valid YAML"),
        ("train:\n  lr: 0,5", "train.lr: Value '0,5'"),
        ("train:\n  lr: ???", r"train.lr: .*\?\?\?"),
        ("[a]: 1", "a key must be a name"),
        ("a: &a [*a]", "not valid YAML"),
    ],
)
def test_a_config_as_people_type_it(text, cause, tmp_path):
    (tmp_path / "my.YML").write_bytes(text.encode())
    if cause:
        with pytest.raises(InputError, match=cause):
            make_task("drop", tmp_path / "my.YML")
    else:
        assert make_task("drop", tmp_path / "my.YML").config == make_task("drop", overrides=["train.lr=0.5"]).config


@pytest.mark.parametrize("text", ["${x}", "???", r"\???", "$", "=1+1", "<script>"])
def test_a_setting_stays_text(text):
    assert make_task("textvqa", overrides=[f"data.ocr={text}"]).config.data.ocr == text


def test_yamls_words_are_read_in_any_case():
    trainer = make_task("drop", overrides=["trainer.benchmark=FALSE", "trainer.max_time=Null"]).config.trainer
    assert trainer == {"benchmark": False, "max_time": None}


def test_a_no_break_space_is_a_space():
    passage, clause = "It rose from 1,200 to 3 million on 5 May 1990, or twenty one percent.", "AB = 3 1/2 cm"
    clean, typed = (Text(passage.replace(" ", space)) for space in " \xa0")
    assert (typed.lower, repr(typed.quantities)) == (clean.lower, repr(clean.quantities))
    assert read_statement("Find\xa0AC.", [clause.replace(" ", "\xa0")]) == read_statement("Find AC.", [clause])


def test_a_zip_keeps_windows_folders_and_stays_in_its_own(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ZIP", "w") as archive:
        for name in ("top\\test\\a.inkml", "..\\..\\b.inkml", "../c.inkml"):
            archive.writestr(name, "")
    folder = local_path(tmp_path / "a.ZIP")
    assert [str(file.relative_to(folder)) for file in files_in(folder, ".inkml")] == [
        "b.inkml",
        "c.inkml",
        "top/test/a.inkml",
    ]


def test_a_link_to_a_folder_above_repeats_no_file(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "up").symlink_to(tmp_path)
    (tmp_path / "a.json").touch()
    assert files_in(tmp_path, ".json") == [tmp_path / "a.json"]


def test_a_diagram_is_found_by_a_windows_path_with_its_extension_in_either_case(tmp_path):
    (tmp_path / "a.PNG").touch()
    (tmp_path / "in.json").write_text(json.dumps({"text": "Find x.", "diagram": "Diagram\\a.png"}))
    assert make_task("geometry").read_file(tmp_path / "in.json")[0].inputs["diagram"].samefile(tmp_path / "a.PNG")


@pytest.mark.parametrize("header", ["", "1 2\r\n"])
def test_word_vectors_after_a_bom(header, tmp_path):
    (tmp_path / "v.txt").write_bytes(f"\ufeff{header}the 1 2\r\n\r\n".encode())
    assert WordVectors(tmp_path / "v.txt").get("the").tolist() == [1, 2]


def test_predict_answers_before_its_input_ends():
    def endless():
        while True:
            yield RECORDS["handwriting"]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mmreason.engine.model.SORTING_WINDOW", 8)
        assert next(model_of("handwriting").stream(endless())).id == "7"


@pytest.mark.skipif(sys.platform != "linux", reason="it caps the address space")
def test_input_past_each_limit_is_refused_under_a_memory_cap(repository):
    printed = subprocess.check_output([sys.executable, repository / "benchmarks/limits.py", SAVED], text=True)
    assert len(printed.splitlines()) == 19
    for line in printed.splitlines():
        assert any(word in line.split("|")[3] for word in ("limit", "at most", "er than", "more than", "too large")), (
            line
        )

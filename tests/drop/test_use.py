import json
import shutil
from random import Random

import datasets
import pytest
import torch

import mmreason
from mmreason.config import resolve_parts
from mmreason.engine.task import make_task
from mmreason.tasks.drop.answers import form_answer
from mmreason.tasks.drop.arithmetic import Form
from mmreason.tasks.drop.comparisons import vary_comparison
from mmreason.tasks.drop.labels import find_labels
from mmreason.tasks.drop.metrics import compare
from mmreason.tasks.drop.text import Text


@pytest.mark.parametrize(
    ("predicted", "gold", "expected"),
    [
        (["The Bears."], ["bears"], (1, 1)),
        (["x", "y", "z"], ["x"], (0, 0.33)),
        (["b c", "b"], ["b", "c"], (0, 0.83)),
        (["20 yards"], ["30 yards"], (0, 0)),
        (["-5"], ["5.0"], (1, 1)),
        (["12.5%"], ["125"], (1, 1)),
        ([], ["x"], (0, 0)),
    ],
)
def test_metric(predicted, gold, expected):
    assert compare(predicted, gold) == expected


def test_labels_are_every_derivation():
    passage = Text("On May 3, 1990, Matt Fort&#233; ran 97 yards, then 2 and 5.")

    def labels(strings, kind, recipe=None):
        answer = {"strings": strings, "type": kind}
        return find_labels(passage, Text("Forté or Gould?"), answer, make_task("drop", recipe).config.model)

    three = labels(["3"], "number", "paper")
    assert (three.tally, three.spans.tolist()) == (3, [[0, 1, 2, 2]])
    assert three.derivations.tolist() == [[Form.NEGATION, 3, -1, -1], [Form.DIFFERENCE, 5, 4, -1]]
    assert labels(["3 May 1990"], "date").spans.tolist() == [[0, 1, 1, 4]]
    assert labels(["the Forté", "gould"], "spans").spans.tolist() == [[0, 1, 7, 7], [0, 0, 0, 0], [1, 0, 2, 2]]
    assert not labels(["3"], "number", "ablations/no-arithmetic").derivations[1:].size
    assert not labels(["4000"], "number").exist


def test_the_generator_has_every_type_and_reachable_answers():
    task = make_task("drop")
    report = task.statistics(task.generate(1000, "types"))
    assert set(report["answer types"]) == {"number", "span", "spans", "date"}
    assert report["percent with a label"]["any"] > 97
    assert {"count", "negation", "difference", "sum", "days"} <= report["percent with a label"].keys()


def test_a_reversed_comparison_has_the_other_answer():
    varied = vary_comparison("Which group is larger: the Irish or the Dutch?", ["Irish"], 1, Random(0))
    assert varied == ("Which group is smaller: the Dutch or the Irish?", "the Dutch")
    assert vary_comparison("Which is larger: Irish, Czech or Dutch?", ["Irish"], 1, Random(0)) is None
    assert vary_comparison("Who led in the first half, Ann or Bo?", ["Bo"], 1, Random(0))[1] == "Bo"


def test_score_repeats_evaluate(cli, drop_run, drop_folder, tmp_path):
    file = tmp_path / "dev.json"
    evaluated = cli("evaluate", "--model", drop_run, "--data", drop_folder, "--predictions", file, "--json")[1]
    assert evaluated == cli("score", "--task", "drop", "--gold", drop_folder, "--predictions", file, "--json")[1]
    assert json.loads(evaluated)["n"] == len(json.loads(file.read_text())) == 30
    assert all(isinstance(span, str) for spans in json.loads(file.read_text()).values() for span in spans)


def test_the_holdout_shares_no_passage_with_train(drop_folder):
    train, holdout = (
        {e.inputs["passage"] for e in make_task("drop").read(drop_folder, s)} for s in ("train", "holdout")
    )
    assert holdout and train and not train & holdout


def test_evidence_is_cut_from_the_original(drop_run, drop_folder):
    predictions = mmreason.load(drop_run).predict(drop_folder / "drop_dataset_train.json")
    spans = [prediction for prediction in predictions if prediction.type == "span"]
    assert spans
    for prediction in spans:
        cut = [getattr(prediction, s["source"])[s["start"] : s["end"]] for s in prediction.to_dict()["spans"]]
        assert cut == prediction.answer


def test_explain_marks_signed_numbers_and_keeps_text_as_text(cli, drop_run, tmp_path):
    passage = Text("<b>0.3</b> fell to 0.1")
    prediction = form_answer(passage, Form.DIFFERENCE, passage.quantities, 1.0)
    prediction.passage = passage.text
    assert (prediction.answer, prediction.expression) == (["0.2"], "0.3 − 0.1")
    assert "<b>+</b></sup>0.3</mark>&lt;/b&gt;" in prediction._repr_html_()
    typed = ["--passage", "<script>go()</script> ran 3 yards.", "--question", "Who <i>ran?"]
    assert cli("predict", "--model", drop_run, *typed, "--explain", tmp_path / "page.html")[0] == 0
    assert not {"<script>", "<i>"} & set((tmp_path / "page.html").read_text().replace(">", "> ").split())


def test_a_bad_record_is_named_and_the_others_are_answered(cli, drop_run, tmp_path):
    pairs = [{"question": "Who ran?", "query_id": "a"}, {"question": " ", "query_id": "b"}]
    huge = {"passage": "1 " * 601, "qa_pairs": [{"question": "Sum?", "query_id": "c"}]}
    (tmp_path / "in.json").write_text(json.dumps({"p": {"passage": "Bo \ud800 ran.", "qa_pairs": pairs}, "q": huge}))
    status, out, err = cli("predict", "--model", drop_run, tmp_path / "in.json", "--json")
    assert status == 2 and ["error" in json.loads(line) for line in out.splitlines()] == [False, True, True]
    assert "in.json: b: its question is missing or empty" in err and "c: its passage has 601 numbers" in err


def test_hugging_face_columns_train_but_cannot_be_scored(drop_folder, tmp_path):
    task = make_task("drop")
    examples = task.read_file(drop_folder / "drop_dataset_train.json")
    rows = []
    for example in examples:
        strings, kind = example.gold["answers"][0].values()
        answer = {"spans": strings, "types": [kind.removesuffix("s")] * len(strings)}
        rows.append({"section_id": "s", "query_id": example.id, **example.inputs, "answers_spans": answer})
    for name in ("train", "validation"):
        datasets.Dataset.from_list(rows).to_parquet(tmp_path / "data" / f"{name}-00000-of-00001.parquet")
    official, exported = ([(e.id, e.inputs, e.gold) for e in task.read(p, "train")] for p in (drop_folder, tmp_path))
    assert exported == official
    with pytest.raises(mmreason.InputError, match="official JSON"):
        mmreason.score("drop", tmp_path, drop_folder / "drop_dataset_dev.json")


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_any_encoder_reads_a_long_passage_whole(recipe, encoder_folder, drop_folder, tmp_path):
    shutil.copytree(encoder_folder, tmp_path / "encoder")
    text = [f"model.text.model={tmp_path / 'encoder'}", "model.text.layers=2", "model.text.frozen_layers=0"]
    settings = [*text, "train.steps=2", "train.batch_size=4", "validations=1", "trainer.accelerator=cpu"]
    mmreason.fit("drop", drop_folder, recipe, settings, tmp_path / "run")
    shutil.rmtree(tmp_path / "encoder")
    model = mmreason.load(tmp_path / "run", device="cpu")
    passage = " ".join(f"Bo ran {yards} yards." for yards in range(80))
    batch = model.encoding.collate([model.encoding.encode({"passage": passage, "question": "Who ran?"})])
    assert len(batch["ids"]) > 2
    assert (
        batch["ids"].flatten()[batch["passage_pieces"][0]].tolist()
        == model.encoding.tokenizer.split(passage).ids.tolist()
    )
    with torch.no_grad():
        assert (model.network(batch).spans.starts.exp() > 0).sum() == 3 + 80 * 5


@pytest.mark.parametrize("recipe", ["demo", "paper"])
def test_a_batch_in_parts_has_the_gradient_of_the_whole(recipe, monkeypatch):
    tiny = ["model.text.model=null", "model.text.layers=1", "model.text.dropout=0", "model.text.inner_dropout=0"]
    task = make_task("drop", recipe, [*tiny, "augment.comparisons=0", "model.mtmsn.rerank=false"])  # both draw lots
    resolve_parts(task.config)
    examples = task.generate(48, "parts")[::6]
    encoding = task.encoding_class().learn(task.config, examples)
    rows = list(filter(None, (encoding._encode_or(None, example.inputs, example.gold) for example in examples)))
    module, gradients = task.build_module(task.build_network(encoding), encoding).eval(), []
    for longest, is_split in [(10**6, False), (50, True)]:
        monkeypatch.setattr("mmreason.tasks.drop.encoding.LONG_PASSAGE", longest)
        batch = encoding.training_batch(rows, "train", Random(0))
        assert ("parts" in batch) == is_split
        module.zero_grad()
        module.loss(batch).backward()
        gradients.append({name: p.grad for name, p in module.named_parameters() if p.grad is not None and p.grad.any()})
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)

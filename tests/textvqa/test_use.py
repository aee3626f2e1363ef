import json
import shutil
import sys

import datasets
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont

import mmreason
from mmreason.engine.task import make_task
from mmreason.tasks.textvqa.explain import TextVqaPrediction
from mmreason.tasks.textvqa.ocr import whole_words

SMALL_LORRA = [f"model.lorra.{name}=8" for name in ("word_width", "lstm_width", "joint_width")]
SMALL_GRID = ["model.grid.model=test_resnet", "model.grid.size=64", "model.grid.pretrained=false"]


def edit(file, change):
    content = json.loads(file.read_text())
    file.write_text(json.dumps({"data": change(content["data"])}))


@pytest.fixture
def folder(vqa_folder, tmp_path):
    return shutil.copytree(vqa_folder, tmp_path / "data")


def test_score_repeats_evaluate_from_evalais_file(cli, vqa_run, vqa_folder, tmp_path):
    file = tmp_path / "val.json"
    evaluated = cli("evaluate", "--model", vqa_run, "--data", vqa_folder, "--predictions", file, "--json")[1]
    assert evaluated == cli("score", "--task", "textvqa", "--gold", vqa_folder, "--predictions", file, "--json")[1]
    assert [entry["question_id"] for entry in json.loads(file.read_text())] == list(range(1000, 1024))
    file.write_text(json.dumps([{"question_id": 1000, "answer": "a"}, {"question_id": "1000", "answer": "b"}]))
    assert "1000 twice" in cli("score", "--task", "textvqa", "--gold", vqa_folder, "--predictions", file)[2]


def test_the_holdout_shares_no_picture_with_train(vqa_folder):
    read = make_task("textvqa").read
    train, holdout = ({e.inputs["image_id"] for e in read(vqa_folder, split)} for split in ("train", "holdout"))
    assert holdout and train and not train & holdout


def test_a_run_says_what_it_lacked_and_a_model_what_it_needs(folder, vqa_run, brief, tmp_path):
    shutil.rmtree(folder / "train_images")
    edit(folder / "TextVQA_Rosetta_OCR_v0.2_train.json", lambda rows: [row | {"ocr_info": []} for row in rows])
    reader = mmreason.fit("textvqa", folder, "demo", brief, tmp_path / "run")
    notes = " ".join(json.loads((tmp_path / "run/metrics.json").read_text())["data"]["notes"])
    assert "lacks boxes" in notes and "lacks pictures" in notes
    assert reader.predict(question="what is it?", ocr_tokens=[]).source == "vocabulary"
    with pytest.raises(mmreason.InputError, match="needs OCR tokens, or a picture"):
        reader.predict(question="what is it?")
    with pytest.raises(mmreason.InputError, match="needs the picture"):
        mmreason.load(vqa_run).predict(question="what is it?", ocr_tokens=["exit"], ocr_boxes=[[0, 0, 1, 1]])


def test_other_ocr_stands_in_only_where_rosettas_is_missing(folder):
    rosetta = folder / "TextVQA_Rosetta_OCR_v0.2_val.json"
    shutil.copy(rosetta, folder / "My_OCR_val.json")
    edit(folder / "My_OCR_val.json", lambda rows: [{"image_id": r["image_id"], "ocr_tokens": ["mine"]} for r in rows])
    edit(rosetta, lambda rows: rows[1:])
    for overrides, count in [([], 4), (["data.ocr=my"], 24), ([f"data.ocr={rosetta}"], 0)]:
        examples = make_task("textvqa", overrides=overrides).read(folder, "val")
        assert sum(example.inputs.get("ocr_tokens") == ["mine"] for example in examples) == count


def test_hugging_face_columns_and_vqa_files_read_like_the_official_ones(vqa_folder, tmp_path):
    task = make_task("textvqa")
    official = task.read(vqa_folder, "val")
    ids = [{"question_id": int(e.id), "image_id": i} for i, e in enumerate(official)]
    rows = [
        named
        | {"image": {"bytes": e.inputs["image"].read_bytes(), "path": None}, "question": e.inputs["question"], **e.gold}
        for named, e in zip(ids, official, strict=True)
    ]
    datasets.Dataset.from_list(rows).to_parquet(tmp_path / "hub" / "validation-00000-of-00001.parquet")
    (tmp_path / "vqa" / "val2014").mkdir(parents=True)
    questions = [named | {"question": row["question"]} for named, row in zip(ids, rows, strict=True)]
    answers = [
        named | {"answers": [{"answer": a} for a in row["answers"]]} for named, row in zip(ids, rows, strict=True)
    ]
    (tmp_path / "vqa/v2_OpenEnded_mscoco_val2014_questions.json").write_text(json.dumps({"questions": questions}))
    (tmp_path / "vqa/v2_mscoco_val2014_annotations.json").write_text(json.dumps({"annotations": answers[::-1]}))
    for i, row in enumerate(rows):
        (tmp_path / f"vqa/val2014/COCO_val2014_{i:012}.jpg").write_bytes(row["image"]["bytes"])
    found = [
        [(e.id, e.inputs["question"], e.inputs["image"].read_bytes(), e.gold) for e in task.read(path, "val")]
        for path in (vqa_folder, tmp_path / "hub", tmp_path / "vqa")
    ]
    assert found[1] == found[2] == found[0]


def test_lorra_trains_on_region_files_glove_and_fasttext(vqa_folder, brief, tmp_path):
    (tmp_path / "regions").mkdir()
    for i, picture in enumerate((vqa_folder / "train_images").iterdir()):
        np.save(tmp_path / "regions" / f"{picture.stem}.npy", np.random.default_rng(i).random((3 + i % 4, 12), "f"))
    (tmp_path / "words.txt").write_text("sign 1 2 3 4 5 6 7 8\nexit 1 1 1 1 1 1 1 1\n")
    files = [
        f"data.{k}={tmp_path / v}"
        for k, v in {"regions": "regions", "glove": "words.txt", "fasttext": "words.txt"}.items()
    ]
    model = mmreason.fit(
        "textvqa", vqa_folder, "paper", [*brief, *SMALL_LORRA, *SMALL_GRID, *files, "train.lr=0"], tmp_path / "run"
    )
    assert model.encoding.feature_widths["regions"] == 12 and list(model.encoding.stores) == ["grid"]
    assert model.network.words.vectors.weight[model.encoding.words.index["sign"]].tolist() == list(range(1, 9))
    example = model.task.read(vqa_folder, "val")[0]
    batch = model.encoding.collate([model.encoding.encode(example.inputs | {"ocr_tokens": ["Exit sign", "zzz"]})])
    assert batch["token_vectors"][0, :, 2].tolist() == [2, 0]
    assert model.evaluate(vqa_folder)["n"] == 24
    moved = f"data.regions={(tmp_path / 'regions').rename(tmp_path / 'moved')}"
    again = [*brief, *SMALL_LORRA, *SMALL_GRID, *files, moved]
    assert mmreason.fit("textvqa", vqa_folder, "paper", again, tmp_path / "again").encoding.needs.region_files
    (tmp_path / "words.txt").unlink()
    with pytest.raises(mmreason.InputError, match=r"words\.txt"):
        mmreason.load(tmp_path / "run")


def test_a_detectors_regions_are_cached_and_its_weights_saved(vqa_folder, brief, tmp_path, monkeypatch):
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    backbone = ResNetConfig(embedding_size=4, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=["stage4"])
    sizes = {
        f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in [("layers", 1), ("ffn_dim", 8)]
    }
    detector = DetrForObjectDetection(DetrConfig(backbone_config=backbone, d_model=16, num_queries=5, **sizes))
    detector.save_pretrained(tmp_path / "detector")
    regions = [f"model.regions.model={tmp_path / 'detector'}", "model.regions.size=64", "model.grid=null"]
    mmreason.fit("textvqa", vqa_folder, "paper", [*brief, *SMALL_LORRA, *regions], tmp_path / "run")
    shutil.rmtree(tmp_path / "detector")
    model = mmreason.load(tmp_path / "run", device="cpu")
    store = model.encoding.stores["regions"]
    torch.testing.assert_close(store.extractor.network.cpu().state_dict(), detector.model.state_dict())
    monkeypatch.setattr(store.extractor, "forward", None)
    features = store[store.add(model.task.read(vqa_folder, "train")[0].inputs["image"])]
    assert isinstance(features, np.memmap) and features.shape == (5, 16)


def test_any_text_encoder(encoder_folder, vqa_folder, brief, tmp_path):
    text = [f"model.text.model={encoder_folder}", "model.text.layers=1", "model.text.frozen_layers=0"]
    model = mmreason.fit("textvqa", vqa_folder, None, [*brief, *text, *SMALL_GRID], tmp_path / "run")
    assert all(prediction.answer for prediction in model.predict(vqa_folder / "TextVQA_0.5.1_val.json"))


def written(mode):
    picture = Image.new("RGBA", (480, 240), (0, 0, 0, 0))
    ImageDraw.Draw(picture).text((40, 30), "FRESH BREAD", "black", ImageFont.load_default(56))
    return (
        picture
        if mode == "RGBA"
        else Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert(mode)
    )


@pytest.mark.parametrize("kind", ["RGB", "L", "CMYK", "RGBA", "rotated"])
def test_ocr_reads_a_picture_however_it_was_saved(cli, vqa_run, tmp_path, kind):
    pytest.importorskip("rapidocr")
    file, exif = tmp_path / ("photo.png" if kind == "RGBA" else "photo.jpg"), Image.Exif()
    exif[0x0112] = 6 if kind == "rotated" else 1
    (written("RGB").rotate(90, expand=True) if kind == "rotated" else written(kind)).save(file, exif=exif)
    result = json.loads(cli("predict", "--model", vqa_run, "--image", file, "--question", "what is it?", "--json")[1])
    assert result["ocr_tokens"] == ["FRESH", "BREAD"]
    assert result["ocr_boxes"][0] == pytest.approx([0.09, 0.17, 0.34, 0.2], abs=0.06)


def test_a_picture_without_text_is_answered(vqa_run):
    pytest.importorskip("rapidocr")
    for size in [(300, 200), (1, 1), (3000, 2)]:
        assert mmreason.load(vqa_run).predict(image=Image.new("RGB", size), question="what is it?").tokens == []


def test_without_the_extra_the_message_says_how_to_get_it(vqa_run, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(mmreason.InputError, match=r"mmreason\[ocr\]"):
        mmreason.load(vqa_run).predict(image=written("RGB"), question="what is it?")


def test_another_engine_comes_from_the_registry(vqa_run, monkeypatch):
    class Engine:
        def __call__(self, picture):
            return [str(picture.width)], [[0, 0, 1, 1]]

    monkeypatch.setitem(mmreason.registry._table(), ("ocr", "mine"), Engine)
    model = mmreason.load(vqa_run, ["data.ocr_engine=mine"])
    assert model.predict(image=written("RGB"), question="what number is shown?").tokens == ["480"]


def test_explain_draws_the_copied_words_and_keeps_text_as_text():
    boxes = [[0.1, 0.1, 0.2, 0.2], [0.5, 0.5, 0.25, 0.25]]
    picture = Image.new("RGB", (200, 100))
    prediction = TextVqaPrediction("", "<b>", 0.5, "", "copied", [1], ["a", "<b>"], boxes, "<script>?", picture)
    assert [prediction.draw().getpixel(at) for at in [(20, 20), (100, 60)]] == [(25, 167, 255), (255, 31, 31)]
    page = prediction._repr_html_()
    assert "<mark>&lt;b&gt;</mark>" in page and "<script>" not in page and "copied from" in page


def test_characters_of_a_mixed_line_join_into_words():
    line = "香港2926 72"
    pieces = [(character, 1.0, [[i, 0]]) for i, character in enumerate(line) if character != " "]
    assert [(word, len(corners)) for word, corners in whole_words(line, pieces)] == [
        ("香港", 2),
        ("2926", 4),
        ("72", 2),
    ]


def test_predicting_a_folder_passes_over_its_ocr_files(cli, vqa_run, vqa_folder):
    status, out, _ = cli("predict", "--model", vqa_run, vqa_folder, "--json")
    assert (status, len(out.splitlines())) == (0, 160 + 24)

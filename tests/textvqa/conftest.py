import json

import pytest

import mmreason
from mmreason.engine.task import make_task

SIDES = ("top_left_x", "top_left_y", "width", "height")


@pytest.fixture(scope="session")
def vqa_folder(tmp_path_factory):
    """Generated scenes in the official layout, with pictures and boxes."""
    root = tmp_path_factory.mktemp("textvqa")
    (root / "train_images").mkdir()
    for split, count, first in [("train", 160, 0), ("val", 24, 1000)]:
        questions, ocr = [], {}
        for number, example in enumerate(make_task("textvqa").generate(count, split), first):
            picture, tokens = example.inputs["image_id"], example.inputs["ocr_tokens"]
            record = {"question": example.inputs["question"], "question_id": number, "image_id": picture}
            questions.append(record | {"answers": example.gold["answers"] * 10})
            boxes = [dict(zip(SIDES, box, strict=True)) for box in example.inputs["ocr_boxes"]]
            info = [{"word": word, "bounding_box": box} for word, box in zip(tokens, boxes, strict=True)]
            ocr[picture] = {"image_id": picture, "ocr_tokens": tokens, "ocr_info": info}
            (root / "train_images" / f"{picture}.png").write_bytes(example.inputs["image"])
        (root / f"TextVQA_0.5.1_{split}.json").write_text(json.dumps({"data": questions}))
        (root / f"TextVQA_Rosetta_OCR_v0.2_{split}.json").write_text(json.dumps({"data": list(ocr.values())}))
    return root


@pytest.fixture(scope="session")
def brief():
    return ["train.steps=4", "train.batch_size=8", "validations=1", "trainer.accelerator=cpu"]


@pytest.fixture(scope="session")
def vqa_run(vqa_folder, tmp_path_factory, brief):
    out = tmp_path_factory.mktemp("runs") / "textvqa"
    mmreason.fit("textvqa", vqa_folder, "demo", [*brief, "train.steps=60"], out)
    return out

import json

import pytest

import mmreason
from mmreason.engine.task import make_task


def official_answer(answer):
    blank = {"number": "", "date": {"day": "", "month": "", "year": ""}, "spans": []}
    if answer["type"] == "date":
        return blank | {"date": dict(zip(blank["date"], answer["strings"][0].split(), strict=True))}
    return blank | ({"number": answer["strings"][0]} if answer["type"] == "number" else {"spans": answer["strings"]})


@pytest.fixture(scope="session")
def drop_folder(tmp_path_factory):
    """Generated passages in the official layout."""
    root = tmp_path_factory.mktemp("drop")
    for split, count in [("train", 400), ("dev", 30)]:
        passages = {}
        for example in make_task("drop").generate(count, split):
            pair = {"question": example.inputs["question"], "query_id": f"{split}-{example.id}"}
            pair["answer"] = official_answer(example.gold["answers"][0])
            passages.setdefault(example.inputs["passage"], []).append(pair)
        records = {f"{split}_{i}": {"passage": text, "qa_pairs": qa} for i, (text, qa) in enumerate(passages.items())}
        (root / f"drop_dataset_{split}.json").write_text(json.dumps(records))
    return root


@pytest.fixture(scope="session")
def drop_run(drop_folder, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "drop"
    mmreason.fit("drop", drop_folder, "demo", ["train.steps=12", "trainer.accelerator=cpu"], out)
    return out

"""Data that only serves for timing, made from the real files."""

import json
from itertools import count
from pathlib import Path

from mmreason.data.examples import in_holdout


def drop_without_holdout(data: Path, scratch: Path, copies: int = 1) -> Path:
    """The training file, with each passage marked so that no copy is another's cache hit, and none is held out."""
    passages = {}
    records = json.loads(next(data.rglob("drop_dataset_train.json")).read_text())
    for copy in range(copies):
        for name, record in records.items():
            marked = (f"{record['passage']} {'abcdefghij'[copy]}{'x' * extra}" for extra in count())
            text = next(text for text in marked if not in_holdout(" ".join(text.lower().split())))
            pairs = [pair | {"query_id": f"{pair['query_id']}-{copy}"} for pair in record["qa_pairs"]]
            passages[f"{name}-{copy}"] = {"passage": text, "qa_pairs": pairs}
    file = scratch / f"drop-{copies}.json"
    file.write_text(json.dumps(passages))
    return file


def textvqa_with_features(data: Path, scratch: Path) -> Path:
    """Real questions and OCR over 16 pictures of noise, each with 100 random region features of MMF's width."""
    import numpy as np
    from PIL import Image

    folder, random = scratch / "with-features", np.random.default_rng(0)
    folder.mkdir()
    names = [name for name in map(str, range(40)) if not in_holdout(name)][:16]
    for name in names:
        Image.fromarray(random.integers(256, size=(448, 448, 3), dtype=np.uint8)).save(folder / f"{name}.jpg")
        np.save(folder / f"{name}.npy", random.random((100, 2048), np.float32))
    questions, ocr = (
        json.loads(next(data.rglob(pattern)).read_text())["data"]
        for pattern in ("TextVQA_0.5.1_train.json", "TextVQA_Rosetta_OCR_*_train.json")
    )
    rows = [
        row | {"image_id": names[i % len(names)], "ocr_tokens": ocr[i % len(ocr)]["ocr_tokens"]}
        for i, row in enumerate(questions[:8192])
    ]
    (folder / "TextVQA_0.5.1_train.json").write_text(json.dumps({"data": rows}))
    return folder

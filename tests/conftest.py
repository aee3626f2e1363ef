import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

import mmreason
from mmreason.cli import main
from mmreason.engine.task import make_task

BOX_SIDES = ("top_left_x", "top_left_y", "width", "height")

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"  # before torch loads: workers that each take all cores crawl

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MMREASON_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session", params=["bert", "roberta", "distilbert", "mpnet"])
def encoder_folder(request, tmp_path_factory):
    """A tiny Hugging Face encoder with random weights and 64 positions. RoBERTa's has a byte-level tokenizer."""
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    from mmreason.data.pieces import PieceTokenizer

    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 64}
    tokenizer = PieceTokenizer.learn(None, ["the sign says how many yards"] * 2).tokenizer
    if request.param == "roberta":
        entries = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġt", "he", "Ġthe"]
        merges = [("Ġ", "t"), ("h", "e"), ("Ġt", "he")]
        tokenizer = Tokenizer(models.BPE({entry: i for i, entry in enumerate(entries)}, merges))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
        sizes |= {"max_position_embeddings": 402, "type_vocab_size": 1}
    folder = tmp_path_factory.mktemp(request.param)
    config = transformers.AutoConfig.for_model(request.param, vocab_size=tokenizer.get_vocab_size(), **sizes)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("MMREASON_DATA"):
        pytest.skip("set MMREASON_DATA to a folder with a folder of data for each task")
    return Path(os.environ["MMREASON_DATA"])


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def geometry_folder(tmp_path_factory):
    """Generated problems in PGPS9K's layout. Every third has no diagram."""
    root = tmp_path_factory.mktemp("data") / "PGPS9K_all"
    (root / "PGPS9K").mkdir(parents=True)
    (root / "Diagram").mkdir()
    for split, count in [("train", 80), ("test", 12)]:
        records = {}
        for i, example in enumerate(make_task("geometry").generate(count, split)):
            structural = [c for c in example.inputs["clauses"] if c.startswith(("line", r"\odot"))]
            records[f"{split}_{i}"] = {
                "diagram": f"{split}_{i}.png",
                "text": example.inputs["text"],
                "parsing_stru_seqs": structural,
                "parsing_sem_seqs": [c for c in example.inputs["clauses"] if c not in structural],
                "expression": example.gold["program"],
                "answer": f"{example.gold['answer']:.3f}",
                "type": example.gold["type"],
                "choices": example.gold["choices"],
            }
            if i % 3:
                (root / "Diagram" / f"{split}_{i}.png").write_bytes(example.inputs["diagram"])
        (root / "PGPS9K" / f"{split}.json").write_text(json.dumps(records))
    return root


@pytest.fixture(scope="session")
def quick():
    """Overrides for a run of a second or two."""
    model = ["model.encoder.layers=1", "model.decoder.layers=1", "search.beam=2", "search.max_length=14"]
    return ["train.steps=12", "train.batch_size=8", "validations=2", "trainer.accelerator=cpu", *model]


@pytest.fixture(scope="session")
def geometry_run(tmp_path_factory, geometry_folder, quick):
    out = tmp_path_factory.mktemp("runs") / "geometry"
    mmreason.fit("geometry", geometry_folder, overrides=quick, out=out)
    return out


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
            boxes = [dict(zip(BOX_SIDES, box, strict=True)) for box in example.inputs["ocr_boxes"]]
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

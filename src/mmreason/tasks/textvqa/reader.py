"""Reads TextVQA's official files, its Hugging Face columns and VQA 2.0, and writes and reads EvalAI's file."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmreason.data.examples import Example, part_of_train, without_repeated_ids
from mmreason.data.files import cache_entry, replacing, write_json
from mmreason.data.records import read_records, record_id, text_field, whole_characters
from mmreason.data.sources import file_named
from mmreason.errors import InputError, unknown
from mmreason.progress import log
from mmreason.tasks.textvqa import layout
from mmreason.tasks.textvqa.config import TextVqaData
from mmreason.tasks.textvqa.ocr import ocr_inputs, read_ocr_file

MAX_QUESTION_CHARACTERS = 1000


def read_split(path: Path, split: str | None, data: TextVqaData) -> list[Example]:
    name = split or "val"
    if name not in layout.SPLIT_NAMES:
        raise unknown("split", name, layout.SPLIT_NAMES)
    files = layout.question_files(path, name) if path.is_dir() else [path]
    examples = without_repeated_ids(read_questions(files, path, data))
    if name not in ("train", "holdout"):
        sources = Counter(example.inputs.get("ocr_file") for example in examples if "ocr_tokens" in example.inputs)
        if len(sources) > 1:
            log.warning("The split '%s' mixes OCR: %s.", name, ", ".join(f"{n:,} from {f}" for f, n in sources.items()))
        return examples
    pictures = [example.inputs.get("image_id", "") for example in examples]
    rosettas = {file for file in {e.inputs.get("ocr_file", "") for e in examples} if layout.is_rosetta(Path(file))}
    read_well = sorted({e.inputs["image_id"] for e in examples if e.inputs.get("ocr_file") in rosettas})
    return part_of_train(examples, name, pictures, read_well[: int(data.rosetta_holdout * len(read_well))])


def read_questions(files: list[Path], root: Path, data: TextVqaData) -> list[Example]:
    """`root` is where their OCR and pictures are looked for: a folder, or the one file itself."""
    records = [(file, record) for file in files for record in _records(file, root)]
    ocr = {file: read_ocr_file(file) for file in layout.ocr_files(files[0], root, data.ocr)}
    pictures = layout.pictures_near(files[0], root)
    regions = layout.region_files(Path(data.regions).expanduser()) if data.regions else {}
    examples = []
    for number, (file, record) in enumerate(records):
        name = record_id(record, "question_id", number)
        try:
            inputs: dict[str, Any] = {"question": text_field(record, "question", MAX_QUESTION_CHARACTERS)}
            picture = inputs["image_id"] = record_id(record, "image_id", record.get("image", f"question {name}"))
            named = file_named(file.parent, str(record["image"])) if record.get("image") else None
            found = {
                "image": named or pictures.get(picture),
                "regions": regions.get(picture),
            }
            inputs |= {key: value for key, value in found.items() if value} | _ocr_of(record, picture, ocr, data)
            examples.append(Example(name, inputs, _gold(record), str(file)))
        except InputError as error:
            examples.append(Example(name, {}, source=str(file), fault=str(error)))
    return examples


def write_evalai(path: Path, answers: Mapping[str, str]) -> None:
    ids = [int(name) if re.fullmatch("0|[1-9][0-9]{0,17}", name) else name for name in answers]
    write_json(path, [{"question_id": name, "answer": text} for name, text in zip(ids, answers.values(), strict=True)])


def read_evalai(path: Path) -> dict[str, str]:
    entries, answers = read_records(path), {}
    entries = [entries] if isinstance(entries, Mapping) and "question_id" in entries else entries
    if not isinstance(entries, list):
        raise InputError(f"{path} must hold a list of objects, each with a `question_id` and an `answer`")
    for number, entry in enumerate(entries):
        if not isinstance(entry, Mapping) or "question_id" not in entry or type(entry.get("answer")) not in (str, int):
            raise InputError(f"{path}: entry {number} needs a `question_id`, and an `answer` that is text")
        if (name := record_id(entry, "question_id", "")) in answers:
            raise InputError(f"{path} has the question_id {name} twice")
        answers[name] = str(entry["answer"])
    return answers


def _records(file: Path, root: Path) -> list[Any]:
    content = read_records(file, _with_picture_on_disk, bad_lines=True)
    records = content.get("data", content.get("questions", [content])) if isinstance(content, Mapping) else content
    if not isinstance(records, list) or not any(isinstance(r, Mapping) and "question" in r for r in records):
        raise InputError(f"{file} must hold a list `data`, with a `question` in each entry")
    if isinstance(content, Mapping) and "questions" in content and (annotations := layout.annotation_file(file, root)):
        try:
            by_id = {entry["question_id"]: entry for entry in read_records(annotations)["annotations"]}
            return [record | by_id.get(record["question_id"], {}) for record in records]
        except (KeyError, TypeError):
            raise InputError(f"{annotations} and {file} must both list entries with a `question_id`") from None
    return records


def _with_picture_on_disk(row: dict[str, Any]) -> dict[str, Any]:
    """The Hugging Face tables hold 20 GB of pictures, which must not stay in memory."""
    if not isinstance(image := row.get("image"), Mapping) or not image.get("bytes"):
        return row | {"image": image.get("path")} if isinstance(image, Mapping) else row
    with cache_entry("pictures") as folder:
        path = folder.absolute() / hashlib.sha256(image["bytes"]).hexdigest()[:24]
        if not path.exists():
            with replacing(path) as draft:
                draft.write_bytes(image["bytes"])
    return row | {"image": path}


def _ocr_of(record: Mapping[str, Any], picture: str, ocr: dict[Path, Any], data: TextVqaData) -> dict[str, Any]:
    if (record.get("ocr_tokens") is not None or record.get("ocr_info")) and not data.ocr:
        return ocr_inputs(record)
    file = next((file for file in ocr if picture in ocr[file]), None)
    if file is None:
        return {}
    try:
        stands_in = not layout.is_rosetta(file) and any(map(layout.is_rosetta, ocr))
        return ocr_inputs(ocr[file][picture]) | {"ocr_file": file.name, "ocr_stands_in": stands_in}
    except InputError as error:
        raise InputError(f"{file}: {picture}: {error}") from None


def _gold(record: Mapping[str, Any]) -> dict[str, Any] | None:
    given = record.get("answers", record.get("answer"))
    given = given if isinstance(given, list) else [] if given is None else [given]
    answers = [answer.get("answer") if isinstance(answer, Mapping) else answer for answer in given]
    if not all(type(answer) in (str, int, float) for answer in answers):
        raise InputError("its answers must be a list of strings")
    texts = [whole_characters(str(answer)) for answer in answers]
    kind = {"kind": str(record["answer_type"])} if record.get("answer_type") else {}
    return {"answers": texts} | kind if any(map(str.strip, texts)) else None

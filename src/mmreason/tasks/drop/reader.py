"""Reads DROP's official JSON, and the columns of its Hugging Face copy."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from mmreason.data.examples import Example, Inputs, part_of_train
from mmreason.data.records import (
    JSON_SUFFIXES,
    RECORD_SUFFIXES,
    BadLine,
    read_records,
    record_id,
    text_field,
    whole_characters,
)
from mmreason.data.sources import files_in
from mmreason.engine.task import MissingSplit
from mmreason.errors import InputError, unknown

MAX_PASSAGE_CHARACTERS = 100_000
MAX_QUESTION_CHARACTERS = 1000
_SPLIT_NAMES = {"train": {"train"}, "holdout": {"train"}, "dev": {"dev", "validation"}, "test": {"test"}}


def read_split(path: Path, split: str | None) -> list[Example]:
    name = split or "dev"
    if name not in _SPLIT_NAMES:
        raise unknown("split", name, _SPLIT_NAMES)
    training = name in ("train", "holdout")
    files = _files_of(path, name) if path.is_dir() else [path]
    examples = [example for file in files for example in read_file(file, training)]
    _refuse_clashes(examples)
    if not training:
        return examples
    return part_of_train(examples, name, [plain(example.inputs.get("passage", "")) for example in examples])


def read_file(path: Path, training: bool = False) -> list[Example]:
    content = read_records(path, bad_lines=True)
    if isinstance(content, Mapping) and isinstance(content.get("passage"), str):
        content = [content]
    if not isinstance(content, Mapping | list) or not content:
        raise InputError(f"{path} must hold DROP passages, each with its `passage` and `qa_pairs`")
    records = content.items() if isinstance(content, Mapping) else enumerate(content)
    return [example for name, record in records for example in _questions(str(name), record, str(path), training)]


def inputs_of(passage: Any, question: Any) -> Inputs:
    return {
        "passage": text_field(passage, "passage", MAX_PASSAGE_CHARACTERS),
        "question": text_field(question, "question", MAX_QUESTION_CHARACTERS),
    }


@lru_cache(64)
def plain(text: str) -> str:
    return " ".join(text.lower().split())


def official_answer(answer: Any) -> dict[str, Any] | None:
    """Its `strings` and `type`, as the official metric takes them, or None for a blank one."""
    if not isinstance(answer, Mapping):
        raise InputError("an answer must be an object with a number, spans or a date")
    number, spans, date = answer.get("number"), answer.get("spans") or [], answer.get("date") or {}
    spans = [spans] if isinstance(spans, str) else spans
    if not isinstance(spans, list) or not isinstance(date, Mapping):
        raise InputError("an answer's spans must be a list, and its date an object")
    if number not in (None, ""):
        return _answer([number], "number")
    if spans:
        return _answer(spans, "span")
    return _answer([" ".join(str(date.get(part) or "") for part in ("day", "month", "year"))], "date")


def _answer(parts: list[Any], kind: str) -> dict[str, Any] | None:
    if not all(type(part) in (str, int, float) for part in parts):
        raise InputError(f"its {kind} answer must be text")
    strings = [whole_characters(str(part)) for part in parts]
    return {"strings": strings, "type": "spans" if len(strings) > 1 else kind} if strings[0].strip() else None


def _files_of(folder: Path, split: str) -> list[Path]:
    def is_named(file: Path) -> bool:
        if file.suffix.lower() in (".parquet", ".arrow"):
            words = re.split("[^a-z]+", f"{file.parent.name if file.parent != folder else ''} {file.stem}".lower())
            return not _SPLIT_NAMES[split].isdisjoint(words)
        names = "|".join(_SPLIT_NAMES[split])
        return bool(re.fullmatch(rf"(?:.*[-_. ])?(?:{names})(?:_questions)?", file.stem.lower()))

    files = list(filter(is_named, files_in(folder, *RECORD_SUFFIXES)))
    if not files:
        raise MissingSplit(f"{folder} has no drop_dataset_{'train' if split == 'holdout' else split}.json")
    whole = [file for file in files if file.suffix.lower() in JSON_SUFFIXES]
    if len(whole) > 1:
        raise InputError(f"both {whole[0]} and {whole[1]} could be the split '{split}'; pass one file or its folder")
    return whole or files


def _questions(name: str, record: Any, source: str, training: bool) -> Iterator[Example]:
    is_row = isinstance(record, Mapping) and "question" in record
    pairs = [record] if is_row else record.get("qa_pairs") if isinstance(record, Mapping) else None
    pairs = [pairs] if isinstance(pairs, Mapping) else pairs
    if not isinstance(pairs, list):
        fault = str(record) if isinstance(record, BadLine) else "it has neither a list of `qa_pairs` nor a `question`"
        yield Example(record_id(record, "query_id", name), {}, source=source, fault=fault)
        return
    for number, pair in enumerate(pairs):
        query_id = record_id(pair, "query_id", name if is_row else f"{name}-{number}")
        try:
            yield Example(query_id, inputs_of(record, pair), _gold(pair, training), source)
        except InputError as error:
            yield Example(query_id, {}, source=source, fault=str(error))


def _gold(pair: Mapping[str, Any], training: bool) -> dict[str, Any] | None:
    if isinstance(flat := pair.get("answers_spans"), Mapping):
        # Outside train, these columns run all annotators' spans together, so no score can be had from them.
        spans, types = flat.get("spans"), flat.get("types")
        usable = training and isinstance(spans, list) and spans and isinstance(types, list) and types
        answers = [_answer(flat["spans"], str(flat["types"][0]))] if usable else []
    else:
        validated = pair.get("validated_answers") or []
        if not isinstance(validated, list):
            raise InputError("its validated_answers must be a list")
        answers = [official_answer(answer) for answer in [pair.get("answer"), *validated] if answer is not None]
    return {"answers": list(filter(None, answers))} if any(answers) else None


def _refuse_clashes(examples: list[Example]) -> None:
    """The official dev file repeats an id with its question, which is harmless."""
    questions: dict[str, Any] = {}
    for example in examples:
        if questions.setdefault(example.id, example.inputs.get("question")) != example.inputs.get("question"):
            raise InputError(example.describe("two different questions have this query_id"))

"""Reads PGPS9K's files."""

import math
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from mmreason.data.examples import Example, Inputs, in_holdout, without_repeated_ids
from mmreason.data.records import JSON_SUFFIXES, fields_of, read_records, record_id, whole_characters
from mmreason.data.sources import file_named, files_in
from mmreason.engine.task import MissingSplit
from mmreason.errors import InputError, unknown
from mmreason.tasks.geometry.config import BENCHMARKS
from mmreason.tasks.geometry.notation import read_statement
from mmreason.tasks.geometry.statement import Statement

SPLITS = ("train", "holdout", "test")
_CLAUSE_FIELDS = ("parsing_stru_seqs", "parsing_sem_seqs", "clauses")
_FIELDS = {"text", "diagram", "expression", "answer", "choices", "type", "book", "page", "id", *_CLAUSE_FIELDS}

_read_statement = lru_cache(maxsize=16384)(read_statement)


def statement_of(inputs: Inputs) -> Statement:
    return _read_statement(inputs["text"], tuple(inputs["clauses"]))


def read_split(path: Path, split: str | None, benchmark: str) -> list[Example]:
    if split not in (None, *SPLITS):
        raise unknown("split", str(split), SPLITS)
    is_test = split in (None, "test")
    file = path if path.is_file() else _find(path, "test" if is_test else "train", benchmark)
    examples = without_repeated_ids(read_problems(file))
    return [example for example in examples if is_test or in_holdout(example.id) == (split == "holdout")]


def read_problems(path: Path) -> list[Example]:
    """An object from ids to records, as in the data set; or a list or the lines of records; or one."""
    content = read_records(path, bad_lines=True)
    if isinstance(content, dict) and isinstance(content.get("text"), str):
        records = [(record_id(content, "id", path.stem), content)]
    elif isinstance(content, list):
        records = [(record_id(record, "id", i), record) for i, record in enumerate(content)]
    else:
        records = list(content.items()) if isinstance(content, dict) else []
    if not records:
        raise InputError(f"{path} has no problems; it should hold a JSON object from ids to problems")
    places = [path.parent / "Diagram", path.resolve().parent.parent / "Diagram", path.parent]
    folders = [place for place in places if place.is_dir()]
    return [_example(name, record, path, folders) for name, record in records]


def problem_inputs(text: Any, clauses: Any, diagram: Any) -> Inputs:
    if not isinstance(text, str):
        raise InputError("the problem has no 'text'" if text is None else "'text' must be a string")
    clauses = _strings(clauses, "clauses")
    return {
        "text": whole_characters(text),
        "clauses": [part for clause in clauses for part in clause.replace(";", "\n").splitlines()],
        "diagram": diagram,
    }


def _find(folder: Path, name: str, benchmark: str) -> Path:
    found = [file for file in files_in(folder, *JSON_SUFFIXES) if file.stem.lower() == name]
    others = {other.lower() for other in BENCHMARKS} - {benchmark.lower()}
    # A folder that holds the file itself is the user's choice of benchmark.
    found = [file for file in found if file.parent == folder] or [
        f for f in found if f.parent.name.lower() not in others
    ]
    found = [file for file in found if file.suffix.lower() == ".json"] or found
    if len(found) > 1:
        raise InputError(
            f"{folder} has several files named {found[0].name}, such as {found[0]} and {found[1]}; name one's folder"
        )
    if not found:
        raise MissingSplit(f"{folder} has no {benchmark}/{name}.json or {name}.json")
    return found[0]


def _example(name: str, record: Any, path: Path, folders: list[Path]) -> Example:
    try:
        record = fields_of(record)
        if not record.keys() & _CLAUSE_FIELDS and (strays := record.keys() - _FIELDS):  # misspelt clauses would be lost
            raise unknown("field", min(strays), _FIELDS)
        clauses = [clause for field in _CLAUSE_FIELDS for clause in _strings(record.get(field), field)]
        # Only the file's name counts, so that a record cannot reach outside the data's folders.
        file = PureWindowsPath(str(record.get("diagram") or "")).name
        diagram = next(filter(None, (file_named(folder, file) for folder in folders if file)), None)
        return Example(name, problem_inputs(record.get("text"), clauses, diagram), _gold(record), str(path))
    except InputError as error:
        return Example(name, {}, source=str(path), fault=str(error))


def _strings(value: Any, field: str) -> list[str]:
    values = [value] if isinstance(value, str) else [] if value is None else value
    if not isinstance(values, list | tuple) or not all(isinstance(item, str) for item in values):
        raise InputError(f"'{field}' must be a list of strings")
    return list(map(whole_characters, values))


def _gold(record: Mapping[str, Any]) -> dict[str, Any] | None:
    """None without a usable answer, so that such a record can still be predicted."""
    options = record.get("choices")
    choices = [number for number in map(_number, options if isinstance(options, list) else []) if number is not None]
    kind = str(record.get("type") or "").strip() or "Untyped"
    if (answer := _number(record.get("answer"))) is None:
        return None
    return {"program": str(record.get("expression") or ""), "answer": answer, "choices": choices, "type": kind}


def _number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        return None

"""Tables of records, as data sets are published and exported: JSON, JSON Lines, Parquet and Arrow."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mmreason.data.files import parse_json, read_text
from mmreason.errors import InputError

JSON_SUFFIXES = (".json", ".jsonl")
RECORD_SUFFIXES = (*JSON_SUFFIXES, ".parquet", ".arrow")
_OBJECT_ON_EACH_LINE = re.compile(r"\s*+\{[^\n]*\}[ \t]*+\n\s*+\{")


class BadLine(InputError):
    """Takes the place of a line of JSON Lines that can't be parsed, so that the other lines are still read."""

    def __init__(self, number: int, cause: str) -> None:
        super().__init__(cause)
        self.name = f"line {number}"


def read_records(path: Path, slim: Callable[[dict[str, Any]], dict[str, Any]] = dict, bad_lines: bool = False) -> Any:
    """A JSON file's value, or the list of a table's rows. `slim` can take the bulk out of each row as it is read."""
    if path.suffix.lower() in (".parquet", ".arrow"):
        return _read_table(path, slim)
    text = read_text(path)
    # `datasets` writes JSON Lines under the name .json.
    is_named_so = path.suffix.lower() == ".jsonl" and not text[:100].lstrip().startswith("[")
    if not (is_named_so or _OBJECT_ON_EACH_LINE.match(text)):
        return parse_json(text, str(path))
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records += [parse_json(line, "it")] if line.strip() else []
        except InputError as error:
            if not bad_lines:
                raise InputError(f"{path}: line {number}: {error}") from None
            records.append(BadLine(number, str(error)))
    return records


def record_id(record: Any, field: str, otherwise: object) -> str:
    """Raises nothing, so that a bad record can be named. A table's whole numbers may have become floats."""
    given = record.get(field) if isinstance(record, Mapping) else record.name if isinstance(record, BadLine) else None
    if isinstance(given, float) and given.is_integer():
        return str(int(given))
    return str(otherwise if given is None or given == "" else given)


def fields_of(record: Any) -> Mapping[str, Any]:
    if isinstance(record, BadLine):
        raise record
    if not isinstance(record, Mapping):
        raise InputError(f"a record must be an object with fields, not {type(record).__name__}")
    return record


def text_field(record: Any, name: str, limit: int) -> str:
    """A field that must hold text, of at most `limit` characters."""
    if not isinstance(text := fields_of(record).get(name), str) or not text.strip():
        raise InputError(f"its {name} is {'not text' if text and not isinstance(text, str) else 'missing or empty'}")
    if len(text) > limit:
        raise InputError(f"its {name} has {len(text):,} characters, and the limit is {limit:,}")
    return whole_characters(text)


def whole_characters(text: str) -> str:
    """JSON and command lines can hold half of a surrogate pair, which no tokenizer takes."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _read_table(path: Path, slim: Callable[[dict[str, Any]], dict[str, Any]]) -> list[dict[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    try:
        is_parquet = path.suffix.lower() == ".parquet"
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(256) if is_parquet else pyarrow.ipc.open_stream(path)
        return [slim(row) for batch in batches for row in batch.to_pylist()]
    except (OSError, pyarrow.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from None

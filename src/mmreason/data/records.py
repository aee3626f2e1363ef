"""Tables of records, as data sets are published and exported: JSON, JSON Lines, Parquet and Arrow."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mmreason.data.files import parse_json, read_text
from mmreason.errors import InputError

RECORD_SUFFIXES = (".json", ".jsonl", ".parquet", ".arrow")


def read_records(path: Path, slim: Callable[[dict[str, Any]], dict[str, Any]] = dict) -> Any:
    """A JSON file's value, or the list of a table's rows. `slim` can take the bulk out of each row as it is read."""
    if path.suffix.lower() in (".parquet", ".arrow"):
        return _read_table(path, slim)
    text = read_text(path)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    # `datasets` writes JSON Lines under the name .json.
    if path.suffix.lower() == ".jsonl" or (len(lines) > 1 and all(line.startswith('{"') for _, line in lines)):
        return [parse_json(line, f"{path}, line {number},") for number, line in lines]
    return parse_json(text, str(path))


def text_field(record: Any, name: str, limit: int) -> str:
    """A field that must hold text, of at most `limit` characters."""
    if not isinstance(record, Mapping):
        raise InputError(f"a record must be an object with fields, not {type(record).__name__}")
    if not isinstance(text := record.get(name), str) or not text.strip():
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

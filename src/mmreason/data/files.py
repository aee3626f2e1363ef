"""Reading users' files with errors that name them, and writing ours whole or not at all."""

import glob
import json
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mmreason.errors import InputError

_DRAFT = ".partial-"


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def parse_json(text: str, source: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):  # the last would silently replace the first
            raise InputError(f"{source} has '{Counter(key for key, _ in pairs).most_common(1)[0][0]}' twice")
        return mapping

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        cause = "it is empty" if not text.strip() else error
        raise InputError(f"{source} is not valid JSON: {cause}") from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write a file or folder at, which becomes `path` only if the block succeeds."""
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
        yield path
        return
    target, scratch = path.resolve(), None
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f"{_DRAFT}{target.name[:40]}", dir=target.parent))
        yield scratch / path.name
        os.replace(scratch / path.name, target)
    except OSError as error:
        if scratch and error.filename and not str(error.filename).startswith(str(scratch)):
            raise  # the block failed on some other file
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)


def remove_drafts(folder: Path, name: str = "") -> None:
    """Those that a killed process left. The caller must hold the lock."""
    for draft in folder.glob(f"{_DRAFT}{glob.escape(name[:40])}*"):
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def cache_entry(*names: str) -> Iterator[Path]:
    """A path in the cache, locked so that of two runs one fills it and the other waits."""
    from filelock import FileLock

    root = os.environ.get("MMREASON_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "mmreason")
    path = Path(root, *names).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        remove_drafts(path.parent, path.name)
        yield path

"""Finds the splits of a folder of InkML, and reads its files as examples."""

import re
from collections import Counter
from dataclasses import replace
from os.path import commonpath
from pathlib import Path
from typing import Any

from mmreason.data.examples import Example, in_holdout
from mmreason.data.files import read_text
from mmreason.data.records import BadLine, read_records, record_id
from mmreason.data.sources import file_named, files_in
from mmreason.engine.task import MissingSplit
from mmreason.errors import InputError, unknown
from mmreason.progress import progress_bar
from mmreason.tasks.handwriting.alignment import stroke_owners
from mmreason.tasks.handwriting.ink import ink_from
from mmreason.tasks.handwriting.inkml import read_inkml
from mmreason.tasks.handwriting.latex import normalize

TEST_SPLITS = ("2014", "2016", "2019", "test")

_YEARS = {"2013": "holdout", "2014": "2014", "2016": "2016", "2019": "2019"}
_TEST_SET = re.compile(rf"testinkmlgt|(?=.*(?<![a-z])test).*({'|'.join(_YEARS)}).*")
_PLAIN_NAMES = {
    "train": re.compile(r"train.*"),
    "holdout": re.compile(r"val|valid|validation|2013"),
    "test": re.compile(r"(?:.*[^a-z])?test.*"),
    **{year: re.compile(year) for year in TEST_SPLITS[:3]},
}


def read_split(path: Path, split: str | None) -> list[Example]:
    """A folder's name tells its split. Without a training folder, files outside any split are for training."""
    split = "holdout" if split == "2013" else split
    if split not in (None, "train", "holdout", *TEST_SPLITS):
        raise unknown("split", str(split), ["train", "holdout", "2013", *TEST_SPLITS])
    groups: dict[str | None, list[Path]] = _group(path) if path.is_dir() else {None: [path]}
    if not groups:
        raise InputError(f"{path} has no .inkml files")
    if split is None:
        split = next((name for name in TEST_SPLITS if name in groups), None)
        if split is None and len(groups) > 1:
            raise InputError(f"{path} has no test split; name the split, or the folder that should be scored")
        files = groups[split] if split else next(iter(groups.values()))
    elif split in ("train", "holdout") and "holdout" not in groups:
        pool = groups.get("train", groups.get(None, []))
        files = [f for f in pool if in_holdout(f.stem) == (split == "holdout")]
    else:
        files = groups.get(split, groups.get(None, []) if split == "train" else [])
    if not files:
        raise MissingSplit(f"{path} has no split '{split}'")
    captions = _captions(path, split) if split in TEST_SPLITS else {}
    return _with_unique_ids([read_ink_file(file, captions.get(file.stem)) for file in progress_bar("reading", files)])


def read_ink_file(path: Path, caption: list[str] | None = None) -> Example:
    gold: dict[str, Any] | None = None if caption is None else {"tokens": caption}
    try:
        document = read_inkml(path)
        if gold is None and (tokens := normalize(document.truth or "")):
            gold = {"tokens": tokens, "owners": stroke_owners(tokens, document.symbols, len(document.strokes))}
        return Example(path.stem, {"strokes": document.strokes}, gold, str(path))
    except InputError as error:
        return Example(path.stem, {}, gold, str(path), str(error))


def read_json_inks(path: Path) -> list[Example]:
    """One ink, as a list of strokes or an object with `strokes`; or a list or the lines of such objects."""
    content = read_records(path, bad_lines=True)
    are_several = isinstance(content, list) and any(isinstance(item, dict) and "strokes" in item for item in content)
    records = list(enumerate(content)) if are_several else [(path.stem, content)]
    return [_json_ink(record_id(record, "id", name), record, path) for name, record in records]


def _json_ink(name: str, record: Any, path: Path) -> Example:
    try:
        if isinstance(record, BadLine):
            raise record
        strokes = ink_from(record.get("strokes") if isinstance(record, dict) else record)
        return Example(name, {"strokes": strokes}, None, str(path))
    except InputError as error:
        return Example(name, {}, None, str(path), str(error))


def read_captions(path: Path) -> dict[str, list[str]]:
    r"""Lines of an id, a tab and tokens. `\limits` is removed, since editions of the captions disagree on it."""
    captions = {}
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line.strip():
            name, _, tokens = line.strip().partition("\t" if "\t" in line else " ")
            if (name := re.sub(r"(?i)\.inkml$", "", name.strip())) in captions:
                raise InputError(f"{path}, line {number}: the id '{name}' is there twice")
            captions[name] = [token for token in tokens.split() if token != r"\limits"]
    return captions


def _group(root: Path) -> dict[str | None, list[Path]]:
    """Each split is the outermost folders named for it, so that another data set kept inside stays out."""
    files = files_in(root, ".inkml")
    places = {folder: _place(root, folder) for folder in {file.parent for file in files}}
    outermost = dict(sorted(places.values(), key=lambda place: -place[1]))
    groups: dict[str | None, list[Path]] = {}
    for file in files:
        split, depth = places[file.parent]
        if depth == outermost[split] and not (split == "test" and outermost.keys() & TEST_SPLITS[:3]):
            groups.setdefault(split, []).append(file)
    return groups


def _place(root: Path, folder: Path) -> tuple[str | None, int]:
    """A folder's split, and the depth of the name that tells it. A CROHME test set is one wherever it lies."""
    names = [name.lower() for name in (root.resolve().name, *folder.relative_to(root).parts)]
    for depth, name in reversed(list(enumerate(names))):
        if match := _TEST_SET.fullmatch(name):
            return _YEARS[match[1] or "2013"], depth
    for depth, name in enumerate(names[1:], start=1):
        for split, pattern in _PLAIN_NAMES.items():
            if pattern.fullmatch(name):
                return split, depth
    return None, 0


def _captions(path: Path, split: str | None) -> dict[str, list[str]]:
    name = f"test{split}_caption.txt"
    found = (file_named(folder, name) for folder in [path, path.resolve().parent, *sorted(path.glob("*/"))])
    return read_captions(file) if (file := next(filter(None, found), None)) else {}


def _with_unique_ids(examples: list[Example]) -> list[Example]:
    """Packages hold a test set twice, with and without truth. Other namesakes are told apart by their folder."""
    labelled = {example.id for example in examples if example.gold}
    examples = [example for example in examples if example.gold or example.id not in labelled]
    counts = Counter(example.id for example in examples)
    root = commonpath([Path(example.source).parent for example in examples])
    return [
        replace(e, id=Path(e.source).relative_to(root).with_suffix("").as_posix()) if counts[e.id] > 1 else e
        for e in examples
    ]

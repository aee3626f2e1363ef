"""Finds the files that belong to a split: questions, VQA 2.0's annotations, OCR, pictures and region features."""

import re
from collections.abc import Iterable
from pathlib import Path

from mmreason.data.records import JSON_SUFFIXES, RECORD_SUFFIXES
from mmreason.data.sources import files_in
from mmreason.engine.task import MissingSplit
from mmreason.errors import InputError

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif")
SPLIT_NAMES = {"train": {"train"}, "holdout": {"train"}, "val": {"val", "validation"}, "test": {"test"}}
_NOT_QUESTIONS = {"ocr", "annotations", "predictions", "results", "pairs"}


def question_files(folder: Path, split: str) -> list[Path]:
    """One JSON file, or the shards of a table."""
    files = [
        file
        for file in files_in(folder, *RECORD_SUFFIXES)
        if SPLIT_NAMES[split] & _words(file.relative_to(folder)) and holds_questions(file.relative_to(folder))
    ]
    whole = [file for file in files if file.suffix.lower() in JSON_SUFFIXES]
    whole = [file for file in whole if _words(Path(file.name)) & {"textvqa", "questions"}] or whole
    if not files:
        raise MissingSplit(f"{folder} has no TextVQA_0.5.1_{'train' if split == 'holdout' else split}.json")
    if len(whole) > 1:
        raise InputError(f"both {whole[0]} and {whole[1]} could be the split '{split}'; pass one file or its folder")
    return whole or files


def holds_questions(name: Path) -> bool:
    return _NOT_QUESTIONS.isdisjoint(_words(name))


def annotation_file(questions: Path, root: Path) -> Path | None:
    """VQA 2.0 keeps the answers to `v2_OpenEnded_mscoco_val2014_questions.json` apart."""
    name = questions.name.lower().replace("openended_", "").replace("questions", "annotations")
    return next((f for f in _near(questions, root, ".json") if f.name.lower() == name and f != questions), None)


def ocr_files(questions: Path, root: Path, wanted: str | None) -> list[Path]:
    """Rosetta's first, the newest version foremost."""
    if wanted and Path(wanted).expanduser().is_file():
        return [Path(wanted).expanduser()]
    files = [file for file in _near(questions, root, *JSON_SUFFIXES) if "ocr" in _words(Path(file.name))]
    files = [file for file in files if file != questions and (wanted or "").lower() in file.name.lower()]
    if wanted and not files:
        raise InputError(f"data.ocr is '{wanted}', but that is no file, and no OCR file in {root} has it in its name")
    own = _words(Path(questions.name))
    other_splits = [names for names in SPLIT_NAMES.values() if not names & own]
    if len(other_splits) < len(SPLIT_NAMES):
        files = [file for file in files if not any(names & _words(Path(file.name)) for names in other_splits)]
    return sorted(files, key=lambda file: (is_rosetta(file), file.name), reverse=True)


def is_rosetta(file: Path) -> bool:
    return "rosetta" in file.name.lower()


def by_picture_id(files: Iterable[Path]) -> dict[str, Path]:
    """`COCO_val2014_000000000042.jpg` has the id 42."""
    return {re.sub(r"^COCO_[a-z]+[0-9]{4}_0*(?=[0-9])", "", file.stem): file for file in files}


def pictures_near(questions: Path, root: Path) -> dict[str, Path]:
    return by_picture_id(_near(questions, root, *PICTURE_SUFFIXES))


def region_files(folder: Path) -> dict[str, Path]:
    if not (files := files_in(folder, ".npy")):
        raise InputError(f"data.regions is {folder}, but that is no folder with .npy files")
    return by_picture_id(files)


def _near(questions: Path, root: Path, *suffixes: str) -> list[Path]:
    """All of a folder that was given. Beside a single file, which may lie in a home folder, only the likely places."""
    if root != questions:
        return files_in(root, *suffixes)
    entries = sorted(questions.parent.iterdir())
    likely = [e for e in entries if e.is_dir() and re.search(r"images|ocr|(train|val|test)20\d\d", e.name.lower())]
    beside = [entry for entry in entries if entry.suffix.lower() in suffixes and not entry.name.startswith(".")]
    return beside + [file for folder in likely for file in files_in(folder, *suffixes)]


def _words(path: Path) -> set[str]:
    return set(re.split("[^a-z]+", str(path).lower()))

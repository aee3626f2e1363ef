"""Turns `--data` into a local path: a folder or file as it is, an archive unpacked, a URL downloaded."""

import hashlib
import lzma
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from itertools import accumulate
from pathlib import Path
from urllib.parse import urlparse

from mmreason.data.files import cache_entry, replacing
from mmreason.errors import InputError
from mmreason.progress import progress_bar

MAX_UNPACKED_BYTES = 100 * 2**30
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2")


def local_path(source: str | Path) -> Path:
    is_url = str(source).lower().startswith(("http://", "https://"))
    path = _download(str(source)) if is_url else Path(source).expanduser()
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist")
    return _unpack(path) if path.is_file() and path.name.lower().endswith(_ARCHIVES) else path


def model_folder(source: str | Path) -> Path:
    """Text of the form owner/name is a Hugging Face Hub id, unless a folder `owner` is here."""
    path = Path(source).expanduser()
    if not isinstance(source, str) or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) or path.parent.exists():
        return path
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(source, allow_patterns=["*.json", "*.safetensors", "*.txt"]))
    except Exception as error:  # the client's errors share no narrower base
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"{source} is no folder, and the Hugging Face Hub didn't give it: {cause}") from None


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """The files below a folder with one of these suffixes in any case, without an archiver's hidden ones."""
    found = []
    hidden = (".", "__MACOSX")
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent).resolve()
        # A link to a folder above would give every file again and again.
        folders[:] = sorted(
            name for name in folders if not name.startswith(hidden) and not here.is_relative_to((here / name).resolve())
        )
        found += [Path(parent, n) for n in sorted(names) if n.lower().endswith(suffixes) and not n.startswith(hidden)]
    return found


def file_named(folder: Path, name: str) -> Path | None:
    """With its extension in either case."""
    stem, suffix = os.path.splitext(name)
    spellings = dict.fromkeys([suffix, suffix.lower(), suffix.upper()])
    candidates = (folder / f"{stem}{spelling}" for spelling in spellings)
    return next(filter(os.path.isfile, candidates), None)


def _download(url: str) -> Path:
    from http.client import HTTPException
    from urllib.request import urlopen

    name = Path(urlparse(url).path).name or "download"
    with cache_entry("downloads", hashlib.sha256(url.encode()).hexdigest()[:16], name) as path:
        if not path.exists():
            try:
                with urlopen(url, timeout=60) as response, replacing(path) as draft, draft.open("wb") as file:
                    with progress_bar(f"downloading {name}", total=response.length, unit="B", unit_scale=True) as bar:
                        while chunk := response.read(2**20):
                            bar.update(file.write(chunk))
                    if response.length:
                        raise OSError("the connection closed early")
            except (OSError, HTTPException, ValueError) as error:
                cause = getattr(error, "strerror", None) or error
                raise InputError(f"cannot download {url}: {cause}") from None
        return path


def _unpack(archive: Path) -> Path:
    with archive.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    with cache_entry("unpacked", digest) as folder:
        if not folder.exists():
            try:
                with replacing(folder) as draft:
                    draft.mkdir()
                    _extract(archive, draft)
            except (RuntimeError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError) as error:
                cause = "it needs a password" if "encrypted" in str(error) else error
                raise InputError(f"cannot unpack {archive}: {cause}; unpack it and pass the folder") from None
        return folder


def _extract(archive: Path, folder: Path) -> None:
    room = min(MAX_UNPACKED_BYTES, shutil.disk_usage(folder).free)

    def check(size: int) -> None:
        if size > room:
            raise RuntimeError(f"it holds more than the {room / 2**30:.1f} GiB that the cache can take")

    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            check(sum(member.file_size for member in zipped.infolist()))
            for member in zipped.infolist():
                member.filename = member.filename.replace("\\", "/")  # as PowerShell writes folders
                zipped.extract(member, folder)
    else:
        with tarfile.open(archive) as tarred:
            for size in accumulate(member.size for member in tarred):  # to reach the next one, it reads this one
                check(size)
            tarred.extractall(folder, filter="data")

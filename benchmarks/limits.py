"""Gives each task input past one of its limits, under a memory cap, and prints how soon it is refused. Linux only.

python benchmarks/limits.py tests/reliability/format-1
"""

import argparse
import gc
import json
import resource
import struct
import tarfile
import tempfile
import time
import zlib
from pathlib import Path

import mmreason
from mmreason.tasks.geometry import execute
from mmreason.tasks.handwriting.latex import normalize

SPARE_BYTES = 500 * 10**6  # above what the loaded models take


def vast_png(side: int) -> bytes:
    """Only its header is vast, as in a decompression bomb."""
    chunks = [b"IHDR" + struct.pack(">2I5B", side, side, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(b""), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def cases(models: Path, scratch: Path) -> dict:
    geometry, handwriting, drop, textvqa = (
        mmreason.load(models / task, device="cpu") for task in ("geometry", "handwriting", "drop", "textvqa")
    )

    def written(name: str, content: str | bytes) -> Path:
        (scratch / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return scratch / name

    def typed(model: mmreason.Model, **fields: object):
        return lambda: model.predict(**fields)

    def filed(model: mmreason.Model, file: Path):
        def predict() -> None:
            if error := model.predict(file)[0].error:
                raise mmreason.InputError(error)

        return predict

    member = tarfile.TarInfo("vast")
    member.size = 2**40
    archive = written("vast.tar", member.tobuf(tarfile.GNU_FORMAT) + bytes(2048))
    doubling = "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
    aliases = written("d.yaml", f"a0: &a0 [x, x]\n{doubling}")
    return {
        "100,000 strokes": typed(handwriting, strokes=[[[0, 0], [1, 1]]] * 10**5),
        "10 million points": typed(handwriting, strokes=[[[0, 0]] * 10**7]),
        "4 million points of InkML": filed(
            handwriting, written("a.inkml", f"<ink><trace>{'1 2,' * 4 * 10**6}</trace></ink>")
        ),
        "30 MB of InkML": filed(handwriting, written("b.inkml", "<ink/>" + " " * 3 * 10**7)),
        "LaTeX nested 2,000 deep": lambda: normalize("x^" + "{" * 2000),
        "a million characters of LaTeX": lambda: normalize("x" * 10**6),
        "a passage of 50 MB": filed(
            drop, written("c.json", json.dumps({"passage": "word " * 10**7, "question": "Who?"}))
        ),
        "a passage of 49,000 words": typed(drop, passage="a " * 49_000, question="Who?"),
        "a passage of 19,000 numbers": typed(drop, passage="12 " * 19_000, question="Who?"),
        "a question of a million characters": typed(drop, passage="Bo ran.", question="why " * 250_000),
        "10 million OCR tokens": typed(textvqa, question="what?", ocr_tokens=["a"] * 10**7),
        "100 megapixels": typed(textvqa, question="what?", image=vast_png(10**4)),
        "10,000 megapixels": typed(geometry, text="Find x.", diagram=vast_png(10**5)),
        "100,000 clauses": typed(geometry, text="Find x.", clauses=["AB = 5"] * 10**5),
        "the value 9^{9^{9}}": typed(geometry, text="Find AC.", clauses=["AB = 9^{9^{9}}"]),
        "the value x^{9^{9}}": lambda: execute("Equal N0 N1 Get x", ["(x+1)^{9^{9}}", "2"]),
        "a program of a million tokens": lambda: execute("Get N0 " * 500_000, ["1"]),
        "an archive of 1 TiB": lambda: mmreason.inspect("drop", archive),
        "YAML aliases for 10^18 values": lambda: mmreason.inspect("drop", scratch, aliases),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="has <task>/model for all four tasks")
    with tempfile.TemporaryDirectory() as scratch:
        attempts = cases(parser.parse_args().models, Path(scratch))
        gc.freeze()  # or a collection would walk the long lists of the other cases
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1]))
        for name, attempt in attempts.items():
            started = time.perf_counter()
            try:
                attempt()
                outcome = "ACCEPTED"
            except mmreason.InputError as error:
                outcome = str(error).replace(f"{scratch}/", "")
            print(f"| {name} | {time.perf_counter() - started:.2f} s | {outcome} |")


if __name__ == "__main__":
    main()

"""Measures speed and peak memory on real data, and prints a Markdown table. Run it on an idle machine.

python benchmarks/speed.py --geometry data/PGPS9K_all --handwriting data/CROHME \\
    --drop data/drop --textvqa data/textvqa --models runs
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import stand_ins

SHIPPED = Path(__file__).parents[1] / "tasks"
# Steps that each recipe is timed over: enough to meet batches of many lengths.
TRAINING_STEPS = {
    "geometry": {"default": 80, "paper": 5},
    "handwriting": {"default": 40, "paper": 40},
    "drop": {"default": 28, "paper": 3},
    "textvqa": {"default": 20, "paper": 3},
}
TYPED = {
    "geometry": ["--text", "Find AC.", "--clause", "AB=3; BC=4; AB ⊥ BC"],
    "handwriting": ["--strokes", "[[[0,0],[9,9]],[[9,0],[0,9]]]"],
    "drop": ["--passage", "The Bears won 27-17.", "--question", "How many points did the Bears win by?"],
    "textvqa": ["--ocr-tokens", "NOKIA 6300", "--question", "what brand is the phone?"],
}
ONE, SPLIT, SCORE, INSPECT = "`predict` one example", "Answer the test split", "`score` it", "`inspect` all splits"


@dataclass
class Row:
    command: str = ""
    python: str = ""
    memory: float | None = None  # in GB
    operations: float | None = None  # of matrix products, in a second


def process(*arguments: object) -> tuple[float, float, str]:
    """The seconds, peak GB and output of one Python process."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=out, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, _, _ = time.perf_counter() - started, out.seek(0), log.seek(0)
        if status:
            sys.exit(log.read())
        return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, out.read()


def command(*arguments: object) -> Row:
    seconds, memory, _ = process("-m", "mmreason", *arguments)
    return Row(f"{seconds:.1f} s", memory=memory)


def median_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def process_rows(task: str, data: Path, model: Path, scratch: Path, settings: list[str]) -> Iterator[tuple[str, Row]]:
    predictions = scratch / f"{task}-predictions"
    yield ONE, command("predict", "--model", model, *TYPED[task])
    if task == "textvqa" and (photo := min(data.rglob("*.jpg"), default=None)):
        yield "The same from a photograph", command("predict", "--model", model, "--image", photo, *TYPED[task][2:])
    yield SPLIT, command("evaluate", "--model", model, "--data", data, "--predictions", predictions)
    yield SCORE, command("score", "--task", task, "--gold", data, "--predictions", predictions)
    yield INSPECT, command("inspect", "--task", task, "--data", data)
    for recipe, steps in TRAINING_STEPS[task].items():
        source, own = data, ["pretrain.steps=0"] * (task == "geometry")
        if (task, recipe) == ("textvqa", "paper"):
            source = stand_ins.textvqa_with_features(data, scratch)
            own = [f"data.regions={source}", "model.grid.pretrained=false"]
        script = Path(__file__).with_name("training_rate.py")
        rates = json.loads(process(script, steps, task, source, recipe, *own, *settings)[2])
        row = Row("", f"{rates['examples']:,.1f} examples/s", rates["memory"], rates["operations"])
        yield f"`fit` the {recipe} recipe", row


def python_cells(task: str, data: Path, folder: Path, scratch: Path) -> Iterator[tuple[str, str]]:
    import mmreason

    model, in_network = mmreason.load(folder), list[float]()
    examples, decode = model.task.read(data, None), model.task.decode

    def timed_decode(*arguments: Any) -> Any:
        started, predictions = time.perf_counter(), decode(*arguments)
        in_network.append(time.perf_counter() - started)
        return predictions

    scattered = iter(examples[:: len(examples) // 52])
    yield ONE, f"{1000 * median_seconds(lambda: model.predict(next(scattered)), 51):.0f} ms"
    model.task.decode = timed_decode
    seconds = median_seconds(lambda: model.predict(examples))
    yield SPLIT, f"{seconds:.1f} s, {sum(in_network) / seconds:.0%} of it decoding"
    yield SCORE, f"{median_seconds(lambda: mmreason.score(task, data, scratch / f'{task}-predictions')):.1f} s"
    yield INSPECT, f"{median_seconds(lambda: mmreason.inspect(task, data)):.1f} s"


def matrix_rate() -> tuple[float, str]:
    """Of a large product, on the device and in the precision that training takes."""
    import torch

    from mmreason.engine.machine import best_precision, describe_machine

    device, size = ("cuda", 8192) if torch.cuda.is_available() else ("cpu", 2048)
    dtype = torch.bfloat16 if "bf16" in best_precision("auto") else torch.float32
    matrix = torch.randn(size, size, device=device, dtype=dtype)
    rate = 2 * size**3 / median_seconds(lambda: (matrix @ matrix)[0, 0].item(), 9)
    machine = "{device}; {cpu} ({instructions}), {threads} threads, torch {torch}"
    return rate, f"{rate / 1e9:,.0f} GFLOP/s in {dtype} on {machine.format(**describe_machine(matrix.device))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for task in TRAINING_STEPS:
        parser.add_argument(f"--{task}", type=Path, metavar="PATH", help="the task's data")
    parser.add_argument("--models", type=Path, default="runs", help="has <task>/model for the tasks that ship none")
    parser.add_argument("settings", nargs="*", metavar="key=value", help="for training, such as data.workers=8")
    options = vars(parser.parse_args())
    homes = {task: SHIPPED if (SHIPPED / task / "model").exists() else options["models"] for task in TRAINING_STEPS}
    tasks = {task: (options[task], home / task / "model") for task, home in homes.items() if options[task]}
    with tempfile.TemporaryDirectory() as scratch:
        # Processes come first: a child's peak memory starts from its parent's, which torch would raise.
        rows: dict[str, dict[str, Row]] = {task: {} for task in tasks}
        for task, paths in tasks.items():
            for label, row in process_rows(task, *paths, Path(scratch), options["settings"]):
                rows[task][label] = row
                print(task, label, row, file=sys.stderr)
        for task, paths in tasks.items():
            for label, cell in python_cells(task, *paths, Path(scratch)):
                rows[task][label].python = cell
                print(task, label, cell, file=sys.stderr)
    rate, machine = matrix_rate()
    print("| Task | Work | Command line | Python | Peak memory | Share of the matrix rate |\n" + "|---" * 6 + "|")
    for task in tasks:
        for label, row in rows[task].items():
            share = "" if row.operations is None else f"{100 * row.operations / rate:.2g}%"
            print(f"| {task} | {label} | {row.command} | {row.python} | {row.memory:.1f} GB | {share} |")
    print(f"\nThe matrix rate is {machine}.")


if __name__ == "__main__":
    main()

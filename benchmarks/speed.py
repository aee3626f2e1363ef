"""Measures speed and peak memory on real data, and prints a Markdown table. Run it on an idle machine.

python benchmarks/speed.py --geometry data/PGPS9K_all --handwriting data/CROHME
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
from pathlib import Path

SHIPPED = Path(__file__).parents[1] / "tasks"
# Steps that each recipe is timed over: enough to meet batches of all lengths.
TRAINING_STEPS = {"geometry": {"default": 240, "paper": 24}, "handwriting": {"default": 93, "paper": 100}}

Row = tuple[str, str, float | None]  # what was measured, the result, and the peak memory in GB


def whole_process(*arguments: object) -> tuple[float, float]:
    """The seconds and peak GB of one `mmreason` command."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([sys.executable, "-m", "mmreason", *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def command(label: str, *arguments: object) -> Row:
    seconds, memory = whole_process(*arguments)
    return f"{label}, whole process", f"{seconds:.2f} s", memory


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def command_rows(task: str, data: Path, scratch: Path) -> Iterator[Row]:
    model, predictions = SHIPPED / task / "model", scratch / f"{task}-predictions"
    typed = {
        "geometry": ["--text", "Find AC.", "--clause", "AB=3; BC=4; AB ⊥ BC"],
        "handwriting": ["--strokes", "[[[0,0],[9,9]],[[9,0],[0,9]]]"],
    }
    test = ["--data", data, "--predictions", predictions]
    yield command(f"{task}: `evaluate` the test split at beam 10", "evaluate", "--model", model, *test)
    yield command(f"{task}: `score` it", "score", "--task", task, "--gold", data, "--predictions", predictions)
    yield command(f"{task}: `predict` one example", "predict", "--model", model, *typed[task])
    for recipe, steps in TRAINING_STEPS[task].items():
        out = scratch / f"{task}-{recipe}"
        settings = [f"train.steps={steps}", "validations=1", "search.beam=1", "search.max_length=4"]
        settings += ["pretrain.steps=0"] * (task == "geometry")
        _, memory = whole_process("fit", "--task", task, "--data", data, "--config", recipe, "--out", out, *settings)
        rate = json.loads((out / "metrics.json").read_text())["stages"]["train"]["examples_per_second"]
        yield f"{task}: train the {recipe} recipe, {steps} steps", f"{rate:.1f} examples/s", memory


def python_rows(task: str, data: Path) -> Iterator[Row]:
    import mmreason
    from mmreason.tasks.geometry import execute
    from mmreason.tasks.geometry.reader import statement_of
    from mmreason.tasks.geometry.values import parse_value

    model = mmreason.load(SHIPPED / task / "model")
    examples = model.task.read(data, None)
    examples.sort(key=lambda example: model.encoding.encode(example.inputs)["length"])
    middle = iter(examples[len(examples) // 2 - 25 :])
    for label, pick, repeats in [
        ("median size", lambda: next(middle), 51),
        ("the largest size", lambda: examples[-1], 3),
    ]:
        seconds = median_seconds(lambda pick=pick: model.predict(pick()), repeats)
        yield f"{task}: `Model.predict` one test example of {label}", f"{1000 * seconds:.0f} ms", None
    if task == "geometry":
        problems = [example for split in ("train", "holdout", "test") for example in model.task.read(data, split)]
        programs = [(problem.gold["program"], statement_of(problem.inputs).numbers) for problem in problems]
        parse_value.cache_clear()
        seconds = median_seconds(lambda: [execute(*program) for program in programs], 1)
        yield (
            f"geometry: `execute`, mean of {len(programs):,} gold programs",
            f"{1000 * seconds / len(programs):.3f} ms",
            None,
        )


def machine_rows() -> Iterator[Row]:
    import torch

    from mmreason.engine.machine import describe_machine

    matrix = torch.randn(2048, 2048)
    rate = 2 * len(matrix) ** 3 / median_seconds(lambda: matrix @ matrix, 7) / 1e9
    machine = "{cpu} ({instructions}), {threads} threads, torch {torch}".format(**describe_machine(matrix.device))
    yield f"float32 matrix product on {machine}", f"{rate:.0f} GFLOP/s", None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for task in TRAINING_STEPS:
        parser.add_argument(f"--{task}", type=Path, metavar="PATH", help="the task's data")
    tasks = {task: data for task, data in vars(parser.parse_args()).items() if data}
    print("| Measurement | Result | Peak memory |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        # Commands come first: a child's peak memory starts from its parent's, which torch would raise.
        groups = [
            iter([command("`--help`", "--help")]),
            *(command_rows(*task, Path(scratch)) for task in tasks.items()),
        ]
        for rows in [*groups, *(python_rows(*task) for task in tasks.items()), machine_rows()]:
            for label, result, memory in rows:
                print(f"| {label} | {result} | {'' if memory is None else f'{memory:.2f} GB'} |", flush=True)


if __name__ == "__main__":
    main()

"""Measures speed and peak memory on real data, and prints a Markdown table. Run it on an idle machine.

python benchmarks/speed.py --geometry data/PGPS9K_all --handwriting data/CROHME \\
    --drop data/drop --textvqa data/textvqa --models runs
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import stand_ins

SHIPPED = Path(__file__).parents[1] / "tasks"
# Steps that each recipe is timed over: enough to meet batches of all lengths.
TRAINING_STEPS = {
    "geometry": {"default": 240, "paper": 24},
    "handwriting": {"default": 93, "paper": 100},
    "drop": {"default": 48, "paper": 4},
    "textvqa": {"default": 40, "paper": 4},
}
TYPED = {
    "geometry": ["--text", "Find AC.", "--clause", "AB=3; BC=4; AB ⊥ BC"],
    "handwriting": ["--strokes", "[[[0,0],[9,9]],[[9,0],[0,9]]]"],
    "drop": ["--passage", "The Bears won 27-17.", "--question", "How many points did the Bears win by?"],
    "textvqa": ["--ocr-tokens", "NOKIA 6300", "--question", "what brand is the phone?"],
}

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


def command_rows(task: str, data: Path, model: Path, scratch: Path) -> Iterator[Row]:
    predictions = scratch / f"{task}-predictions"
    yield command(
        f"{task}: `evaluate` the test split", "evaluate", "--model", model, "--data", data, "--predictions", predictions
    )
    yield command(f"{task}: `score` it", "score", "--task", task, "--gold", data, "--predictions", predictions)
    yield command(f"{task}: `predict` one example", "predict", "--model", model, *TYPED[task])
    if task == "textvqa" and (photo := min(data.rglob("*.jpg"), default=None)):
        yield command(
            "textvqa: `predict` from a photograph", "predict", "--model", model, "--image", photo, *TYPED[task][2:]
        )
    for recipe, steps in TRAINING_STEPS[task].items():
        out, source, settings = scratch / f"{task}-{recipe}", data, [f"train.steps={steps}", "validations=1"]
        settings += ["search.beam=1", "search.max_length=4"] * (task in ("geometry", "handwriting"))
        settings += ["pretrain.steps=0"] * (task == "geometry")
        if task == "drop":
            source = stand_ins.drop_without_holdout(data, scratch)
        elif (task, recipe) == ("textvqa", "paper"):
            source = stand_ins.textvqa_with_features(data, scratch)
            settings += [f"data.regions={source}", "model.grid.pretrained=false"]
        _, memory = whole_process("fit", "--task", task, "--data", source, "--config", recipe, "--out", out, *settings)
        rate = json.loads((out / "metrics.json").read_text())["stages"]["train"]["examples_per_second"]
        shutil.rmtree(out)
        yield f"{task}: train the {recipe} recipe, {steps} steps", f"{rate:.1f} examples/s", memory


def python_rows(task: str, data: Path, folder: Path, scratch: Path) -> Iterator[Row]:
    import mmreason
    from mmreason.tasks.geometry import execute
    from mmreason.tasks.geometry.reader import statement_of
    from mmreason.tasks.geometry.values import parse_value

    model = mmreason.load(folder)
    examples = model.task.read(data, None)
    examples.sort(key=lambda example: model.encoding.encode(example.inputs)["length"])
    middle = iter(examples[len(examples) // 2 - 25 :])
    for label, pick, repeats in [
        ("median size", lambda: next(middle), 51),
        ("the largest size", lambda: examples[-1], 3),
    ]:
        seconds = median_seconds(lambda pick=pick: model.predict(pick()), repeats)
        yield f"{task}: `Model.predict` one test example of {label}", f"{1000 * seconds:.0f} ms", None
    if task == "drop":
        yield from drop_rows(data, scratch)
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


def drop_rows(data: Path, scratch: Path) -> Iterator[Row]:
    import torch
    from transformers import AutoModel, AutoTokenizer

    from mmreason.data.batches import TrainingBatches
    from mmreason.data.cache import encode_cached
    from mmreason.engine.task import make_task

    task, name = make_task("drop"), "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, encoder = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).train()
    os.environ["MMREASON_CACHE"] = str(scratch / "empty-cache")
    for copies in (10, 1):
        file = stand_ins.drop_without_holdout(data, scratch, copies)
        started = time.perf_counter()
        examples = task.read(file, "train")
        encoded = encode_cached(task.encoding_class(), task.config, examples)
        each = f"{1000 * (time.perf_counter() - started) / len(examples):.2f} ms a question"
        yield f"drop: read, tokenise, label and cache {len(examples):,} questions", each, None
    batches = TrainingBatches(encoded.rows, encoded.encoding, "train", task.config)
    seconds = median_seconds(lambda: [batches[i]["size"] for i in range(batches.per_epoch)], 1)
    yield (
        "drop: make an epoch's batches, with features and augmentation",
        f"{1000 * seconds / len(encoded.rows):.2f} ms a question",
        None,
    )
    optimizer, chosen = torch.optim.AdamW(encoder.parameters(), 1e-5), Random(0).sample(examples, 48)
    started = time.perf_counter()
    for start in range(0, len(chosen), 8):
        texts = ([example.inputs[key] for example in chosen[start : start + 8]] for key in ("question", "passage"))
        encoder(**tokenizer(*texts, padding=True, truncation=True, max_length=512, return_tensors="pt"))[
            0
        ].mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    rate = len(chosen) / (time.perf_counter() - started)
    yield "drop: a plain float32 loop over all-MiniLM-L6-v2, in batches of 8", f"{rate:.1f} examples/s", None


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
    parser.add_argument("--models", type=Path, default="runs", help="has <task>/model for the tasks that ship none")
    options = vars(parser.parse_args())
    homes = {task: SHIPPED if (SHIPPED / task / "model").exists() else options["models"] for task in TRAINING_STEPS}
    tasks = [(task, options[task], home / task / "model") for task, home in homes.items() if options[task]]
    print("| Measurement | Result | Peak memory |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        # Commands come first: a child's peak memory starts from its parent's, which torch would raise.
        groups = [
            iter([command("`--help`", "--help")]),
            *(command_rows(*task, Path(scratch)) for task in tasks),
        ]
        for rows in [*groups, *(python_rows(*task, Path(scratch)) for task in tasks), machine_rows()]:
            for label, result, memory in rows:
                print(f"| {label} | {result} | {'' if memory is None else f'{memory:.2f} GB'} |", flush=True)


if __name__ == "__main__":
    main()

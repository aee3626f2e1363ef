"""Time and peak memory at the usual size and at ten times that, each in a new process. Prints a Markdown table.

python benchmarks/growth.py --geometry data/PGPS9K_all --handwriting data/CROHME --drop data/drop --textvqa data/textvqa
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

# Tiny networks, so that what grows is the library's own work and not the model's arithmetic.
MODELS = Path(__file__).parents[1] / "tests" / "reliability" / "format-1"
USUAL_COUNT = 1000


def inputs_of(task: str, times: int, number: int) -> dict:
    """One input of `times` the usual size. Each `number` gives another, so that no cache helps."""
    if task == "geometry":
        names = [first + second for first in "ABCDEFGH" for second in "JKLMN"]
        return {
            "text": "Find AB.",
            "clauses": [f"{name} = {number + i + 1}" for i, name in enumerate(names[: 3 * times])],
        }
    if task == "handwriting":
        return {"strokes": [[[9 * i + t % 7, (t * (number + i)) % 11] for t in range(20)] for i in range(12 * times)]}
    if task == "drop":
        play = "In the next quarter the visitors answered with a field goal of {} yards."
        return {"passage": " ".join(play.format(number + i) for i in range(16 * times)), "question": "Who answered?"}
    tokens = [f"word{number + i}" for i in range(12 * times)]
    return {"question": "what does it say?", "ocr_tokens": tokens, "ocr_boxes": [[0.1, 0.1, 0.2, 0.1]] * len(tokens)}


def measure(task: str, data: Path, job: str, times: int) -> str:
    import mmreason
    from mmreason.engine.machine import peak_memory_gb

    model = mmreason.load(MODELS / task, device="cpu")
    if job == "fit":
        from mmreason.engine.learner import Learner

        if task == "textvqa":
            model.config.model.boxes = False
        train = model.task.read(data, "train")
        train = [replace(e, id=str(i)) for i, e in enumerate((train * times)[: 4 * USUAL_COUNT * times])]
    began = time.perf_counter()
    if job == "fit":
        with tempfile.TemporaryDirectory() as os.environ["MMREASON_CACHE"]:
            learner = Learner(model.task, {"train": train})
            learner.build()
            learner.batches("train")[0]
    else:
        size, count = (times, USUAL_COUNT // 10) if job == "input" else (1, USUAL_COUNT * times)
        for prediction in model.stream(inputs_of(task, size, number) for number in range(count)):
            assert not prediction.error, prediction.error
    return f"{time.perf_counter() - began:.1f} s, {peak_memory_gb():.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for task in ("geometry", "handwriting", "drop", "textvqa"):
        parser.add_argument(f"--{task}", type=Path, metavar="PATH", help="the task's data")
    jobs = {
        "input": f"predict {USUAL_COUNT // 10} inputs, of the usual and ten times the usual size",
        "count": f"predict {USUAL_COUNT:,} and {10 * USUAL_COUNT:,} inputs",
        "fit": f"prepare {4 * USUAL_COUNT:,} and {40 * USUAL_COUNT:,} examples for training",
    }
    print("| Measurement | Usual | Ten times |\n|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for task, data in vars(parser.parse_args()).items():
            for job, label in jobs.items() if data else ():
                cells = [pool.submit(measure, task, data, job, times).result() for times in (1, 10)]
                print(f"| {task}: {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""Kills runs at random moments, resumes them, and checks that each ends with the weights of an unbroken one.

python benchmarks/kills.py --kills 5
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

COMMON = (
    "data.generated=200 train.steps=60 train.batch_size=8 validations=3 checkpoint_seconds=0 trainer.accelerator=cpu"
)
SETTINGS = {
    "geometry": "pretrain.steps=30 pretrain.batch_size=8 search.beam=1 data.workers=1",
    "handwriting": "search.beam=1 search.max_length=12 trainer.accumulate_grad_batches=2",
    "drop": "data.workers=1 trainer.accumulate_grad_batches=2",
    "textvqa": "",
}


def start(task: str, out: Path) -> tuple[subprocess.Popen, float]:
    """Returns once the imports are over and the run has begun to work."""
    settings = [*COMMON.split(), *SETTINGS[task].split()]
    command = [sys.executable, "-m", "mmreason", "fit", "--task", task, "--out", str(out), "--resume", *settings]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    for line in process.stderr:
        if line.startswith(("Training", "mmreason: error")) or "already finished" in line:
            break
    return process, time.monotonic()


def finish(task: str, out: Path) -> float:
    process, began = start(task, out)
    errors = process.communicate()[1]
    if process.returncode:
        sys.exit(f"{task} failed: {errors}")
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=5, help="for each task")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    random, lost = Random(args.seed), 0
    for task in SETTINGS:
        with tempfile.TemporaryDirectory() as scratch:
            whole, broken = Path(scratch, "whole"), Path(scratch, "broken")
            seconds, landed, in_saves = finish(task, whole), 0, 0
            for number in range(args.kills):
                process, _ = start(task, broken)
                time.sleep(random.uniform(0, 1.2 * seconds / args.kills))
                while number % 2 and process.poll() is None and not any(broken.glob(".partial-*")):
                    time.sleep(0.001)  # a save is brief, so every other kill waits for the next one
                landed += process.poll() is None and not (broken / "metrics.json").exists()
                process.kill()
                process.wait()
                in_saves += any(broken.glob(".partial-*"))
            finish(task, broken)
            first, second = ((run / "model" / "model.safetensors").read_bytes() for run in (whole, broken))
            lost += first != second
            verdict = "the same weights" if first == second else "OTHER WEIGHTS"
            print(f"{task}: {landed} kills, {in_saves} of them while a file was being written; {verdict}", flush=True)
    sys.exit(lost)


if __name__ == "__main__":
    main()

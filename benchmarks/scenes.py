"""Trains both TextVQA recipes on generated scenes, with and without the pictures, and prints a Markdown table.

python benchmarks/scenes.py
"""

import json
import tempfile
from pathlib import Path

import mmreason

# Both networks are cut down, so that they train in minutes on a CPU.
SMALL_LORRA = ["model.grid.model=resnet18", "model.regions=null", "train.batch_size=64"]
SMALL_LORRA += ["model.lorra.joint_width=400", "model.lorra.lstm_width=128", "model.lorra.word_width=64"]
RECIPES = {
    "default": ["data.generated=12000", "train.steps=700", "train.batch_size=32", "model.text.layers=1"],
    "paper": ["data.generated=24000", "train.steps=2000", *SMALL_LORRA],
}


def main() -> None:
    columns, seconds = {}, []
    for recipe, settings in RECIPES.items():
        for pictures in ("true", "false"):
            with tempfile.TemporaryDirectory() as out:
                overrides = [*settings, "model.grid.size=96", "validations=1", f"model.pictures={pictures}"]
                model = mmreason.fit("textvqa", config=recipe, overrides=overrides, out=out)
                seconds.append(json.loads(Path(out, "metrics.json").read_text())["seconds"])
            scenes = model.task.generate(1200, "test")
            columns[f"`{recipe}`, pictures {pictures}"] = model.task.score(scenes, model.submissions(scenes))["groups"]
    print(f"| Question | n | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
    for kind, group in next(iter(columns.values())).items():
        cells = " | ".join(f"{groups[kind]['accuracy']:.1f}" for groups in columns.values())
        print(f"| {kind} | {group['n']} | {cells} |")
    print(f"| Seconds of training | | {' | '.join(f'{taken:.0f}' for taken in seconds)} |")


if __name__ == "__main__":
    main()

"""Draws the README's picture from four models' answers to generated inputs.

python docs/overview.py runs/drop/model runs/textvqa/model
"""

import io
import sys
import textwrap
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import mmreason

ROOT = Path(__file__).parents[1]
geometry, handwriting = (mmreason.load(ROOT / "tasks" / task / "model") for task in ("geometry", "handwriting"))
drop, textvqa = map(mmreason.load, sys.argv[1:])
figure = Figure(figsize=(12, 3.1), layout="constrained")
panels = figure.subplots(1, 4)


def label(panel, task, *lines):
    panel.set(title=task, xticks=[], yticks=[], box_aspect=0.7)
    panel.set_xlabel("\n".join(textwrap.fill(line, 36) for line in lines), parse_math=False)


problem = geometry.task.generate(1, "picture")[0]
panels[0].imshow(Image.open(io.BytesIO(problem.inputs["diagram"])), cmap="gray")
facts = "; ".join(clause for clause in problem.inputs["clauses"] if "=" in clause)
lines = [line.replace("m \\angle ", "∠") for line in (facts, problem.inputs["text"])]
label(panels[0], "geometry", *lines, f"→ {geometry.predict(problem).answer:g}")

ink = next(e for e in handwriting.task.generate(40, "picture") if 8 < len(e.gold["tokens"]) < 13)
for stroke in ink.inputs["strokes"]:
    panels[1].plot(stroke[:, 0], -stroke[:, 1], color="black")
panels[1].set_aspect("equal", "datalim")
label(panels[1], "handwriting", f"→ {handwriting.predict(ink).answer}")

passage = (
    "Hayes opened with a 46-yard field goal. Porter answered from 29 yards, and Vance ran 12 yards to win it 10-3."
)
question = "How many yards longer was Hayes's field goal than Porter's?"
found = drop.predict(passage=passage, question=question)
panels[2].text(0.5, 0.5, textwrap.fill(passage, 30), ha="center", va="center", size=11)
label(panels[2], "drop", question, f"→ {found.expression} = {found.answer[0]}")

scene = textvqa.task.generate(1, "picture")[0]
found = textvqa.predict(image=scene.inputs["image"], question="what number is shown?")
panels[3].imshow(found.draw())
label(panels[3], "textvqa", found.question, f"→ {found.answer}")
figure.savefig(ROOT / "docs" / "overview.png", dpi=90)

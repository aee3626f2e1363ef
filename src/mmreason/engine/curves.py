"""The plot of a run's loss and holdout scores."""

from pathlib import Path

from matplotlib.figure import Figure

from mmreason.engine.state import RunState


def plot_curves(state: RunState, path: Path) -> None:
    figure = Figure(figsize=(4.5 * (len(state.stages) + 1), 3.4), layout="constrained")
    *loss_panels, holdout = figure.subplots(1, len(state.stages) + 1)
    for panel, stage in zip(loss_panels, state.stages, strict=True):
        points = [point for point in state.losses if point["stage"] == stage]
        panel.plot([point["step"] for point in points], [point["loss"] for point in points], marker=".", markersize=3)
        panel.set(title=f"Loss: {stage}", xlabel="step", ylim=(0, None))
    steps = [result["step"] for result in state.validations]
    for metric in state.best.get("scores", ()):
        holdout.plot(steps, [result["scores"][metric] for result in state.validations], marker="o", label=metric)
    holdout.set(title="Holdout", xlabel="step", ylabel="%")
    if steps:
        holdout.legend()
    figure.savefig(path, dpi=110)

"""Tries torch.compile, packed batches, bfloat16 and int8 on the text encoder of a saved TextVQA model, on a CPU.

python benchmarks/encoder_options.py runs/textvqa/model data/textvqa
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from speed import median_seconds
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

import mmreason
from mmreason.data.batches import bucketed_epoch
from mmreason.engine.machine import best_precision, keep_freed_memory
from mmreason.nn.precision import float32_attention
from mmreason.schema import Stage

QUESTIONS, BATCH, WARM_UP, PACKED_LENGTH = 1024, 48, 10, 128


def packed(network: Any, ids: Tensor, mask: Tensor) -> Tensor:
    """Several texts to a row, each attending only to itself."""
    rows: list[list[Tensor]] = []
    for text in sorted((row[real] for row, real in zip(ids, mask, strict=True)), key=len, reverse=True):
        if (row := next((row for row in rows if sum(map(len, row)) + len(text) <= PACKED_LENGTH), None)) is None:
            rows.append(row := [])
        row.append(text)
    positions = pad_sequence([torch.cat([torch.arange(len(text)) for text in row]) for row in rows], True)
    owners = (positions == 0).cumsum(1)
    with float32_attention():
        together = pad_sequence([torch.cat(row) for row in rows], True)
        return network(together, (owners[:, None] == owners[..., None])[:, None], position_ids=positions)[0]


def try_training(model: Any, examples: list[Any]) -> None:
    rows = [model.encoding.encode(example.inputs) for example in examples]
    epoch = bucketed_epoch([row["length"] for row in rows], Stage(batch_size=BATCH, bucket=4), [0])
    batches = [model.encoding.collate([rows[i] for i in batch]) for batch in epoch]
    text = model.network.text
    text.network.encoder.requires_grad_()

    def time(label: str, encode: Callable[[Tensor, Tensor], Tensor]) -> None:
        def train(batches: list[Any]) -> None:
            for batch in batches:
                with torch.autocast("cpu", enabled="bf16" in best_precision("cpu")):
                    states = encode(batch["ids"], batch["mask"])
                states.sum().backward()

        first, then = (median_seconds(partial(train, half)) for half in (batches[:WARM_UP], batches[WARM_UP:]))
        rate = sum(map(len, epoch[WARM_UP:])) / then
        print(f"{label}: {rate:.0f} examples/s, after {first:.0f} s of warm-up", flush=True)

    time("as it is", lambda ids, mask: text(ids, mask).layers[-1])
    time("packed", lambda ids, mask: packed(text.network, ids, mask))
    for layer in text.network.encoder.layer:
        layer.compile(dynamic=True)
    time("compiled", lambda ids, mask: text(ids, mask).layers[-1])


def try_prediction(model: Any, examples: list[Any]) -> None:
    exact = model.submissions(examples)

    def time(label: str) -> None:
        answers: dict[str, str] = {}
        seconds = median_seconds(lambda: answers.update(model.submissions(examples)))
        changed = sum(answers[name] != exact[name] for name in exact)
        accuracy = model.task.score(examples, answers)["accuracy"]
        print(f"{label}: {seconds:.1f} s, accuracy {accuracy:.1f}, {changed} of {len(exact)} changed", flush=True)

    time("float32")
    with torch.autocast("cpu"):
        time("bfloat16")
    quantization = torch.ao.quantization
    quantization.quantize_dynamic(
        model.network.text, {torch.nn.Linear: quantization.per_channel_dynamic_qconfig}, inplace=True
    )
    time("int8")


if __name__ == "__main__":
    keep_freed_memory()
    for trial in (try_prediction, try_training):
        model = mmreason.load(sys.argv[1], device="cpu")
        trial(model, model.task.read(Path(sys.argv[2]), "holdout")[-QUESTIONS:])

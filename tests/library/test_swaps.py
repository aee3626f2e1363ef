"""Parts swap by config where their types fit, and a swap that can't work is refused before training."""

import pytest
import torch

import mmreason
from mmreason.engine.task import make_task
from mmreason.tasks.geometry.encoding import END

BRIEF = ["data.generated=48", "train.steps=2", "train.batch_size=4", "validations=1", "trainer.accelerator=cpu"]
SEARCH = ["search.beam=2", "search.max_length=12"]
SMALL_GRID = "model.grid={name: timm, size: 64, pretrained: false, model: %s}"


@pytest.fixture(autouse=True)
def small_holdout(monkeypatch):
    monkeypatch.setattr("mmreason.engine.learner.GENERATED_HOLDOUT", 4)


@pytest.mark.parametrize(
    ("task", "swap"),
    [
        ("geometry", ["model.decoder=gru", "model.decoder.width=32"]),
        ("geometry", ["model.decoder=conditional_gru", "model.posterior=true", "trainer.precision=bf16-mixed"]),
        ("geometry", ["model.vision={name: timm, model: test_vit}"]),
        ("geometry", ["model.vision={name: timm, model: test_efficientnet}"]),
        ("handwriting", ["model.decoder=transformer", "model.posterior=false"]),
        ("handwriting", ["model.decoder=gru", "model.decoder.width=32", "model.posterior=false"]),
        ("textvqa", ["model.spans=multi_span", "model.encoder=transformer", "trainer.precision=bf16-mixed"]),
        ("textvqa", [SMALL_GRID % "test_vit", "model.encoder=bigru", "model.encoder.width=16"]),
        ("textvqa", [SMALL_GRID % "test_convnext", "trainer.precision=bf16-mixed"]),
        ("drop", ["model.spans.suppress=text", "model.spans.paired=false", "trainer.precision=bf16-mixed"]),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_swapped_part_trains_with_accumulation_and_reloads(task, swap, tmp_path):
    settings = [*BRIEF, *SEARCH * (task in ("geometry", "handwriting")), "trainer.accumulate_grad_batches=2", *swap]
    model = mmreason.fit(task, overrides=settings, out=tmp_path)
    assert all(weight.isfinite().all() for weight in model.network.parameters())
    assert not any(prediction.error for prediction in model.predict(model.task.generate(3, "new")))


@pytest.mark.parametrize(
    ("task", "swap", "message"),
    [
        ("geometry", ["model.posterior=true"], "needs the decoder conditional_gru"),
        ("geometry", ["model.encoder=pooled_bigru"], "pools"),
        ("geometry", ["model.vision={name: timm, model: test_vit, arguments: {layers: [1]}}"], "arguments"),
        ("handwriting", ["model.decoder=transformer"], "needs the decoder conditional_gru"),
        ("drop", ["model.encoder=bigru"], "must read pair features"),
        ("drop", ["model.text=bigru"], "unknown text 'bigru'"),
        ("textvqa", ["model.spans=multi_span", "model.copy=false"], "copies none"),
        ("textvqa", ["model.design=lorra"], "takes no model.text"),
    ],
)
def test_a_swap_that_cannot_work_is_refused_before_training(task, swap, message, tmp_path):
    with pytest.raises(mmreason.InputError, match=message):
        mmreason.fit(task, overrides=[*BRIEF, *swap], out=tmp_path)
    assert not (tmp_path / "checkpoint.ckpt").exists()


def test_geometrys_posterior_search_scores_equal_teacher_forcing():
    torch.manual_seed(0)
    task = make_task("geometry", overrides=["model.decoder=conditional_gru", "model.posterior=true", *SEARCH])
    examples = task.generate(6, "posterior")
    encoding = task.encoding_class().learn(task.config, examples)
    network = task.build_network(encoding).eval()
    task.config.search.grammar, task.config.search.beam, task.config.search.max_length = False, 5000, 3
    batch = encoding.collate([encoding.encode(example.inputs) for example in examples[:2]])
    found = network.search(batch, task.config.search)[0]
    for hypothesis in found[:: len(found) // 4]:
        targets = torch.tensor([*hypothesis.tokens, END]).expand(2, -1)
        memory, candidates = network.read(batch)
        forced = network.writer.force(targets, targets >= 0, memory, candidates, every_token=True).log_probabilities
        assert forced[0].exp().sum(-1).tolist() == pytest.approx([1] * targets.shape[1], abs=1e-4)
        assert forced[0].gather(1, targets[:1].T).sum().item() == pytest.approx(hypothesis.score, abs=1e-3)


def test_the_span_extractor_copies_words_that_lie_apart():
    torch.manual_seed(0)
    task = make_task("textvqa", "demo", ["model.spans={name: multi_span, paired: true}", "model.pictures=false"])
    examples = task.generate(16, "apart")[::4]
    for example in examples:
        example.gold["answers"] = [" ".join(example.inputs["ocr_tokens"][::2]).lower()]
    encoding = task.encoding_class().learn(task.config, examples)
    network, batch = (
        task.build_network(encoding),
        encoding.collate([encoding.encode(e.inputs, e.gold) for e in examples]),
    )
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(60):
        optimizer.zero_grad()
        network.loss(batch).backward()
        optimizer.step()
    predictions = mmreason.Model(task, encoding, network).predict(examples)
    assert [([p.answer], p.positions) for p in predictions] == [(e.gold["answers"], [0, 2]) for e in examples]

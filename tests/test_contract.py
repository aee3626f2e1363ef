"""What every registered task must do under every one of its recipes."""

import re
from dataclasses import fields
from random import Random

import pytest
import torch

import mmreason
from mmreason import registry
from mmreason.config import recipe_names, resolve_parts
from mmreason.engine.model import Model, to_device
from mmreason.engine.task import make_task

CASES = [(task, recipe) for task in registry.names("task") for recipe in recipe_names(task)]
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
SMALL = {"width": 48, "feedforward": 64, "attention_width": 32, "output_width": 32, "coverage_channels": 8, "layers": 2}


def shrink(config):
    """The recipe's own parts and wiring, at a size that trains in seconds."""
    config.search.beam, config.search.max_length = 3, 30
    for field in fields(config.model):
        value = getattr(config.model, field.name)
        if isinstance(value, dict):
            value.update({key: min(value[key], size) for key, size in SMALL.items() if value.get(key)})
            value.update({key: 0.0 for key in value if "dropout" in key})
            if value["name"] == "transformers":
                value.update(model=None, layers=1, width=32, frozen_layers=0)
            elif field.metadata["kind"] == "features":
                value.clear()
                value.update(name="timm", model="test_resnet", size=64, pretrained=False)
            elif value["name"] == "timm":
                value["arguments"] = {"layers": [1, 1, 1, 1], "channels": [8, 8, 8, 8]}
        elif field.name == "reasoner":
            value.width, value.rounds, value.dropout = 32, 1, 0.0
        elif field.name == "lorra":
            value.word_width, value.lstm_width, value.joint_width, value.subword_buckets = 16, 16, 48, 200
        elif field.name in ("width", "diagram_size"):
            setattr(config.model, field.name, 48)
        elif "dropout" in field.name:
            setattr(config.model, field.name, 0.0)


def is_learnable(example, encoding):
    """An ablation can't give every answer."""
    model = encoding.config.model
    if hasattr(model, "mtmsn") and len(example.gold["answers"][0]["strings"]) > 1:
        return False
    if getattr(model, "answers", None) == 0 and example.gold["answers"][0].upper() not in example.inputs["ocr_tokens"]:
        return False
    try:
        return bool(encoding.encode(example.inputs, example.gold))
    except mmreason.InputError:
        return False


def one_of_each_answer_type(pool):
    cues = ["How many (touch|field|ancestries)", "were not", "How many more", "Which|Who"]
    return list(filter(None, (next((e for e in pool if re.search(cue, e.inputs["question"])), None) for cue in cues)))


def unlike_in_picture_and_question(pool):
    chosen = []
    for example in sorted(pool, key=lambda example: "say" not in example.inputs["question"]):
        if all(example.inputs[key] != other.inputs[key] for other in chosen for key in ("image_id", "question")):
            chosen.append(example)
    return chosen[:2] + chosen[-2:]


CHOICES = {"drop": one_of_each_answer_type, "textvqa": unlike_in_picture_and_question}


class Setup:
    def __init__(self, name, recipe):
        torch.manual_seed(0)
        self.task = make_task(name, recipe)
        resolve_parts(self.task.config)
        shrink(self.task.config)
        pool = self.task.generate(120 if name in CHOICES else 40, "contract")
        self.encoding = self.task.encoding_class().learn(self.task.config, pool)
        pool = [example for example in pool if is_learnable(example, self.encoding)]
        pool.sort(key=lambda example: self.encoding.encode(example.inputs)["length"])
        self.examples = CHOICES.get(name, lambda pool: pool[2:18:4])(pool)  # short ones, of different lengths
        if "diagram" in self.examples[0].inputs:
            self.examples[0].inputs["diagram"] = None
        self.rows = [self.encoding.encode(example.inputs, example.gold) for example in self.examples]
        self.encoding.study(self.rows)
        self.network = self.task.build_network(self.encoding)
        self.module = self.task.build_module(self.network, self.encoding).to(DEVICE)
        self.model = Model(self.task, self.encoding, self.network)

    def overfit(self):
        batch = to_device(self.encoding.collate(self.rows), DEVICE)
        optimizer = torch.optim.Adam(self.module.parameters(), 5e-3)
        for step in range(1, 401):
            optimizer.zero_grad()
            self.module.loss(batch).backward()
            torch.nn.utils.clip_grad_norm_(self.module.parameters(), 1.0)
            optimizer.step()
            if step % 20 == 0 and self.score() == 100:
                break
        return self

    def score(self):
        return self.task.score(self.examples, self.model.submissions(self.examples))[self.task.metrics[0]]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def trained(request):
    return Setup(*request.param).overfit()


def assert_same(predictions, others):
    assert [p.answer for p in predictions] == [p.answer for p in others]
    assert [p.confidence for p in predictions] == pytest.approx([p.confidence for p in others], abs=2e-3)


def test_overfits_a_few_examples(trained):
    assert trained.score() == 100


def test_a_batch_gives_what_its_examples_give_alone(trained):
    examples = trained.examples + trained.task.generate(4, "unseen")
    assert_same(trained.model.predict(examples), [trained.model.predict(example) for example in examples])


def test_a_saved_model_predicts_the_same(trained, tmp_path):
    examples = trained.examples + trained.task.generate(4, "unseen")
    trained.model.save(tmp_path / "model")
    loaded = mmreason.load(tmp_path / "model")
    assert [p.to_dict() for p in loaded.predict(examples)] == [p.to_dict() for p in trained.model.predict(examples)]


@pytest.mark.parametrize("precision", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_every_parameter_gets_a_gradient(case, precision):
    setup = Setup(*case)
    for stage, settings in setup.task.config.stages().items():
        if settings.steps:
            setup.module.stage = stage
            setup.module.configure_optimizers()
            batch = to_device(setup.encoding.training_batch(setup.rows, stage, Random(0)), DEVICE)
            with torch.autocast(DEVICE.type, torch.bfloat16, enabled=precision == torch.bfloat16):
                loss = setup.module.loss(batch)
            loss.backward()
    gradients = {name: parameter.grad for name, parameter in setup.module.named_parameters() if parameter.requires_grad}
    assert [name for name, gradient in gradients.items() if gradient is None or not gradient.isfinite().all()] == []
    # timm starts each residual branch at zero, so gradients reach it only from the second step.
    assert [
        name
        for name, gradient in gradients.items()
        if not gradient.any() and ".layer" not in name.partition("vision")[2]
    ] == []

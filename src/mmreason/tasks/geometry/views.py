"""Two ways to lay a problem out for a network: the paper's tokens, and mentions with their relations."""

from collections.abc import Iterable
from typing import NamedTuple

from mmreason.tasks.geometry.features import mention_features, scene_features
from mmreason.tasks.geometry.relations import relate
from mmreason.tasks.geometry.scene import Scene
from mmreason.tasks.geometry.statement import Statement, letters_of


class View(NamedTuple):
    features: list[list[str]]  # each position's embeddings are summed; pre-training masks and predicts the first
    slots: dict[str, int]  # the position of each number and unknown that a program can name
    relations: Iterable[tuple[int, int, str]]


def token_view(statement: Statement) -> View:
    """A number shows only its unknowns, so the network never sees a value."""
    tokens = statement.tokens
    features = []
    for token in tokens:
        words = letters_of(token.text) if token.tag == "NUM" else [token.text]
        features.append([*[*words, "[PAD]", "[PAD]"][:2], f"[{token.tag}]", f"[{token.section}]"])
    slots = {f"N{n}": i for n, i in enumerate(i for i, token in enumerate(tokens) if token.tag == "NUM")}
    for i, token in enumerate(tokens):
        if token.tag == "ARG":
            slots.setdefault(token.text, i)
    return View(features, slots, ())


def mention_view(statement: Statement) -> View:
    """The last position stands for the figure as a whole."""
    scene = Scene(statement)
    slots: dict[str, int] = {}
    for i, mention in enumerate(scene.mentions):
        if mention.slot:
            slots.setdefault(mention.slot, i)
    features = [mention_features(scene, mention) for mention in scene.mentions]
    return View([*features, scene_features(scene)], slots, relate(scene))

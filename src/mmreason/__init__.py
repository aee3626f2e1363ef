"""Reasoning tasks on one set of parts. Names load on first use, so that importing this is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmreason.engine.fit import fit
    from mmreason.engine.model import Model, load
    from mmreason.engine.reproduce import reproduce
    from mmreason.engine.scoring import inspect, score
    from mmreason.errors import InputError
    from mmreason.registry import register

__version__ = "0.4.0"
__all__ = ["InputError", "Model", "fit", "inspect", "load", "register", "reproduce", "score"]

_HOMES = {
    "InputError": "errors",
    "Model": "engine.model",
    "fit": "engine.fit",
    "inspect": "engine.scoring",
    "load": "engine.model",
    "register": "registry",
    "reproduce": "engine.reproduce",
    "score": "engine.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mmreason' has no attribute '{name}'")
    return getattr(import_module(f"mmreason.{_HOMES[name]}"), name)

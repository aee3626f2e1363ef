"""A network's weights as a safetensors file, with a message for each way in which one can be wrong."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from torch import nn

from mmreason.errors import InputError


def save_weights(network: nn.Module, path: Path) -> None:
    path.touch()
    mode = path.stat().st_mode  # the library would make the file private
    try:
        save_model(network, str(path))
    except SafetensorError as error:
        raise OSError(str(error)) from None
    path.chmod(mode)


def load_weights(network: nn.Module, path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is missing, so the model has no weights")
    try:
        missing, unexpected = load_model(network, path, strict=False)
    except SafetensorError as error:
        raise InputError(f"{path} is cut short or damaged ({error}); copy it again") from None
    except RuntimeError as error:
        raise InputError(f"{path} doesn't fit the model's config: {str(error).splitlines()[-1].strip()}") from None
    for names, fault in [(missing, "lacks {} of the model's weights"), (unexpected, "has {} weights of another model")]:
        if names:
            raise InputError(f"{path} {fault.format(len(names))}, such as {min(names)}")

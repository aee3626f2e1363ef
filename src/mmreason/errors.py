"""The error that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data, config or arguments. The CLI prints it and exits with status 2."""


def explain(error: OSError, place: object = "") -> str:
    """The file, or else `place`, and the cause, without Python's numbering."""
    return ": ".join(filter(None, [str(error.filename or place), error.strerror or str(error)]))


def unknown(what: str, name: str, known: Iterable[str], prefix: str = "") -> InputError:
    """An error for a name that isn't among `known`, suggesting the nearest one."""
    options = sorted(known)
    nearest = get_close_matches(name, options, n=1)
    advice = f"did you mean '{prefix}{nearest[0]}'?" if nearest else f"choose from: {', '.join(options)}"
    return InputError(f"unknown {what} '{prefix}{name}'; {advice}")

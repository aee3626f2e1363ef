"""Progress bars and notes. Both go to standard error, and leave standard output to results."""

import logging
import re
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Spells out the characters by which users' text could steer a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], str(text))


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(printable(self.format(record)), file=sys.stderr)


log = logging.getLogger("mmreason")
log.setLevel(logging.INFO)
log.addHandler(_AboveBars())
log.propagate = False


def progress_bar(description: str, items: Iterable[Any] | None = None, **options: Any) -> Any:
    """Appears only once the work has taken a second, and redraws seldom when it goes to a file."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    quiet = not log.isEnabledFor(logging.INFO)
    interval = 0.2 if watched else 20.0
    return tqdm(items, description, delay=1.0, mininterval=interval, maxinterval=60.0, disable=quiet, **options)

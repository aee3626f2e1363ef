"""The little that a run must share between Lightning's processes. With one process, each of these does nothing."""

from collections.abc import Sequence
from typing import Any, TypeVar

from torch import distributed, nn

Item = TypeVar("Item")


def own_share(items: Sequence[Item]) -> Sequence[Item]:
    """Nothing is repeated to even the shares out, so no example counts twice."""
    return items[distributed.get_rank() :: distributed.get_world_size()] if _are_several() else items


def gathered(own: dict[str, Any]) -> dict[str, Any]:
    if not _are_several():
        return own
    shares: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(shares, own)
    return {name: value for share in shares for name, value in share.items()}


def share_buffers(module: nn.Module) -> None:
    """Batch norms drift apart within a step, and the first process's are the ones that are saved."""
    for buffer in module.buffers() if _are_several() else ():
        distributed.broadcast(buffer, 0)


def _are_several() -> bool:
    return distributed.is_available() and distributed.is_initialized()

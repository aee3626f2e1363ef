"""A GRU decoder with additive attention."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from mmreason.nn.attention.additive import AdditiveAttention
from mmreason.nn.decoders.base import Decoder
from mmreason.nn.dropout import Dropout
from mmreason.nn.sequences import Memory, Tensors, check_sizes


def unroll(
    step: Callable[[list[Tensor], Tensors, Tensors], tuple[Tensor, Tensors]],
    sequences: Sequence[Tensor],
    mask: Tensor,
    context: Tensors,
    state: Tensors,
) -> Tensor:
    """Teacher forcing: feeds (B, L, ...) sequences to `step` as (B, 1, ...), leaving out examples that have ended."""
    lengths = mask.sum(1).tolist()
    rows, index, outputs = list(range(len(lengths))), None, []
    for t, given in enumerate(zip(*(sequence.split(1, 1) for sequence in sequences), strict=True)):
        going = [i for i, row in enumerate(rows) if lengths[row] > t]
        if 0 < len(going) <= 0.7 * len(rows):  # copying the context is worth it only for a clear saving
            rows = [rows[i] for i in going]
            index, kept = torch.tensor(rows, device=mask.device), torch.tensor(going, device=mask.device)
            context, state = ({k: v.index_select(0, kept) for k, v in group.items()} for group in (context, state))
        output, state = step([item if index is None else item.index_select(0, index) for item in given], state, context)
        if index is not None:
            output = output.new_zeros(len(lengths), *output.shape[1:]).index_copy(0, index, output)
        outputs.append(output)
    return torch.cat(outputs, 1)


class RecurrentDecoder(Decoder):
    """A decoder whose teacher forcing is a loop over `step`."""

    def forward(self, inputs: Tensor, mask: Tensor, memory: Memory) -> Tensor:
        return unroll(lambda given, *rest: self.step(given[0], *rest), [inputs], mask, *self.start(memory))


class GRUDecoder(RecurrentDecoder):
    """Attends from the previous top state, feeds [input; context] to the GRU, and gives [top state; context]."""

    def __init__(
        self, memory_width: int, relation_width: int = 0, *, width: int = 512, layers: int = 2, dropout: float = 0.2
    ) -> None:
        super().__init__()
        check_sizes(width=width, layers=layers)
        self.width, self.output_width = width, width + memory_width
        self.bridge = nn.Identity() if memory_width == width else nn.Linear(memory_width, width)
        self.attention = AdditiveAttention(width, memory_width, width)
        self.cells = nn.ModuleList(nn.GRUCell(width if i else width + memory_width, width) for i in range(layers))
        self.dropout = Dropout(dropout)

    def start(self, memory: Memory) -> tuple[Tensors, Tensors]:
        context = {"memory": memory.states, "keys": self.attention.keys(memory.states), "mask": memory.mask}
        first = self.bridge(memory.summary)[:, None]
        return context, {f"layer{i}": first for i in range(len(self.cells))}

    def step(self, inputs: Tensor, state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
        weights = self.attention(state[f"layer{len(self.cells) - 1}"], context["keys"], context["mask"]).exp()
        attended = weights @ context["memory"]
        x, following = torch.cat([inputs, attended], -1), {}
        for i, cell in enumerate(self.cells):
            hidden = cell((self.dropout(x) if i else x).flatten(0, 1), state[f"layer{i}"].flatten(0, 1))
            x = following[f"layer{i}"] = hidden.unflatten(0, inputs.shape[:2])
        return torch.cat([x, attended], -1), following

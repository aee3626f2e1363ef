"""A GRU decoder with additive attention."""

import torch
from torch import Tensor, nn

from mmreason.nn.attention.additive import AdditiveAttention
from mmreason.nn.decoders.base import Decoder
from mmreason.nn.dropout import Dropout
from mmreason.nn.sequences import Memory, Tensors, check_sizes


class RecurrentDecoder(Decoder):
    """Teacher forcing as a loop over `step`, which leaves out each example once it has ended."""

    def forward(self, inputs: Tensor, mask: Tensor, memory: Memory) -> Tensor:
        context, state = self.start(memory)
        lengths = mask.sum(1).tolist()
        rows = list(range(len(lengths)))
        outputs = inputs.new_zeros(len(rows), self.output_width)
        steps = []
        for t, step_inputs in enumerate(inputs.unbind(1)):
            going = [i for i, row in enumerate(rows) if lengths[row] > t]
            if 0 < len(going) <= 0.7 * len(rows):  # copying the context is worth it only for a clear saving
                rows = [rows[i] for i in going]
                context, state = ({name: value[going] for name, value in group.items()} for group in (context, state))
            index = torch.tensor(rows, device=inputs.device)
            output, state = self.step(step_inputs[index, None], state, context)
            steps.append(outputs.index_copy(0, index, output[:, 0].to(outputs.dtype)))
        return torch.stack(steps, 1)


class GRUDecoder(RecurrentDecoder):
    """Attends from the previous top state, feeds [input; context] to the GRU, and gives [top state; context]."""

    def __init__(self, memory_width: int, *, width: int = 512, layers: int = 2, dropout: float = 0.2) -> None:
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

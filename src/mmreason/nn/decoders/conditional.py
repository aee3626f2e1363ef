"""The two-GRU decoder with coverage of TAP, ready for posterior attention."""

import torch
from torch import Tensor, nn

from mmreason.nn.attention.additive import AdditiveAttention, Coverage
from mmreason.nn.decoders.recurrent import RecurrentDecoder
from mmreason.nn.dropout import Dropout
from mmreason.nn.reused import reused_product
from mmreason.nn.sequences import Memory, Tensors, check_sizes


class ConditionalGRUDecoder(RecurrentDecoder):
    """One GRU reads the last token, attention follows, and a second GRU reads what was attended to.

    The state's `attended`, (B, K, T), is where the last step looked. It is that step's prior, unless the caller
    puts the posterior there. With `relation_width`, each position is also told how it relates to the place of the
    last written symbol, and a learned gate keeps tokens that aren't written, such as braces, from moving that place.
    """

    def __init__(
        self,
        memory_width: int,
        relation_width: int = 0,
        *,
        width: int = 128,
        attention_width: int = 64,
        output_width: int = 96,
        coverage_kernel: int = 5,
        coverage_channels: int = 8,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        check_sizes(width=width, attention_width=attention_width, output_width=output_width, channels=coverage_channels)
        self.width, self.output_width, self.relation_width = width, output_width, relation_width
        self.bridge = nn.Linear(memory_width, width)
        self.first, self.second = nn.GRUCell(width + memory_width, width), nn.GRUCell(memory_width, width)
        self.attention = AdditiveAttention(width, memory_width, attention_width)
        self.coverage = Coverage(coverage_kernel, coverage_channels)
        self.from_history = nn.Linear(coverage_channels + relation_width, attention_width, bias=False)
        self.read_state = nn.Linear(2 * width, 2 * output_width)
        self.read_memory = nn.Linear(memory_width, 2 * output_width, bias=False)
        self.dropout = Dropout(dropout)
        if relation_width:
            self.written = nn.Linear(width, 1)
            self.read_history = nn.Linear(coverage_channels + relation_width, 2 * output_width, bias=False)

    def start(self, memory: Memory) -> tuple[Tensors, Tensors]:
        states = memory.states
        context = {
            "memory": states,
            "keys": self.attention.keys(states),
            "read": self.read_memory(states),
            "mask": memory.mask,
        }
        if self.relation_width and memory.relations is not None:
            context["relations"] = memory.relations.flatten(2)
        nowhere = torch.zeros_like(memory.mask, dtype=torch.float32)[:, None]
        hidden = self.bridge(memory.summary).tanh()[:, None]
        return context, {"hidden": hidden, "attended": nowhere, "covered": nowhere, "place": nowhere}

    def step(self, inputs: Tensor, state: Tensors, context: Tensors) -> tuple[Tensor, Tensors]:
        _, readings, state = self.attend(inputs, state, context, each_position=False)
        return readings, state

    def attend(
        self, inputs: Tensor, state: Tensors, context: Tensors, each_position: bool
    ) -> tuple[Tensor, Tensor, Tensors]:
        """A step that also gives its (B, K, T) log-prior, and can give a (B, K, T, output_width) output."""
        attended, place = state["attended"], state["place"]
        hidden = _run(self.first, torch.cat([inputs, reused_product(attended, context["memory"])], -1), state["hidden"])
        written = self.written(inputs).sigmoid().float() if self.relation_width else 1.0
        covered = state["covered"] + written * attended
        history = self.coverage(covered)
        if self.relation_width:
            place = place + written * (attended - place)
            offsets = reused_product(place, context["relations"]).unflatten(-1, (-1, self.relation_width))
            history = torch.cat([history, offsets], -1)
        log_prior = self.attention(hidden, context["keys"], context["mask"], self.from_history(history))
        prior = log_prior.exp()
        hidden = _run(self.second, reused_product(prior, context["memory"]), hidden)

        readings = self.read_state(self.dropout(torch.cat([hidden, inputs], -1)))
        if each_position:
            readings = readings[:, :, None] + context["read"][:, None]
        else:
            readings = readings + prior @ context["read"]
        if self.relation_width:
            readings += self.read_history(history if each_position else (prior[:, :, None] @ history)[:, :, 0])
        first, second = readings.chunk(2, -1)
        maxout = first + (second - first).relu_()  # quicker to differentiate than `maximum`
        return log_prior, maxout, {"hidden": hidden, "attended": prior, "covered": covered, "place": place}


def _run(cell: nn.GRUCell, inputs: Tensor, hidden: Tensor) -> Tensor:
    return cell(inputs.flatten(0, 1), hidden.flatten(0, 1)).view_as(hidden)

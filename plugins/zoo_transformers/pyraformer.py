"""Pyraformer (Liu et al. 2022): attention between neighbours, parents and children in a pyramid of time scales."""

from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.batch_norm import TokenBatchNorm
from zoo.nn.dense import Linear
from zoo.nn.embedding import StepEmbedding, build_sinusoids
from zoo.nn.network import Shape
from zoo_transformers.layers import Attention, Layer, LogitAdjustment
from zoo_transformers.options import PyraformerOptions


def compute_level_sizes(steps: int, strides: tuple[int, ...]) -> list[int]:
    """Return the node count of each non-empty level, fine to coarse, for `steps` steps and the `strides` between
    levels.
    """
    return [size for size in accumulate(strides, lambda size, stride: size // stride, initial=steps) if size]


def build_adjacency(sizes: list[int], strides: tuple[int, ...], radius: int) -> Tensor:
    """Return whether each node attends to each other one, with the levels concatenated.

    Args:
        sizes: The node count of each level.
        strides: Children per parent at each level.
        radius: Neighbours on each side within a level.
    """
    starts = list(accumulate(sizes, initial=0))
    linked = torch.block_diag(*(torch.ones(n, n, dtype=torch.bool).triu(-radius).tril(radius) for n in sizes))
    for level in range(len(sizes) - 1):
        children = torch.arange(sizes[level])
        parents = (children // strides[level]).clamp(max=sizes[level + 1] - 1)
        linked[starts[level] + children, starts[level + 1] + parents] = True
    return linked | linked.T


class Coarsen(nn.Module):
    """A convolution whose kernel is its stride: [n, B, D] → [⌊n/stride⌋, B, D]."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.mix = nn.Sequential(Linear(stride * width, width, bias=False), TokenBatchNorm(width), nn.ELU())

    def forward(self, x: Tensor) -> Tensor:
        return self.mix(x[: len(x) - len(x) % self.stride].unflatten(0, (-1, self.stride)).transpose(1, 2).flatten(2))


class PrunedLayer(nn.Module):
    """Computes only `output_nodes` from `input_nodes`: masks over the nodes of the adjacency matrix `linked`."""

    queries: Tensor
    hidden: Tensor

    def __init__(self, options: PyraformerOptions, linked: Tensor, input_nodes: Tensor, output_nodes: Tensor) -> None:
        super().__init__()
        inner = options.head_width and options.head_width * options.heads
        self.layer = Layer(options, Attention(options, inner=inner, bias=False))
        for weight in self.layer.attention.parameters():
            if weight.ndim == 2:
                nn.init.xavier_uniform_(weight)
        self.register_buffer("queries", output_nodes[input_nodes].nonzero()[:, 0], persistent=False)
        self.register_buffer("hidden", ~linked[output_nodes][:, input_nodes], persistent=False)

    def forward(self, nodes: Tensor) -> Tensor:
        bias = nodes.new_zeros(self.hidden.shape).masked_fill(self.hidden, -torch.inf)
        return self.layer(nodes.index_select(0, self.queries), nodes, LogitAdjustment(bias=bias))


class Pyraformer(nn.Module):
    reachable: Tensor

    def __init__(self, shape: Shape, options: PyraformerOptions) -> None:
        super().__init__()
        self.width, sizes = options.width, compute_level_sizes(shape.lookback + 1, options.strides)
        self.embed = StepEmbedding(shape.channels, shape.calendar, options.width, options.dropout)
        self.coarsen = nn.ModuleList(Coarsen(options.bottleneck, r) for r in options.strides[: len(sizes) - 1])
        if self.coarsen:
            self.narrow = Linear(options.width, options.bottleneck)
            self.widen = Linear(options.bottleneck, options.width)
        self.norm = nn.LayerNorm(options.width)

        # Only each level's last node is read, so a layer need only compute those that can still reach one.
        linked = build_adjacency(sizes, options.strides, options.radius)
        needed = [torch.isin(torch.arange(len(linked)), torch.tensor(sizes).cumsum(0) - 1)]
        for _ in range(options.layers):
            needed.insert(0, linked[needed[0]].any(0))
        self.register_buffer("reachable", needed[0].nonzero()[:, 0], persistent=False)
        self.layers = nn.Sequential(*(PrunedLayer(options, linked, *needed[i : i + 2]) for i in range(options.layers)))
        self.head = Linear(len(sizes) * options.width, shape.horizon * shape.channels, bias=False)
        nn.init.xavier_normal_(self.head.weight)

    def build_pyramid(self, x: Tensor, calendar: Tensor) -> Tensor:
        """All nodes, [Σn, B, D]."""
        steps = F.pad(x, (0, 0, 0, 1)).transpose(0, 1)  # a last step of zeros carries the first forecast's date
        position = build_sinusoids(x, len(steps), self.width, 1)[:, None]
        finest = self.embed(steps, calendar[:, : len(steps)].transpose(0, 1), position)
        if not self.coarsen:
            return finest
        _, *levels = accumulate(self.coarsen, lambda level, coarsen: coarsen(level), initial=self.narrow(finest))
        return torch.cat([finest, self.widen(torch.cat(levels))])

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        last = self.layers(self.norm(self.build_pyramid(x, calendar).index_select(0, self.reachable)))  # [levels, B, D]
        return self.head(last.transpose(0, 1).flatten(1)).unflatten(1, (-1, x.shape[2]))

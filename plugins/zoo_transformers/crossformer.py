"""Crossformer (Zhang and Yan 2023): attention along time and across channels, over ever longer segments.

Tokens are [n, C, B, D], for n segments.
"""

import torch
from torch import Tensor, nn

from zoo.nn.dense import FeedForward, Linear
from zoo.nn.network import Shape
from zoo.nn.scales import count_blocks
from zoo_transformers.layers import AddNorm, Attention, Layer
from zoo_transformers.options import CrossformerOptions


class TwoStage(nn.Module):
    """Attention along time, and then across channels by way of a few routers at each position."""

    def __init__(self, segments: int, options: CrossformerOptions) -> None:
        super().__init__()
        self.along_time = Layer(options, inner_dropout=False)
        self.routers = nn.Parameter(torch.randn(options.routers, segments, options.width))
        self.collect = Attention(options)
        self.deliver = Layer(options, inner_dropout=False)

    def forward(self, z: Tensor) -> Tensor:
        steps = z.flatten(1, 2)  # [n, C·B, D]
        channels = self.along_time(steps, steps).view_as(z).transpose(0, 1).flatten(1, 2)  # [C, n·B, D]
        return self.deliver(channels, self.collect(self.routers, channels)).unflatten(1, (len(z), -1)).transpose(0, 1)


class Merge(nn.Module):
    """Joins neighbouring segments in pairs."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.join = nn.Sequential(nn.LayerNorm(2 * width), Linear(2 * width, width))

    def forward(self, z: Tensor) -> Tensor:
        even = torch.cat([z, z[-1:]]) if len(z) % 2 else z
        return self.join(even.unflatten(0, (-1, 2)).movedim(1, 3).flatten(3))


class DecoderLevel(nn.Module):
    def __init__(self, segments: int, options: CrossformerOptions) -> None:
        super().__init__()
        self.two_stage = TwoStage(segments, options)
        self.attention = Attention(options)
        self.attention_norm = AddNorm(options.width, options.dropout)
        self.feed_forward = FeedForward(options.width, options.width, 0)
        self.norm = nn.LayerNorm(options.width)
        self.head = Linear(options.width, options.patch_len)

    def forward(self, z: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """The next state, and this level's part of the forecast. One state may serve the whole batch."""
        z = self.two_stage(z)
        attended = self.attention(z.flatten(1, 2), memory.flatten(1, 2)).unflatten(1, memory.shape[1:3])
        z = self.attention_norm.add(z, attended)
        z = self.norm(z + self.feed_forward(z))
        return z, self.head(z)


class Crossformer(nn.Module):
    def __init__(self, shape: Shape, options: CrossformerOptions) -> None:
        super().__init__()
        self.horizon, self.patch_len = shape.horizon, options.patch_len
        before, ahead = (count_blocks(steps, options.patch_len) for steps in (shape.lookback, shape.horizon))
        self.embed = Linear(options.patch_len, options.width)
        self.position = nn.Parameter(torch.randn(before, shape.channels, 1, options.width))
        self.norm = nn.LayerNorm(options.width)
        self.encoder = nn.ModuleList(
            nn.Sequential(
                Merge(options.width) if level else nn.Identity(), TwoStage(count_blocks(before, 2**level), options)
            )
            for level in range(options.layers)
        )
        self.start = nn.Parameter(torch.randn(ahead, shape.channels, 1, options.width))
        self.decoder = nn.ModuleList(DecoderLevel(ahead, options) for _ in range(options.layers + 1))

    def split_segments(self, x: Tensor) -> Tensor:
        """[B, L, C] → [n, C, B, P]. The oldest is padded, so that no new value is invented."""
        padded = torch.cat([x[:, :1].expand(-1, -x.shape[1] % self.patch_len, -1), x], 1)
        return padded.unflatten(1, (-1, self.patch_len)).permute(1, 3, 0, 2).contiguous()

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        memories = [self.norm(self.embed(self.split_segments(x)) + self.position)]
        for level in self.encoder:
            memories.append(level(memories[-1]))
        z, parts = self.start, []  # the first state ignores the input, so the batch shares it
        for level, memory in zip(self.decoder, memories, strict=True):
            z, part = level(z, memory)
            parts.append(part)
        return torch.stack(parts).sum(0).permute(2, 0, 3, 1).flatten(1, 2)[:, : self.horizon]

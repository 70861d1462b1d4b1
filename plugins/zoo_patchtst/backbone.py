"""PatchTST (Nie et al. 2023): a transformer over patches of each channel, with shared weights."""

import torch
from torch import Tensor, nn

from zoo.nn.batch_norm import TokenBatchNorm
from zoo.nn.dense import FeedForward, Linear
from zoo.nn.dropout import Dropout
from zoo.nn.network import Shape
from zoo.nn.patches import Patches
from zoo.nn.revin import RevIN
from zoo_patchtst.attention import ResidualAttention
from zoo_patchtst.layout import PatchTSTLayout


class EncoderLayer(nn.Module):
    """Residual attention and a feed-forward block, each followed by BatchNorm, sized by `layout`."""

    def __init__(self, layout: PatchTSTLayout) -> None:
        super().__init__()
        self.attention = ResidualAttention(layout.width, layout.heads)
        self.attention_drop = Dropout(1 - (1 - layout.dropout) ** 2)  # the published two dropouts, as one
        self.attention_norm = TokenBatchNorm(layout.width)
        self.feed_forward = FeedForward(layout.width, layout.ff_width, layout.dropout)
        self.drop = Dropout(layout.dropout)
        self.norm = TokenBatchNorm(layout.width)

    def forward(self, tokens: Tensor, scores: Tensor | None) -> tuple[Tensor, Tensor]:
        attended, scores = self.attention(tokens, scores)
        tokens = self.attention_norm(self.attention_drop.add(tokens, attended))
        return self.norm(self.drop.add(tokens, self.feed_forward(tokens))), scores


class IndividualHeads(nn.Module):
    """One linear map per channel, as one batched product: [B, `channels`, `inputs`] → [B, `channels`, `outputs`]."""

    def __init__(self, channels: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(channels, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(channels, 1, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x.transpose(0, 1), self.weight).transpose(0, 1)


class PatchTST(nn.Module):
    """Maps [B, L, C] to [B, H, C], for the lengths in `shape` and the architecture in `layout`."""

    def __init__(self, shape: Shape, layout: PatchTSTLayout) -> None:
        super().__init__()
        self.residual_attention = layout.residual_attention
        self.revin = RevIN(shape.channels, layout.revin_affine, layout.subtract_last)
        self.patches = Patches(shape.lookback, layout.patch_steps, layout.patch_stride, layout.end_padding)
        self.embed = Linear(self.patches.patch_len, layout.width)
        self.position = nn.Parameter(torch.empty(self.patches.count, layout.width).uniform_(-0.02, 0.02))
        self.drop = Dropout(layout.dropout)
        self.layers = nn.ModuleList(EncoderLayer(layout) for _ in range(layout.layers))
        sizes = self.patches.count * layout.width, shape.horizon
        self.head = IndividualHeads(shape.channels, *sizes) if layout.individual else Linear(*sizes)
        self.head_drop = Dropout(layout.head_dropout)

    def forward(self, x: Tensor) -> Tensor:
        return self.revin(x, self._forecast_normalised)

    def encode(self, patches: Tensor) -> Tensor:
        """Map `patches` [B·C, N, P] to tokens [B·C, N, D]."""
        tokens = self.drop(self.embed(patches) + self.position)
        scores = None
        for layer in self.layers:
            tokens, scores = layer(tokens, scores if self.residual_attention else None)
        return tokens

    def _forecast_normalised(self, z: Tensor) -> Tensor:
        tokens = self.encode(self.patches(z.mT).flatten(0, 1).contiguous())
        features = tokens.reshape(len(z), z.shape[2], -1)  # [B, C, N·D]
        return self.head_drop(self.head(features)).mT

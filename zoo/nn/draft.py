"""An encoder-decoder as a multiscale backbone, with one set of weights for all scales."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from zoo.nn.embedding import ScaleEmbedding
from zoo.nn.network import Shape
from zoo.nn.scales import ScaleInput


class DraftStep(nn.Module):
    """Maps a `ScaleInput` to a forecast [B, ℓ + H, C] at its scale.

    Args:
        shape: The lengths, and the numbers of channels and covariates.
        width: Features per embedded step.
        dropout: The embeddings' dropout rate.
        body: Builds a module that maps embedded inputs [L, B, D] and [ℓ + H, B, D] to [ℓ + H, B, C].
    """

    def __init__(self, shape: Shape, width: int, dropout: float, body: Callable[[], nn.Module]) -> None:
        super().__init__()
        self.embed_past = ScaleEmbedding(shape.channels, shape.calendar, width, dropout)
        self.embed_draft = ScaleEmbedding(shape.channels + 1, shape.calendar, width, dropout)
        self.body = body()

    def forward(self, step: ScaleInput) -> Tensor:
        x, label, draft, calendar = (t.transpose(0, 1) for t in (step.x, step.label, step.draft, step.calendar))
        flag = 0.5 if step.first else 1.0  # tells draft rows from label rows
        start = torch.cat([nn.functional.pad(label, (0, 1)), nn.functional.pad(draft, (0, 1), value=flag)])
        past = self.embed_past(x, calendar[: len(x)], step.scale)
        drafted = self.embed_draft(start, calendar[-len(start) :], step.scale)
        return self.body(past, drafted).transpose(0, 1)

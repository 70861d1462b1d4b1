"""Dropout whose CPU masks are cut from random bytes, many times cheaper than torch's Bernoulli draws."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Dropout(nn.Module):
    """Drops features at `rate`. On a CPU the rate, and so the rescaling, is rounded to a multiple of 1/256."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.dropped_bytes = min(max(round(256 * rate), 1), 255)

    def forward(self, x: Tensor) -> Tensor:
        kept, scale = self.apply_mask(x)
        return kept if scale == 1 else kept * scale

    def add(self, residual: Tensor, x: Tensor) -> Tensor:
        """Return `residual` + drop(`x`)."""
        if not self._uses_byte_mask(x):
            return residual + self(x)
        mask, scale = self._draw_byte_mask(x)
        return torch.addcmul(residual, x, mask, value=scale)

    def apply_mask(self, x: Tensor) -> tuple[Tensor, float]:
        """Return drop(`x`) as a tensor and a factor, which the caller can fold into something smaller than `x`."""
        if not self._uses_byte_mask(x):
            return F.dropout(x, self.rate, self.training), 1
        mask, scale = self._draw_byte_mask(x)
        return x * mask, scale

    def _uses_byte_mask(self, x: Tensor) -> bool:
        return self.training and self.rate > 0 and x.is_cpu

    def _draw_byte_mask(self, x: Tensor) -> tuple[Tensor, float]:
        """Return zeros and ones like `x`, and the factor that keeps the mean."""
        # Seeded from torch's generator, so that torch.manual_seed still decides every mask.
        words = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(x.numel() // 8 + 1)
        keep = torch.from_numpy(words.view(np.uint8))[: x.numel()].ge_(self.dropped_bytes)
        return keep.view(x.shape).to(x.dtype), 256 / (256 - self.dropped_bytes)

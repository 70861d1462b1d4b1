"""Cutting a sequence into patches."""

import torch
from torch import Tensor, nn


class Patches(nn.Module):
    """Cuts […, L] into […, N, P].

    Args:
        length: L. If it is under `patch_len`, the patch and the stride shrink to fit.
        patch_len: P.
        stride: Steps between the starts of patches.
        padding: Whether to repeat the newest value for one more patch.
    """

    def __init__(self, length: int, patch_len: int, stride: int, padding: bool) -> None:
        super().__init__()
        if length < patch_len:
            patch_len, stride = length, max(1, stride * length // patch_len)
        self.patch_len, self.stride = patch_len, stride
        self.padding = stride if padding else 0
        # Padding lets the last patch reach the newest step. Without it, the oldest steps are left out.
        self.skipped = 0 if padding else (length - patch_len) % stride
        self.count = (length + self.padding - patch_len) // stride + 1

    def forward(self, x: Tensor) -> Tensor:
        padded = torch.cat([x[..., self.skipped :], x[..., -1:].expand(*x.shape[:-1], self.padding)], -1)
        return padded.unfold(-1, self.patch_len, self.stride)

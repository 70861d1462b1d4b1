"""The encoder learns to restore patches that are hidden from it."""

from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor, nn

from zoo.nn.dropout import Dropout
from zoo_patchtst.backbone import PatchTST
from zoo_patchtst.pretraining.options import PretrainingOptions

_HEAD_DROPOUT = 0.2


def draw_mask(patches: Tensor, share: float) -> Tensor:
    """Return a mask [B, N] for `patches` [B, N, P]: true at all but ⌊(1 − `share`)·N⌋ random patches of each row."""
    kept = min(int((1 - share) * patches.shape[1] + 1e-9), patches.shape[1] - 1)
    return torch.rand(patches.shape[:2], device=patches.device).argsort(1) >= kept


def compute_masked_loss(restored: Tensor, patches: Tensor, mask: Tensor) -> Tensor:
    """Return the mean squared error between `restored` and `patches` where `mask` is true."""
    return ((restored - patches).square().mean(2) * mask).sum() / mask.sum()


def pretrain_encoder(network: PatchTST, windows: Iterator[Tensor], options: PretrainingOptions) -> list[float]:
    """Train the encoder of `network` on `windows` as `options` say, and return each step's loss."""
    restore = nn.Sequential(Dropout(_HEAD_DROPOUT), nn.Linear(options.width, network.patches.patch_len))
    modules = nn.ModuleList([network, restore]).to(network.position).train()
    optimizer = torch.optim.Adam(modules.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, options.pretrain_lr, options.pretrain_steps + 1)
    losses = []
    for z in islice(windows, options.pretrain_steps):
        patches = network.patches(z.mT).flatten(0, 1)  # [B·C, N, P]
        mask = draw_mask(patches, options.mask_share)
        loss = compute_masked_loss(restore(network.encode(patches * ~mask[..., None])), patches, mask)
        loss.backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
    return torch.stack(losses).tolist()

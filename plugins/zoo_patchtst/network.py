"""The registered model: PatchTST with optional decomposition and pretraining."""

from collections.abc import Iterator
from typing import Self, cast

from torch import Tensor, nn

from zoo.nn.decomposition import Decomposition
from zoo.nn.network import Shape
from zoo_patchtst.backbone import PatchTST
from zoo_patchtst.options import PatchTSTOptions
from zoo_patchtst.pretraining.masking import pretrain_encoder
from zoo_patchtst.pretraining.transfer import load_pretrained_encoder


class PatchTSTNetwork(nn.Module):
    """One PatchTST, or one each for the seasonal part and the trend."""

    def __init__(self, shape: Shape, options: PatchTSTOptions) -> None:
        super().__init__()
        self.split = Decomposition((options.moving_average,)) if options.decomposition else None
        self.parts = nn.ModuleList(PatchTST(shape, options) for _ in range(2 if options.decomposition else 1))
        self.options = options
        self._freeze_encoder(options.finetune == "head")

    def before_training(self, windows: Iterator[Tensor]) -> None:
        """Load a pretrained encoder, or pretrain on `windows`: endless normalised batches [B, L, C]."""
        if self.options.pretrained:
            load_pretrained_encoder(self._backbone, self.options)
        if self.options.pretrain_steps:
            self._freeze_encoder(False)
            self.pretraining_losses = pretrain_encoder(self._backbone, windows, self.options)

    def before_epoch(self, epoch: int) -> None:
        """Freeze the encoder if only the head learns in `epoch`."""
        options = self.options
        is_head_only_epoch = options.is_pretrained and epoch < min(options.head_epochs, options.epochs // 3)
        self._freeze_encoder(is_head_only_epoch or options.finetune == "head")

    def after_training(self) -> None:
        """Restore the state that a further fit starts from."""
        self._freeze_encoder(self.options.finetune == "head")

    @property
    def _backbone(self) -> PatchTST:
        return cast(PatchTST, self.parts[0])

    def _freeze_encoder(self, frozen: bool) -> None:
        self.frozen = frozen
        for name, parameter in self._backbone.named_parameters():
            parameter.requires_grad_(not frozen or name.startswith("head."))
        self.train(self.training)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in (self._backbone.drop, self._backbone.layers):
            part.train(mode and not self.frozen)  # or BatchNorm's statistics would still move
        return self

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        if self.split is None:
            return self.parts[0](x)
        seasonal, trend = self.split(x.transpose(0, 1))
        return self.parts[0](seasonal.transpose(0, 1)) + self.parts[1](trend.transpose(0, 1))

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from zoo.errors import InputError
from zoo_patchtst.layout import PatchTSTLayout


class PretrainingOptions(PatchTSTLayout):
    pretrain_steps: NonNegativeInt = 0
    """First train the encoder for this many batches to restore masked patches of the training rows."""
    pretrain_lr: PositiveFloat = 3e-3
    """The peak learning rate of that."""
    mask_share: Annotated[float, Field(gt=0, lt=1)] = 0.4
    """The share of patches that it masks."""
    pretrained: str = ""
    """Start from the encoder of a saved patchtst: the directory of `zoo forecast`, or the file of `model.save`."""
    finetune: Literal["full", "head"] = "full"
    """What learns to forecast after either: the head and then everything, or the head alone."""
    head_epochs: NonNegativeInt = 3
    """In full fine-tuning, the first epochs, in which only the head learns. At most a third of all."""

    @property
    def is_pretrained(self) -> bool:
        return bool(self.pretrain_steps or self.pretrained)

    @property
    def patch_steps(self) -> int:
        return self.patch_len or (12 if self.is_pretrained else super().patch_steps)

    @property
    def patch_stride(self) -> int:
        return self.stride or (self.patch_steps if self.is_pretrained else super().patch_stride)

    @model_validator(mode="before")
    @classmethod
    def _apply_pretraining_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        is_pretrained = values.get("pretrained") or values.get("pretrain_steps") not in (None, 0, "0")
        return {"end_padding": False, "residual_attention": False, **values} if is_pretrained else values

    @model_validator(mode="after")
    def _check_masking(self) -> Self:
        if self.pretrain_steps and (self.patch_stride != self.patch_steps or self.end_padding):
            raise ValueError(
                f"pretraining needs stride={self.patch_steps} and end_padding=false, or a masked patch would show "
                "in its neighbours"
            )
        if self.finetune == "head" and not self.is_pretrained:
            raise ValueError("finetune=head would leave the encoder untrained; set pretrain_steps or pretrained")
        return self

    def files(self) -> list[Path]:
        if not self.pretrained:
            return []
        path = Path(self.pretrained)
        found = [
            file for file in (path / "model/model.json", path / "model.json", Path(f"{path}.ckpt")) if file.is_file()
        ]
        if not found:
            raise InputError(
                f"pretrained={path} is not a saved model: a directory from zoo forecast, or a file from save."
            )
        return found

from typing import Any, Self

from pydantic import PositiveInt, model_validator

from zoo.options.training import NeuralOptions
from zoo.options.types import defaults
from zoo_patchtst.pretraining.options import PretrainingOptions
from zoo_scaleformer.options import ScaleOptions

_GENERAL: dict[str, Any] = {
    "patch_len": 16,
    "layers": 3,
    "width": 128,
    "heads": 16,
    "ff_width": 256,
    "dropout": 0.2,
    "batch_size": 128,
    "schedule": "decay",
    "gentle_start": True,
    "epochs": 100,
    "patience": 20,
}
_SMALL = {"width": 16, "heads": 4, "ff_width": 128, "dropout": 0.3, "patience": None}
_ETTM = {"schedule": "one-cycle", "warmup": 0.4}
_WIDE = {"schedule": "one-cycle", "warmup": 0.2, "patience": 10}
_BY_DATASET: dict[str | None, dict[str, Any]] = {
    "etth1": _SMALL,
    "etth2": _SMALL,
    "ettm1": _ETTM,
    "ettm2": _ETTM,
    "electricity": {**_WIDE, "batch_size": 32},
    "traffic": {**_WIDE, "batch_size": 24},
    "ili": {**_SMALL, "patch_len": 24, "stride": 2, "batch_size": 16, "lr": 2.5e-3, "schedule": "constant"},
}


@defaults(loss="frequency")
class PatchTSTOptions(NeuralOptions, PretrainingOptions):
    decomposition: bool = False
    """Forecast the trend and the rest with a PatchTST each."""
    moving_average: PositiveInt = 25
    """The window of that trend."""

    @model_validator(mode="after")
    def _check_per_channel(self) -> Self:
        if self.per_channel and not self.treats_channels_alike:
            raise ValueError("individual and revin_affine learn weights for each channel, so per_channel must be off")
        return self

    @model_validator(mode="after")
    def _check_pretraining(self) -> Self:
        if self.is_pretrained and (self.decomposition or self.revin_affine or isinstance(self, ScaleOptions)):
            raise ValueError("pretraining goes with none of decomposition, revin_affine and scaleformer")
        return self

    @property
    def treats_channels_alike(self) -> bool:
        return not (self.individual or self.revin_affine)

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        return {**super().paper(dataset), **_GENERAL, **_BY_DATASET.get(dataset, {})}

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int:
        return 104 if dataset == "ili" else 336

"""PatchFEDformerMS: PatchTST as the input layer of FEDformerMS."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, Published, hookimpl
from zoo_hybrid.options import HybridOptions

_THESIS = "the thesis that proposed the hybrid; the last test batch was probably dropped"
_MSE = {
    "traffic": {96: 0.555, 192: 0.569, 336: 0.586, 720: 0.613},
    "weather": {96: 0.218, 192: 0.303, 336: 0.401, 720: 0.655},
    "exchange": {96: 0.122, 192: 0.189, 336: 0.316, 720: 1.290},
    "ili": {24: 2.272, 32: 2.701, 48: 2.745, 64: 2.644},
}


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        name="hybrid",
        summary="PatchFEDformerMS: a PatchTST front end, refined across scales by FEDformer.",
        model="zoo_hybrid.network:Hybrid",
        options=HybridOptions,
        published={
            (dataset, horizon): Published(mse, _THESIS)
            for dataset, by_horizon in _MSE.items()
            for horizon, mse in by_horizon.items()
        },
    )

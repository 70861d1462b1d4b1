"""PatchTST: Nie et al. 2023, "A Time Series is Worth 64 Words"."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, Published, hookimpl
from zoo_patchtst.options import PatchTSTOptions

_RERUN = "a public rerun of PatchTST on every window; its authors report {} with the last test batch dropped"


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        name="patchtst",
        summary="PatchTST: a transformer over patches of each channel.",
        model="zoo_patchtst.network:PatchTSTNetwork",
        options=PatchTSTOptions,
        published={
            ("ili", 24): Published(1.945, _RERUN.format(1.319)),
            ("etth1", 96): Published(0.385, _RERUN.format("0.370")),
            ("etth1", 336): Published(0.440, _RERUN.format(0.422)),
            ("etth2", 336): Published(0.367, _RERUN.format(0.329)),
            ("etth2", 720): Published(0.391, _RERUN.format(0.379)),
        },
    )

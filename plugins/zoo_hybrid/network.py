from dataclasses import replace

from torch import Tensor, nn

from zoo.nn.network import ByScale, Shape
from zoo_fedformer.network import FEDformerStep
from zoo_hybrid.options import HybridOptions
from zoo_patchtst.backbone import PatchTST
from zoo_scaleformer.refinement import Refinement


class Hybrid(nn.Module):
    """PatchTST rewrites the look-back and drafts the forecast; FEDformerMS refines that draft."""

    def __init__(self, shape: Shape, options: HybridOptions) -> None:
        super().__init__()
        self.drafts = options.front_drafts
        self.recent = min(shape.lookback, options.refine_lookback or shape.lookback)
        length = self.recent + (shape.horizon if self.drafts else 0)
        self.front_end = PatchTST(replace(shape, horizon=length), options.front_end)
        shape = replace(shape, lookback=self.recent)
        self.refine = Refinement(shape, options, FEDformerStep(shape, options.backbone))

    def forward(self, x: Tensor, calendar: Tensor) -> ByScale:
        rewritten, draft = self.front_end(x).tensor_split([self.recent], dim=1)  # [B, recent, C], [B, H, C]
        start = x.shape[1] - self.recent
        return self.refine(rewritten, calendar[:, start:], x[:, start:], draft if self.drafts else None)

import pytest
import torch
from torch import nn

from zoo.nn.network import Shape
from zoo_scaleformer.options import ScaleOptions
from zoo_scaleformer.refinement import Refinement

PUBLISHED = ScaleOptions(scales=(16, 8, 4, 2, 1), correction=0)


def build_column(*values):
    return torch.tensor(values, dtype=torch.float32)[None, :, None]


@pytest.mark.parametrize(("lookback", "coarsest"), [(96, 16), (90, 16), (32, 8), (31, 8), (3, 1)])
def test_scales_that_leave_too_few_blocks_are_dropped(lookback, coarsest):
    assert PUBLISHED.get_usable_scales(lookback)[0] == coarsest


class Recorder(nn.Module):
    """Returns the label and the draft, plus 1."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def forward(self, step):
        self.steps.append(step)
        return torch.cat([step.label, step.draft], 1) + 1


def test_the_published_loop_by_hand():
    backbone = Recorder()
    forecasts = Refinement(Shape(8, 4, 1), PUBLISHED, backbone)(build_column(*range(8)), torch.zeros(1, 12, 0))
    coarse, fine = backbone.steps
    assert (coarse.scale, coarse.first, fine.scale, fine.first) == (2, True, 1, False)
    torch.testing.assert_close(coarse.x, build_column(-3, -1, 1, 3))
    torch.testing.assert_close(coarse.label, build_column(1, 3))
    torch.testing.assert_close(coarse.draft, build_column(0, 0))
    torch.testing.assert_close(forecasts[2], build_column(4.5, 4.5))
    draft = build_column(0.75 * 4.5 + 0.25 * 7.5, 4.5, 4.5, 4.5)  # the last label output leaks into the first value
    torch.testing.assert_close(fine.draft, draft - (28 + draft.sum()) / 12)
    torch.testing.assert_close(forecasts[1], draft + 1)

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from zoo.nn.scales import pool_future, pool_past, sample_calendar, upsample_linearly


@given(n=st.integers(1, 40), scale=st.integers(1, 16))
def test_blocks_are_anchored_at_the_origin(n, scale):
    x = torch.randn(2, n, 3)
    torch.testing.assert_close(pool_future(x, scale), torch.stack([b.mean(1) for b in x.split(scale, 1)], 1))
    past = [x[:, max(0, end - scale) : end].mean(1) for end in range(n, 0, -scale)]
    torch.testing.assert_close(pool_past(x, scale), torch.stack(past[::-1], 1))


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_upsampling_is_linear_with_half_sample_alignment(factor):
    y = torch.randn(2, 5, 3)
    torch.testing.assert_close(upsample_linearly(y, factor), F.interpolate(y.mT, scale_factor=factor, mode="linear").mT)


def test_calendar_is_sampled_mid_block_and_clamped():
    assert sample_calendar(torch.arange(10).view(1, 10, 1), 5, 4).flatten().tolist() == [0, 3, 7, 9]

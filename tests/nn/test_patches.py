import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from zoo.nn.patches import Patches


@pytest.mark.parametrize(("length", "count"), [(96, 12), (336, 42), (512, 64), (6, 2), (12, 2)])
def test_patch_counts(length, count):
    assert Patches(length, 16, 8, padding=True)(torch.zeros(length)).shape == (count, min(16, length))


@given(length=st.integers(1, 60), patch=st.integers(1, 20), stride=st.integers(1, 20), padding=st.booleans())
def test_patches_always_hold_the_newest_value(length, patch, stride, padding):
    cut = Patches(length, patch, min(stride, patch), padding)
    patches = cut(torch.arange(length))
    assert len(patches) == cut.count
    assert patches[-1, -1] == length - 1

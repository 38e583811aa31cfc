"""Every shape of learning curve, at every length and with and without noise."""

import pytest

from tests.guidance.curves import SHAPES, assert_racing_keeps_the_score


@pytest.mark.parametrize(("epoch_count", "noise"), [(5, 0), (10, 0.005), (30, 0), (300, 0.005), (1000, 0)])
@pytest.mark.parametrize("shape", SHAPES)
def test_racing_keeps_the_score(shape, epoch_count, noise):
    assert_racing_keeps_the_score(shape, epoch_count, noise, seed_count=5)

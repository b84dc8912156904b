import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from recloop_recommenders.algorithms.neural.cpu import products
from tests.neural import kernels

SIDES = st.integers(1, 70) | st.integers(250, 530)


@pytest.mark.parametrize("per_cell", range(1, products.PER_CELL + 1))
@given(st.integers(0, 999), SIDES, SIDES, SIDES)
def test_products_are_numpys_and_have_the_same_bits_in_any_shape(per_cell, seed, rows, depth, columns):
    random = np.random.default_rng(seed)
    left, right = (
        np.float32(random.normal(size=(rows, depth))),
        np.float32(random.normal(size=(depth, columns))),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(products, "PER_CELL", per_cell)
        found, corner = kernels.three_products(left, right), kernels.three_products(left[-1:], right[:, -1:])

    # Moved off an exact tie, which torch would round to the even neighbour.
    kind = torch.bfloat16 if per_cell == 2 else torch.float32
    nudged = (torch.tensor((side.view(np.int32) | (per_cell - 1)).view(np.float32)) for side in (left, right))
    left, right = (side.to(kind).double() for side in nudged)
    np.testing.assert_allclose(found[0], left @ right, atol=2e-4)
    assert all(np.array_equal(product, found[0]) for product in found)
    assert corner[0].item() == found[0][-1, -1]


@pytest.mark.slow
def test_a_processor_with_no_wide_vectors_multiplies_in_float32():
    program = """if True:
        from tests.neural.kernels import *
        left, right = np.arange(1000.0, 1140).reshape(7, 20), np.eye(20, 40)
        print(products.precision(), all(np.array_equal(p, left @ right) for p in three_products(left, right)))
    """
    options = {"env": os.environ | {"NUMBA_CPU_NAME": "generic"}, "cwd": Path(__file__).parents[2]}
    assert subprocess.check_output([sys.executable, "-c", program], **options).split() == [
        b"float32",
        b"True",
    ]

"""The scalar loops must compile to native loops that copy no array."""

import re

import numpy as np
import pytest

from jaxmotif.seql.kernels import descent, matrix, scan, tree
from jaxmotif.seql.kernels.loops import on_host
from jaxmotif.seql.kernels.tally import tally

INTS, FLOATS, ONE = np.zeros(8192, np.int32), np.zeros(8192, np.float32), np.float32(1)


def lower_descent(values):
    model = descent.Quadratic(matrix.Matrix(INTS, values, INTS), *[FLOATS] * 5, ONE, ONE)
    return descent.coordinate_descent.lower(model, FLOATS, INTS, 5, FLOATS)


SCALAR_LOOPS = {
    "intervals": lambda: tree.intervals.lower(INTS, 5),
    "events": lambda: tree.presence_events.lower(INTS, INTS, 5, row_capacity=1024),
    "scan": lambda: scan.node_sums.lower(scan.Table(*[INTS] * 4), INTS, INTS, nodes=4096),
    "product": lambda: matrix.product.lower(
        matrix.Matrix(INTS, FLOATS, INTS), FLOATS, 0, 5, FLOATS
    ),
    "sums": lambda: matrix.transposed_product.lower(
        matrix.Matrix(INTS, FLOATS, INTS), FLOATS, 0, 5
    ),
    "tally": lambda: tally.lower(INTS, INTS, INTS, 7, 5, size=8192, counts=False),
    "descent": lambda: lower_descent(FLOATS),
    "binary descent": lambda: lower_descent(None),
}


@pytest.mark.parametrize("name", SCALAR_LOOPS)
def test_scalar_loops_are_native_and_copy_nothing(name):
    with on_host():
        computations = SCALAR_LOOPS[name]().compile().as_text().split("\n\n")
    # A body that reduces whole arrays runs once a pass, and may as well copy them.
    inner = "".join(text for text in computations if not re.search("^ENTRY|reduce", text))
    assert not re.findall(r"\[\d{4,}\]\S* copy\(", inner)
    text = "".join(computations)
    # Only the descent's loops over passes and over columns may be left to XLA's runtime.
    assert 0 <= text.count(" while(") - text.count("xla_cpu_small_call") <= 2 * ("descent" in name)
    assert "xla_cpu_small_call" in text

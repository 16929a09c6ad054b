from array import array

import numpy as np
import pytest

from nidor.signal.compression import asinh_curve, compressed
from nidor_fw.novelty import compress
from nidor_fw.responses import TOP


@pytest.mark.parametrize("knee", [3, 700])
def test_every_response_is_compressed_as_the_firmware_does_it(knee):
    curve, responses, out = asinh_curve(knee), [0, *range(TOP + 1)], array("H", [0] * (TOP + 1))
    compress(array("H", responses), array("H", curve), out, 1, 0, TOP + 1)
    assert compressed(np.array([[responses]]), curve, TOP + 1)[0].tolist() == out.tolist()

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, gm, launch

import ascendlab as asc

PROGRAM = Path(__file__).parent / "programs" / "pyasc_rows.py"


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_a_pyasc_program_runs_after_install():
    result = python(
        "-c",
        f"import runpy, ascendlab.pyasc as p; p.install(); p.install(); runpy.run_path({str(PROGRAM)!r}, "
        "run_name='__main__')",
    )
    assert result.stdout == "right, with 48 cores\n", result.stderr


def test_no_asc_package_is_shipped_and_missing_features_are_named():
    assert python("-c", "import ascendlab, sys; ascendlab.jit; print('asc' in sys.modules)").stdout == "False\n"
    assert not (ROOT / "asc").exists()
    assert (
        "get_hccl_context is not modelled"
        in python("-c", "import ascendlab.pyasc as p; p.install(); import asc; asc.get_hccl_context").stderr
    )


class Tensor:
    """The part of a torch tensor that a launch uses."""

    def __init__(self, values, device="cpu"):
        self.values, self.device = values, device

    def detach(self):
        return self

    def numpy(self):
        return self.values


def test_torch_tensors_are_written_in_place():
    y = Tensor(np.zeros(4, np.float32))
    launch(lambda y: gm(y).set_value(2, 5), y)
    assert y.values.tolist() == [0, 0, 5, 0]
    with pytest.raises(TypeError, match="on npu"):
        launch(lambda y: None, Tensor(y.values, "npu"))


def test_numbers_have_pyascs_methods_in_a_closure_and_lines_stay_true():
    seen, unit = [], 4

    @asc.jit
    def kernel(n):
        seen.append((n.ceildiv(unit), (n / 2).cast(asc.int32), asc.ceildiv(n, 2)))
        asc.trap()  # here

    assert "# here" in launch(kernel, 9).findings[0].site.text and seen == [(3, 4, 5)]

"""Under nbval, the C++ lessons skip where there is no compiler, and leave no files behind."""

import shutil
from pathlib import Path

import pytest

from ascendlab import cpp


def pytest_collection_modifyitems(items):
    for item in items:
        needs_compiler = item.path.suffix == ".ipynb" and "%needs_compiler" in item.path.read_text(encoding="utf-8")
        if needs_compiler and (reason := cpp.why_unavailable()):
            item.add_marker(pytest.mark.skip(reason=reason))


def pytest_unconfigure(config):
    """Lesson 19 writes an operator project beside itself, and a wheel takes all that is in this folder."""
    if not hasattr(config, "workerinput"):  # with xdist, wait for the last worker
        shutil.rmtree(Path(__file__).with_name("leaky_op"), ignore_errors=True)

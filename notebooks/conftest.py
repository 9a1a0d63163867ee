"""Under nbval, the C++ lesson skips where there is no compiler."""

import pytest

from ascendlab import cpp


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name == "13_ascend_c.ipynb" and (reason := cpp.why_unavailable()):
            item.add_marker(pytest.mark.skip(reason=reason))

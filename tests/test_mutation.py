import mutation
import numpy as np
import pytest
from helpers import ROOT, E, drain, floats, gm, launch, ub

import ascendlab as asc


def test_every_mutant_is_reported_or_explained_or_still_correct():
    found = list(mutation.results())
    assert [each for each in found if each[3] not in mutation.OUTCOMES] == []
    assert mutation.table(found) in (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "room, count, between, sound",
    [
        (16, 16, drain, True),
        (16, 16, lambda: None, False),
        (16, 16, lambda: (drain(), asc.wait_flag(E.V_MTE3)), False),
        (8, 16, drain, False),
        (24, 24, drain, False),
    ],
    ids=["sound", "race", "deadlock", "past its buffer", "past its array"],
)
def test_a_right_result_does_not_make_a_run_sound(room, count, between, sound):
    def kernel(x):
        asc.data_copy(ub(0, room), gm(x), count)
        between()
        asc.data_copy(gm(x), ub(0, room), count)

    x = floats(16)
    run = launch(kernel, x)
    assert np.array_equal(x, floats(16)) and mutation.is_sound(run, [x]) == sound

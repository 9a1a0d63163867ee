"""The cube core's time estimate, against the published times."""

from dataclasses import replace
from functools import cache

import pytest
from helpers import ROOT

from ascendlab.analysis.costs import Costs
from ascendlab.analysis.timing import Timing
from benchmarks import calibrate_cube, rebuilt_cube

CASES = {case.id: case for case in rebuilt_cube.cases()}
QUICK = "api_0 api_1 l1copy_64x64 l1copy_unaligned tune_4cores server_mixed server_cube_only share_b_off gmm8_1v"


@cache
def prepared(name):
    return calibrate_cube.Prepared(CASES[name])


@pytest.mark.parametrize("name", QUICK.split())
def test_the_manual_has_the_present_estimate(name):
    each = prepared(name)
    row = calibrate_cube.table_row(each, each.predict(Costs()), each.predict(calibrate_cube.without(each.case.group)))
    assert row in (ROOT / "docs/timing.md").read_text(encoding="utf-8").splitlines()


def shortened(name):
    """One tile on each core, with an eighth of K. L2 is still judged for all the tiles."""
    case = CASES[name]
    whole = replace(case.whole, k=1024)
    part = replace(whole, m=whole.cubes * whole.base_m, n=whole.base_n, single_m=whole.base_m, single_n=whole.base_n)
    return calibrate_cube.Prepared(replace(case, whole=whole, part=part)).predict(Costs())["task_us"]


def test_tilings_of_one_product_are_ranked_as_the_hardware_ranks_them():
    names = "api_0", "api_1", "api_3", "api_4", "api_5"
    estimates = {name: shortened(name) for name in names}
    pairs = calibrate_cube.pairs(CASES[name] for name in names)
    assert len(pairs) == 10
    assert [(fast.id, slow.id) for fast, slow, _ in pairs if 1.05 * estimates[fast.id] > estimates[slow.id]] == []


@pytest.mark.parametrize(
    ("fast", "slow"),
    [("l1copy_64x256", "l1copy_64x64"), ("l1copy_64x64", "l1copy_unaligned"), ("server_cube_only", "server_mixed")],
)
def test_short_rows_odd_rows_and_the_server_cost_time(fast, slow):
    assert prepared(slow).predict(Costs())["core_us"] > 1.05 * prepared(fast).predict(Costs())["core_us"]


def test_matmul_starts_once_and_each_message_is_paid_for():
    trace, cost = prepared("share_b_off").trace, Costs()

    def added(name):
        slower = replace(cost, **{name: getattr(cost, name) + 1})
        return [Timing(trace, slower).cores[core].busy[0] - Timing(trace).cores[core].busy[0] for core in range(3)]

    assert added("matmul_start_cycles") == pytest.approx([1, 0, 0])
    assert added("message_cycles") == pytest.approx([2, 0, 0])


@pytest.mark.parametrize("l2_bytes", [2**30, 2**17])
def test_the_misses_worked_out_for_a_whole_product_are_those_of_its_run(l2_bytes, monkeypatch):
    chip = replace(rebuilt_cube.asc.Chip(), l2_bytes=l2_bytes)
    monkeypatch.setattr(rebuilt_cube.asc.Chip, "named", lambda name: chip)
    small = replace(CASES["api_0"].whole, m=256, n=512, k=256, cubes=2, single_m=128, single_n=512)
    missed = calibrate_cube.missed_bytes(small)
    assert small.run().timing.traffic[0] == pytest.approx(sum(missed.values()))
    assert missed[calibrate_cube.B] == 512 * 256 * 2 * (1 if l2_bytes == 2**30 else 2)

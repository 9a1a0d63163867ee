"""What the first release pickled still opens."""

import gzip
import pickle
import re
import subprocess
import sys

import pytest
from released.make_runs import PICKLED, facts

from ascendlab import plots, widgets
from ascendlab.launch.run import FORMAT_VERSION, Run

RUNS = pickle.loads(gzip.decompress(PICKLED.read_bytes()))
ADVICE = r"<div[^>]*><span[^>]*>(cost|next)</span>.*?</div>"
"""The rows that the card has gained."""


@pytest.mark.parametrize("name", RUNS)
def test_it_says_times_and_replays_what_it_did_then(name):
    run, then = RUNS[name]
    then = then | {"card": then["card"].replace("of 196,608 bytes", "of 188,160 usable bytes")}
    for each in (run, pickle.loads(pickle.dumps(run))):
        now = facts(each)
        assert now | {"card": re.sub(ADVICE, "", now["card"])} == then


@pytest.mark.parametrize("name", RUNS)
def test_it_plots_steps_and_exports(name, tmp_path):
    run, _ = RUNS[name]
    assert all(getattr(plots, plot)(run)._repr_png_().startswith(b"\x89PNG") for plot in plots.__all__)
    assert run.trace.cores[0].rows[0].op.name in widgets.step(run).status.value
    run.export_html(tmp_path / "run.html")
    run.export_trace(tmp_path / "run.json")
    assert "MTE2_V id " in (tmp_path / "run.json").read_text()


def test_it_opens_in_a_process_that_has_imported_nothing():
    code = f"import gzip, pickle; print(pickle.load(gzip.open({str(PICKLED)!r}))['cos'][0].findings[0].code)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "partial-block"


def test_a_newer_format_is_refused():
    state = RUNS["cos"][0].__getstate__()
    assert state["format_version"] == FORMAT_VERSION
    with pytest.raises(ValueError, match="newer ascendlab"):
        Run.__new__(Run).__setstate__(state | {"format_version": FORMAT_VERSION + 1})

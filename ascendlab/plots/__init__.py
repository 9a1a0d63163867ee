"""Pictures of a run, drawn from its trace. Each function returns a matplotlib Figure, and draws a failed run too."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from ascendlab.launch import KernelError, Run
from ascendlab.machine.intervals import kind_of
from ascendlab.plots import cores, figure, fonts, matrices, pipes, roofs, ub, vectors
from ascendlab.wording import commas, tr

__all__ = [
    "blocks", "buffers", "chip", "fractals", "lanes", "load", "partition", "passes", "roofline", "timeline", "traffic",
]  # fmt: skip

Runs = Run | Sequence[Run] | Mapping[str, Run]


def as_run(run: Any) -> Run:
    run = run.run if isinstance(run, KernelError) else run
    if not isinstance(run, Run):
        raise TypeError(
            tr("A picture is drawn from the Run that a launch returns, not from {kind}.", kind=kind_of(run))
        )
    return run


def _labelled(runs: Runs) -> tuple[list[Run], list[str]]:
    found = [
        as_run(run)
        for run in (runs.values() if isinstance(runs, Mapping) else runs if isinstance(runs, list | tuple) else [runs])
    ]
    if not found:
        raise ValueError(tr("There are no runs to draw."))
    return found, [str(label) for label in runs] if isinstance(runs, Mapping) else [run.trace.kernel for run in found]


@fonts.legible()
def buffers(run: Run, core: int = 0) -> Figure:
    """A core's UB, or its L1 and L0, by queue, with scratch and free space, and each buffer's state over the run."""
    run = as_run(run)
    return figure.new(
        ub.address_map(run, core) + ub.states(run, core), tr("buffers of {kernel}", kernel=run.trace.kernel)
    )


@fonts.legible()
def partition(run: Run) -> Figure:
    """Which core read and wrote which part of each array, with tiles, tails, gaps, overlaps and overruns."""
    run = as_run(run)
    return figure.new(cores.partition(run), tr("partition of {kernel}", kernel=run.trace.kernel))


@fonts.legible()
def timeline(run: Runs, core: int = 0, *, window: pipes.Window | str | None = None) -> Figure:
    """The estimated work and stalls of each pipe. A list of runs, or a dictionary of them by label, shares one axis.

    `window` is (start, end) in microseconds, or "all". By default a long run shows its first tiles, or its first race.
    """
    runs, labels = _labelled(run)
    return figure.new(pipes.timeline(runs, core, window, labels), tr("timeline of {labels}", labels=commas(labels)))


@fonts.legible()
def roofline(run: Runs) -> Figure:
    """Where each run stands between the limit of the copies and that of the vector pipe, or of the cube."""
    runs, labels = _labelled(run)
    return figure.new(roofs.roofline(runs, labels), tr("roofline of {labels}", labels=commas(labels)))


@fonts.legible()
def traffic(run: Runs) -> Figure:
    """The bytes that each run copies to and from each array, and how many different bytes those are."""
    runs, labels = _labelled(run)
    return figure.new(roofs.traffic(runs, labels), tr("traffic of {labels}", labels=commas(labels)))


@fonts.legible()
def passes(run: Run) -> Figure:
    """Rows per pass against scratch size, for the run's first `adv.rmsnorm` or `adv.layernorm`."""
    run = as_run(run)
    return figure.new(vectors.passes(run), tr("passes of {kernel}", kernel=run.trace.kernel))


@fonts.legible()
def lanes(run: Run, core: int = 0, *, line: int | None = None) -> Figure:
    """The elements that each repeat touches, for the vector instruction on `line`, or else the first with strides."""
    run = as_run(run)
    return figure.new(vectors.lanes(run, core, line), tr("lanes of {kernel}", kernel=run.trace.kernel))


@fonts.legible()
def fractals(run: Run, core: int = 0, *, memory: str = "L1", line: int | None = None) -> Figure:
    """A matrix in ND beside its fractals in L1, L0A, L0B or L0C: the first there, or the first that `line` uses."""
    run = as_run(run)
    return figure.new(
        matrices.fractals(run.trace, core, memory, line), tr("fractals of {kernel}", kernel=run.trace.kernel)
    )


@fonts.legible()
def blocks(run: Run) -> Figure:
    """The end of an input and of an output, element by element, in 32-byte blocks."""
    run = as_run(run)
    return figure.new(cores.blocks(run), tr("blocks of {kernel}", kernel=run.trace.kernel))


@fonts.legible()
def load(run: Run) -> Figure:
    """The bytes that each core moves."""
    run = as_run(run)
    return figure.new(cores.load(run), tr("load of {kernel}", kernel=run.trace.kernel))


@fonts.legible()
def chip(run: Run) -> Figure:
    """The parts of the chip, labelled with what the run made of them."""
    run = as_run(run)
    return figure.new(cores.chip(run), tr("the chip under {kernel}", kernel=run.trace.kernel))

"""What can be judged only when a core, or the whole launch, has ended."""

from typing import TYPE_CHECKING

import numpy as np

from ascendlab.machine import intervals
from ascendlab.machine.dtypes import Array, DataType
from ascendlab.machine.findings import WARNING, Finding
from ascendlab.machine.origins import Origins
from ascendlab.machine.trace import UB

if TYPE_CHECKING:
    from ascendlab.machine.core import Core
    from ascendlab.machine.grid import Grid


def check_registers(core: "Core") -> None:
    registers = core.registers
    left = [("atomic mode", "set_atomic_none()", registers.atomic_site)] if registers.atomic else []
    if registers.mask_site >= 0 and not registers.mask_is_default:
        left.append(("vector mask", "set_mask_norm() and reset_mask()", registers.mask_site))
    for what, remedy, site in left:
        core.report(
            "leak",
            f"the {what} is still set when the kernel ends",
            f"call {remedy} when you are done with it.",
            "It is a register of the core, so the next kernel on that core may inherit it.",
            site=site,
            severity=WARNING,
        )


def finish(grid: "Grid") -> list[Finding]:
    for core, origins in grid.origins:
        _report_non_finite(grid, core, origins)
    for finding, array in grid.overlapping.values():
        if gaps := grid.trace.untouched(array, written=True):
            finding.message += f"; no core writes {grid.arrays[array].slices(gaps)}"
    for finding in grid.findings.values():
        finding.cores = sorted(finding.rows)
        trace = grid.trace.cores[finding.core]
        if finding.row < len(trace.rows) and finding.code != "instruction-limit":
            finding.tile = trace.tiles[finding.row]
    return list(grid.findings.values())


def _values(array: Array, dtype: DataType) -> Array:
    return array[: len(array) // dtype.size * dtype.size].view(dtype.numpy)


def _report_non_finite(grid: "Grid", core: int, origins: Origins) -> None:
    rows = grid.trace.cores[core].rows
    places = [rows.index(origin.row) if origin.row in rows else len(rows) for origin in origins.found]
    finite_inputs = any(origin.from_infinity for origin in origins.found) and _inputs_finite(grid, core)
    for span, addresses, numbers in origins.stored:
        values = _values(grid.gm[span.array], span.dtype)
        indexes = addresses // span.dtype.size
        held = (indexes >= 0) & (indexes < len(values))
        held[held] = ~np.isfinite(values[indexes[held]])
        for number in np.unique(numbers[held]):
            origin = origins.found[number]
            if origin.from_infinity and not finite_inputs:
                continue
            where = indexes[held & (numbers == number)]
            what = "NaN" if np.isnan(values[where[0]]) else "infinity"
            grid.report(
                "non-finite",
                f"{what} reaches {intervals.slices(grid.arrays[span.array].name, intervals.of_indexes(where))}, "
                f"and first appears in {origin.row.op.name}, where {origin.how}",
                "guard the case with compare_scalar and select, or reorder the arithmetic."
                + " A half ends at 65,504: cast to float32 first." * (span.dtype.name == "float16" and what != "NaN"),
                "The device does not trap: the value just flows on.",
                core=core, site=origin.row.site, row=places[number], severity=WARNING,
            )  # fmt: skip


def _inputs_finite(grid: "Grid", core: int) -> bool:
    sources = (span for row in grid.trace.cores[core].rows for span in row.srcs)
    spans = (span for span in sources if span.array != UB and span.dtype.is_float())
    before = [np.frombuffer(data, np.uint8) for data in grid.trace.inputs] if grid.trace.inputs else grid.gm
    return all(
        np.isfinite(_values(before[span.array][start:end], span.dtype)).all()
        for span in spans
        for start, end in span.own_runs()
    )

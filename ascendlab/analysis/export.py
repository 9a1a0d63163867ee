"""The estimated timeline in Chrome's Trace Event format: a process per core, and a thread per pipe."""

import json
from collections.abc import Iterator
from os import PathLike
from typing import Any

from ascendlab.analysis.timing import Timing
from ascendlab.machine.findings import Finding, on_core
from ascendlab.machine.hardware import PIPES, S

FORMAT_VERSION = 1


def write_trace_events(timing: Timing, findings: list[Finding], path: str | PathLike[str]) -> None:
    about = {
        "format_version": FORMAT_VERSION,
        "kernel": timing.trace.kernel,
        "chip": timing.trace.chip.name,
        "note": "Times are estimates from ascendlab's cost model, not measurements.",
        "estimated_task_us": timing.task_us,
    }
    events = [event for core in range(len(timing.cores)) for event in _events(timing, core, findings)]
    text = json.dumps({"traceEvents": events, "displayTimeUnit": "ns", "otherData": about})
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def _events(timing: Timing, number: int, findings: list[Finding]) -> Iterator[dict[str, Any]]:
    core, sites = timing.trace.cores[number], timing.trace.sites

    def at(pipe: int, start: float) -> dict[str, Any]:
        pid = number + 1  # Perfetto keeps 0 for itself
        return {"pid": pid, "tid": pid * 10 + pipe, "ts": round(start, 3)}

    def lasting(pipe: int, start: float, end: float) -> dict[str, Any]:
        return {"ph": "X", **at(pipe, start), "dur": round(round(end, 3) - round(start, 3), 3)}

    yield {
        "ph": "M",
        "name": "process_name",
        **at(S, 0),
        "args": {"name": f"{timing.trace.core_name(number)} (estimate)"},
    }
    for pipe in core.kind.pipes:
        yield {"ph": "M", "name": "thread_name", **at(pipe, 0), "args": {"name": PIPES[pipe]}}
    yield {**lasting(S, *timing.begin_us(number)), "name": "start-up", "cat": "issue"}
    began = {}
    for bar in timing.bars(number):
        row = core.rows[bar.row]
        details = {"line": str(sites[row.site]), "tile": core.tiles[bar.row], "call": core.name_at(bar.row)}
        if row.flag:
            details["flag"] = str(row.flag)
        category = "work" if bar.pipe == row.pipe else "issue"
        began[bar.row] = bar
        yield {**lasting(bar.pipe, bar.start, bar.end), "name": row.op.name, "cat": category, "args": details}
    for stall in timing.stalls(number):
        yield {**lasting(stall.pipe, stall.start, stall.end), "name": f"stall: {stall.cause}", "cat": "stall"}
    for finding in on_core(findings, number):
        if place := began.get(min(finding.rows[number][0], len(core.rows) - 1)):
            details = {"message": finding.message, "line": str(finding.site)}
            instant = {"ph": "i", "s": "t", **at(place.pipe, place.start)}
            yield {**instant, "name": finding.code, "cat": "finding", "args": details}

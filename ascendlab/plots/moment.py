"""One moment of a run, for the stepper: the source line, each buffer's state, and the values in UB and GM."""

import linecache
import textwrap
from dataclasses import replace

from ascendlab.analysis import steps
from ascendlab.analysis.replay import Replay
from ascendlab.launch import Run
from ascendlab.machine.dtypes import DataType, uint8
from ascendlab.machine.hardware import GM, PIPES, UB
from ascendlab.machine.isa import DATA, SET, Span
from ascendlab.machine.memory import Memory
from ascendlab.machine.sites import Site
from ascendlab.machine.trace import FREE
from ascendlab.plots import palette, scene, ub
from ascendlab.plots.scene import Box, Key, Label, Panel

_CELLS, _CONTEXT, _MOST_BUFFERS, _MOST_ARRAYS = 16, 3, 14, 6
_STATE_CELLS = 2.4


class Moments:
    """The steps of one core."""

    def __init__(self, run: Run, core: int) -> None:
        self.run, self.core, self.trace = run, core, run.trace.core(core)
        self.steps = steps.of(self.trace)
        self.replay = None if run.trace.inputs is None else Replay(run.trace, core)

    def site(self, number: int) -> Site:
        return self.run.trace.sites[self.trace.rows[self.steps[number].start].site]

    def describe(self, number: int) -> str:
        """What a step does, in a sentence."""
        step = self.steps[number]
        row, name = self.trace.rows[step.start], self.trace.name_at(step.start)
        pipe = PIPES[row.pipe]
        if self.trace.rows[step[-1]].op.name == "end":
            return "The kernel ends: every pipe finishes its work."
        if self.trace.call_at(step.start):
            return f"{name} issues {sum(self.trace.rows[i].op.kind in DATA for i in step)} instructions of its own."
        if row.op.kind in DATA:
            reads = f" reads {' and '.join(dict.fromkeys(map(self._place, row.srcs)))}" if row.srcs else ""
            writes = f"{' and' if reads else ''} writes {self._place(row.dst)}" if row.dst else ""
            return f"On {pipe}, {name}{reads}{writes}."
        if name == "init_buffer" and row.dst:
            region = self.trace.buffers[row.dst.buffer].region
            return f"{region.name} gets bytes {region.start:,} to {region.end:,} of UB."
        what = f"{name} of {self.trace.buffers[row.dst.buffer].name}" if row.dst else name
        if not row.flag:
            return (
                f"{what}: it has not been used before, so there is nothing to wait for."
                if row.dst
                else f"{what}, on {pipe}."
            )
        if row.op.kind == SET:
            return f"{what}: {pipe} will set the flag {row.flag} when it has finished its work so far."
        return f"{what}: {pipe} will start nothing more until the flag {row.flag} is set."

    def _place(self, span: Span) -> str:
        if span.space == UB:
            return f"{span.dtype.amount(span.count)} in {self.trace.buffers[span.buffer].name}"
        if span.space != GM:
            return self.run.trace.chip.spaces[span.space].name
        return self.run.trace.arrays[span.array].slices(span.runs()) or "nothing"

    def panels(self, number: int) -> list[Panel]:
        step = self.steps[number]
        memory = self.replay.after(step.stop) if self.replay else None
        rows = [row for row in self.trace.rows[step.start : step.stop] if row.op.kind in DATA]
        reads, writes = [span for row in rows for span in row.srcs], [row.dst for row in rows if row.dst]
        tables = (table(step, memory, reads, writes) for table in (self._buffers, self._arrays))
        return [self._source(number), *tables]

    def _source(self, number: int) -> Panel:
        site = self.site(number)
        lines = range(site.line - _CONTEXT, site.line + _CONTEXT + 1)
        texts = [linecache.getline(site.file, line).rstrip() if line > 0 else "" for line in lines]
        texts[_CONTEXT] = texts[_CONTEXT] or site.text
        panel = Panel(self.describe(number), 16 * len(lines), (0, 1), (0, len(lines)))
        panel.boxes.append(Box(0, 1, _CONTEXT, _CONTEXT + 1, palette.tint(palette.YELLOW, 0.5)))
        panel.y_ticks = [(place + 0.5, f"line {line}" if line == site.line else "") for place, line in enumerate(lines)]
        for place, text in enumerate(textwrap.dedent("\n".join(texts)).split("\n")):
            colour = palette.INK if place == _CONTEXT else palette.GREY
            panel.labels.append(
                Label(0.008, place + 0.5, text if len(text) < 112 else text[:110] + "…", "left", colour, mono=True)
            )
        return panel

    def _table(self, title: str, names: list[str]) -> Panel:
        lanes = max(len(names), 1)
        panel = Panel(title, 22 * lanes, (-_STATE_CELLS, _CELLS + 0.6), (0, lanes), framed=False)
        panel.y_ticks = scene.lane_ticks(names, panel.height)
        return panel

    def _buffers(self, step: range, memory: Memory | None, reads: list[Span], writes: list[Span]) -> Panel:
        buffers, colours = self.trace.buffers[:_MOST_BUFFERS], palette.of_regions(self.trace.regions)
        cut = f" (the first {len(buffers)} buffers)" if len(buffers) < len(self.trace.buffers) else ""
        title = f"UB of core {self.core}, after this step{cut}"
        panel = self._table(title, [buffer.name for buffer in buffers])
        panel.keys = [
            Key("read", palette.tint(palette.READ, 0.6)),
            Key("written", palette.tint(palette.WRITE, 0.45)),
            Key("? undefined", palette.PALE),
        ]
        if not memory:
            panel.alert = "This launch is too large for its inputs to be kept, so no values are shown."
        state = {}
        for row in self.trace.rows[: step.stop]:
            if row.dst and row.op.name in ("init_buffer", *steps.STATE_AFTER):
                state[row.dst.buffer] = steps.STATE_AFTER.get(row.op.name, FREE)
        for lane, buffer in enumerate(buffers):
            if lane not in state and buffer.region.kind in ("queue", "tbuf"):
                continue
            kind, colour = buffer.region.kind, colours[buffer.region]
            word = state[lane] if kind == "queue" else {"tbuf": "TBuf"}.get(kind, kind)
            fill, hatch = ub.state_style(word, colour) if kind == "queue" else (colour, None)
            left = -_STATE_CELLS
            panel.boxes.append(Box(left, left + 0.5, lane + 0.15, lane + 0.85, fill, palette.LIGHT, hatch))
            panel.labels.append(Label(-_STATE_CELLS + 0.62, lane + 0.5, word, "left"))
            if memory:
                mine = [span for span in writes + reads if span.space == UB and span.buffer == lane]
                dtype = mine[0].dtype if mine else buffer.region.dtype or uint8
                dtype = dtype if dtype is not uint8 or buffer.region.kind != "scratch" else DataType("float32")
                window = _window(replace(buffer.span, end=buffer.limit, dtype=dtype), mine)
                _draw_values(panel, lane, memory, window, buffer.limit, reads, writes)
        return panel

    def _arrays(self, step: range, memory: Memory | None, reads: list[Span], writes: list[Span]) -> Panel:
        infos = self.run.trace.arrays[:_MOST_ARRAYS]
        panel = self._table("GM", [info.name for info in infos])
        for array, info in enumerate(infos):
            touched = [(i, span) for i in self.trace.gm_rows if (span := self.trace.rows[i].gm) and span.array == array]
            near = [span for index, span in touched if index < step.stop][-1:] or [span for _, span in touched[:1]]
            window = _window(Span(GM, 0, info.nbytes, info.dtype, array=array), near)
            panel.labels.append(
                Label(-_STATE_CELLS, array + 0.5, f"from [{window.start // info.dtype.size:,}]", "left", palette.GREY)
            )
            if memory:
                _draw_values(panel, array, memory, window, info.nbytes, reads, writes)
        return panel


def _window(whole: Span, touched: list[Span]) -> Span:
    """The elements to show: from the start, or from the row of cells where the first of `touched` begins."""
    start, end, size = whole.start, whole.end, whole.dtype.size
    page = _CELLS * size
    if touched and start <= touched[0].start < end:
        start += (touched[0].start - start) // page * page
    shown = max(min(page, end - start), 0) // size * size
    return replace(whole, start=start, end=start + shown, legal_range=(start, end))


def _draw_values(
    panel: Panel, lane: int, memory: Memory, window: Span, end: int, reads: list[Span], writes: list[Span]
) -> None:
    undefined = memory.read_marks(window) if window.space == UB else [0] * window.count
    for cell, (address, value, mark) in enumerate(zip(window.addresses().tolist(), memory.read(window), undefined)):
        element = replace(window, start=address, end=address + window.dtype.size)
        fill = palette.PALE if mark else palette.WHITE
        for spans, colour in ((reads, palette.tint(palette.READ, 0.6)), (writes, palette.tint(palette.WRITE, 0.45))):
            fill = colour if any(span.overlaps(element) for span in spans) else fill
        box = Box(cell, cell + 1, lane + 0.08, lane + 0.92, fill, palette.LIGHT)
        panel.boxes.append(box)
        panel.label_box(box, *(["?"] if mark else [f"{float(value):.{digits}g}" for digits in (4, 3, 2, 1)]), size=10)
    if window.end < end:
        panel.labels.append(Label(_CELLS + 0.35, lane + 0.5, "…"))

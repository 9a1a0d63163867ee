"""One moment of a run, for the stepper: the source line, each buffer's state, and the values in UB and GM."""

import linecache
import re
import textwrap
from bisect import bisect_right
from dataclasses import replace
from typing import Any

from ascendlab.analysis import steps
from ascendlab.analysis.journey import Journey, Place
from ascendlab.analysis.replay import Replay
from ascendlab.launch import Run
from ascendlab.machine.dtypes import DataType, uint8
from ascendlab.machine.hardware import BLOCK, FRACTAL, GM, L0A, L0B, L1, PIPES
from ascendlab.machine.isa import DATA, SET, Span
from ascendlab.machine.memory import Memory
from ascendlab.machine.sites import Site
from ascendlab.machine.trace import FREE
from ascendlab.plots import palette, scene, ub
from ascendlab.plots.scene import Box, Key, Label, Panel
from ascendlab.wording import later, listing, ntr, tr

_CELLS, _ACROSS, _CONTEXT, _MOST_BUFFERS, _MOST_ARRAYS = 16, 8, 3, 14, 6
_STATE_CELLS, _WIDEST_NUMBER, _MOST_PLACES = 1.8, 7, 5
_WORK = {
    (True, True): later("On {pipe}, {name} reads {sources} and writes {target}."),
    (True, False): later("On {pipe}, {name} reads {sources}."),
    (False, True): later("On {pipe}, {name} writes {target}."),
    (False, False): later("On {pipe}, {name}."),
}
"""By whether an instruction has sources, and a target."""


class Moments:
    """The steps of one core."""

    def __init__(self, run: Run, core: int) -> None:
        self.run, self.core, self.trace = run, core, run.trace.core(core)
        self.steps = steps.of(self.trace)
        self.replay = None if run.trace.inputs is None else Replay(run.trace, core)
        self.journey: Journey | None = None

    def follow(self, element: str) -> None:
        """Such as "a[1, 17]", or "" for none."""
        self.journey = Journey(self.run.trace, self.core, element) if element.strip() else None

    def next_move(self, number: int) -> int:
        """The next step that takes the followed element somewhere, or else this one."""
        moves = self.journey.moves if self.journey else []
        row = next((row for row in moves if row >= self.steps[number].stop), None)
        return number if row is None else bisect_right(self.steps, row, key=lambda step: step.start) - 1

    def _places(self, step: range) -> list[Place]:
        return self.journey.after(step.stop) if self.journey else []

    def whereabouts(self, number: int) -> list[str]:
        """A sentence for each of the latest places of the followed element."""
        if not self.journey:
            return []
        name, sentences = self.journey.name, []
        if not self.journey.moves:
            core_name = self.run.trace.core_name(self.core)
            return [tr("{name} stays in GM: {core_name} never copies it.", name=name, core_name=core_name)]
        for span, addresses, copy in self._places(self.steps[number])[-_MOST_PLACES:]:
            if span.space == GM:
                owner, byte = self.run.trace.arrays[span.array].name, int(addresses[0])
            else:
                owner, byte = (
                    self.trace.buffers[span.buffer].name,
                    addresses[0] - self.trace.buffers[span.buffer].span.start,
                )
            where = tr("{memory}, at byte {byte:,} of {owner}", memory=self._memory(span.space), byte=byte, owner=owner)
            if not copy and len(addresses) > 1:
                sentences.append(
                    tr(
                        "{count:,} results made from {name} are in {where} and after.",
                        count=len(addresses), name=name, where=where,
                    )
                )  # fmt: skip
            elif not copy:
                sentences.append(tr("A result made from {name} is in {where}.", name=name, where=where))
            elif span.space in (L1, L0A, L0B):
                block, element = byte % FRACTAL // BLOCK, byte % BLOCK // span.dtype.size
                sentences.append(
                    tr(
                        "{name} is in {where}: fractal {fractal}, block {block}, element {element}.",
                        name=name, where=where, fractal=byte // FRACTAL, block=block, element=element,
                    )
                )  # fmt: skip
            else:
                sentences.append(tr("{name} is in {where}.", name=name, where=where))
        return sentences

    def is_the_end(self, number: int) -> bool:
        return self.steps[number].start >= steps.closing(self.trace)

    def site(self, number: int) -> Site:
        """The end of the kernel stays at the last line that ran."""
        if self.is_the_end(number) and number:
            return self.run.trace.sites[self.trace.rows[self.steps[number].start - 1].site]
        return self.run.trace.sites[self.trace.rows[self.steps[number].start].site]

    def describe(self, number: int) -> str:
        """What a step does, in a sentence."""
        step = self.steps[number]
        row, name = self.trace.rows[step.start], self.trace.name_at(step.start)
        pipe = PIPES[row.pipe]
        if self.is_the_end(number):
            return tr("The kernel ends: every pipe finishes its work.")
        if self.trace.call_at(step.start):
            count = sum(self.trace.rows[i].op.kind in DATA for i in step)
            return ntr(
                "{name} issues {n} instruction of its own.",
                "{name} issues {n} instructions of its own.",
                count,
                name=name,
            )
        if row.op.kind in DATA:
            sources = listing(list(dict.fromkeys(map(self._place, row.srcs))))
            target = self._place(row.dst) if row.dst else ""
            return _WORK[bool(sources), bool(target)].given(pipe=pipe, name=name, sources=sources, target=target)
        if name == "init_buffer" and row.dst:
            region = self.trace.buffers[row.dst.buffer].region
            return tr(
                "{name} gets bytes {start:,} to {end:,} of {memory}.",
                name=region.name, start=region.start, end=region.end, memory=self._memory(region.space),
            )  # fmt: skip
        what = tr("{name} of {buffer}", name=name, buffer=self.trace.buffers[row.dst.buffer].name) if row.dst else name
        if heard := self.trace.heard.get(step.start):
            other = self.run.trace.core_name(heard[-1].core)
            return tr("{what}: S goes on only when it has heard from {core_name}.", what=what, core_name=other)
        if not row.flag:
            return (
                tr("{what}: it has not been used before, so there is nothing to wait for.", what=what)
                if row.dst
                else tr("{what}, on {pipe}.", what=what, pipe=pipe)
            )
        if row.op.kind == SET:
            return tr(
                "{what}: {pipe} will set the flag {flag} when it has finished its work so far.",
                what=what, pipe=pipe, flag=row.flag,
            )  # fmt: skip
        return tr(
            "{what}: {pipe} will start nothing more until the flag {flag} is set.", what=what, pipe=pipe, flag=row.flag
        )

    def _memory(self, space: int) -> str:
        return self.run.trace.chip.spaces[space].name

    def _place(self, span: Span) -> str:
        if span.space != GM and span.buffer >= 0:
            return tr(
                "{amount} in {name}", amount=span.dtype.amount(span.count), name=self.trace.buffers[span.buffer].name
            )
        if span.space != GM:
            return self._memory(span.space)
        return self.run.trace.arrays[span.array].slices(span.runs()) or tr("nothing")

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
        panel.y_ticks = [
            (place + 0.5, tr("line {line}", line=line) if line == site.line else "") for place, line in enumerate(lines)
        ]
        for place, text in enumerate(textwrap.dedent("\n".join(texts)).split("\n")):
            colour = palette.INK if place == _CONTEXT else palette.GREY
            panel.labels.append(
                Label(0.008, place + 0.5, text if len(text) < 112 else text[:110] + "…", "left", colour, mono=True)
            )
        return panel

    def _table(self, title: str, names: list[str]) -> Panel:
        lanes = max(len(names), 1)
        panel = Panel(title, 36 * lanes, (-_STATE_CELLS, _ACROSS + 0.3), (0, lanes), framed=False)
        panel.y_ticks = scene.lane_ticks(names, panel.height)
        return panel

    def _buffers(self, step: range, memory: Memory | None, reads: list[Span], writes: list[Span]) -> Panel:
        buffers, colours = self.trace.buffers[:_MOST_BUFFERS], palette.of_regions(self.trace.regions)
        form = later("{memories} of {core}, after this step")
        if len(buffers) < len(self.trace.buffers):
            form = later("{memories} of {core}, after this step (the first {count} buffers)")
        memories = [
            self._memory(space) for space in sorted({each.span.space for each in buffers}) or self.trace.kind.spaces[:1]
        ]
        title = form.given(memories=listing(memories), core=self.run.trace.core_name(self.core), count=len(buffers))
        panel = self._table(title, [buffer.name for buffer in buffers])
        panel.keys = [
            Key(tr("read"), palette.tint(palette.READ, 0.6)),
            Key(tr("written"), palette.tint(palette.WRITE, 0.45)),
            Key(tr("? undefined"), palette.PALE),
        ]
        panel.keys += (
            [Key(tr("{name}, or made from it", name=self.journey.name), palette.YELLOW)] if self.journey else []
        )
        if not memory:
            panel.alert = tr("This launch is too large for its inputs to be kept, so no values are shown.")
        state = {}
        for row in self.trace.rows[: step.stop]:
            if row.dst and row.op.name in ("init_buffer", *steps.STATE_AFTER):
                state[row.dst.buffer] = steps.STATE_AFTER.get(row.op.name, FREE)
        for lane, buffer in enumerate(buffers):
            if lane not in state and buffer.region.kind in ("queue", "tbuf"):
                continue
            kind, colour = buffer.region.kind, colours[buffer.region]
            word = state[lane] if kind == "queue" else kind
            fill, hatch = ub.state_style(word, colour) if kind == "queue" else (colour, None)
            left = -_STATE_CELLS
            panel.boxes.append(Box(left, left + 0.3, lane + 0.25, lane + 0.75, fill, palette.LIGHT, hatch))
            panel.labels.append(Label(left + 0.38, lane + 0.5, str(ub.WORDS[word]), "left"))
            if memory:
                mine = [span for span in writes + reads if span.space != GM and span.buffer == lane]
                dtype = mine[0].dtype if mine else buffer.region.dtype or uint8
                dtype = dtype if dtype is not uint8 or buffer.region.kind != "scratch" else DataType("float32")
                held = [each for each in self._places(step) if each.span.space != GM and each.span.buffer == lane]
                whole = replace(buffer.span, end=buffer.limit, dtype=held[-1].span.dtype if held else dtype)
                _draw_values(panel, lane, memory, _window(whole, mine, held), buffer.limit, reads, writes, held)
        return panel

    def _arrays(self, step: range, memory: Memory | None, reads: list[Span], writes: list[Span]) -> Panel:
        infos = self.run.trace.arrays[:_MOST_ARRAYS]
        panel = self._table("GM", [info.name for info in infos])
        for array, info in enumerate(infos):
            touched = [(i, span) for i in self.trace.gm_rows if (span := self.trace.rows[i].gm) and span.array == array]
            near = [span for index, span in touched if index < step.stop][-1:] or [span for _, span in touched[:1]]
            held = [each for each in self._places(step) if each.span.array == array]
            window = _window(Span(GM, 0, info.nbytes, info.dtype, array=array), near, held)
            first = tr("from [{start:,}]", start=window.start // info.dtype.size)
            panel.labels.append(Label(-_STATE_CELLS, array + 0.5, first, "left", palette.GREY))
            if memory:
                _draw_values(panel, array, memory, window, info.nbytes, reads, writes, held)
        return panel


def _window(whole: Span, touched: list[Span], held: list[Place]) -> Span:
    """The elements to show: those around the followed one, or else where the first of `touched` begins."""
    start, end, size = whole.start, whole.end, whole.dtype.size
    page, wanted = _CELLS * size, int(held[-1].addresses[0]) if held else touched[0].start if touched else start
    if start <= wanted < end:
        start += (wanted - start) // page * page
    shown = max(min(page, end - start), 0) // size * size
    return replace(whole, start=start, end=start + shown, legal_range=(start, end))


def _draw_values(
    panel: Panel,
    lane: int,
    memory: Memory,
    window: Span,
    end: int,
    reads: list[Span],
    writes: list[Span],
    held: list[Place],
) -> None:
    undefined = memory.read_marks(window) if window.space != GM else [0] * window.count
    for cell, (address, value, mark) in enumerate(zip(window.addresses().tolist(), memory.read(window), undefined)):
        element = replace(window, start=address, end=address + window.dtype.size)
        fill = palette.PALE if mark else palette.WHITE
        for spans, colour in ((reads, palette.tint(palette.READ, 0.6)), (writes, palette.tint(palette.WRITE, 0.45))):
            fill = colour if any(span.overlaps(element) for span in spans) else fill
        fill = palette.YELLOW if any(address in each.addresses for each in held) else fill
        down, across = divmod(cell, _ACROSS)
        top, texts = lane + 0.06 + 0.44 * down, ["?"] if mark else written(value)
        tip = (
            tr("The value at byte {address:,} is undefined.", address=address)
            if mark
            else tr("The value at byte {address:,} is {value!s}.", address=address, value=value)
        )
        panel.boxes.append(box := Box(across, across + 1, top, top + 0.44, fill, palette.LIGHT, tip=tip))
        panel.label_box(box, *texts)
    if window.end < end:
        panel.labels.append(Label(_ACROSS + 0.17, lane + 0.72, "…"))


def written(value: Any) -> list[str]:
    """A number with ever fewer digits, and last a mark that says that there is one."""
    number = float(value)
    whole = [f"{number:.0f}"] if 1000 <= abs(number) < 10**_WIDEST_NUMBER else []
    rounded = [re.sub(r"e\+?(-?)0*", r"e\1", f"{number:.{digits}g}") for digits in (4, 3, 2, 1)]
    return list(dict.fromkeys([*whole, *rounded, "…"]))

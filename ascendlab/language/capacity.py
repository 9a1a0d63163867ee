"""Reports about a memory running out.

For UB, their advice keeps to `Chip.usable_ub_bytes`. A buffer in the reserved part is reported only when a call
overwrites it.
"""

from ascendlab.machine.core import Core
from ascendlab.machine.findings import Finding
from ascendlab.machine.hardware import BLOCK, FRACTAL, L1, UB
from ascendlab.machine.trace import Region
from ascendlab.wording import tr


def code_for(space: int) -> str:
    return "ub-overflow" if space == UB else "memory-overflow"


def room_in(core: Core, space: int) -> int:
    return core.chip.usable_ub_bytes if space == UB else core.chip.spaces[space].nbytes


def report_overflow(core: Core, region: Region) -> None:
    earlier = [each for each in core.trace.regions[:-1] if each.space == region.space]
    if region.kind != "fixed" and any(other.end > core.chip.spaces[region.space].nbytes for other in earlier):
        return
    finding = core.report(code_for(region.space), "", "")
    if not finding.message:
        core.at_end.append(lambda: _describe(core, region, finding))


def _describe(core: Core, region: Region, finding: Finding) -> None:
    """Written when the core ends, since by then every buffer and its type is known."""
    regions = [each for each in core.trace.regions if each.kind != "scratch" and each.space == region.space]
    asked, room = max(each.end for each in regions), room_in(core, region.space)
    memory = core.chip.spaces[region.space].name
    finding.message = tr(
        "`{name}` does not fit in {memory}: {asked:,} bytes asked, {room:,} available",
        name=region.name,
        memory=memory,
        asked=asked,
        room=room,
    )
    if region.space == UB:
        finding.message = tr(
            "`{name}` does not fit: {asked:,} bytes asked, {room:,} available", name=region.name, asked=asked, room=room
        )
    width = max(len(each.name) for each in regions)
    table = [
        f"  {each.name:<{width}}  " + tr("{each.buffers} x {each.buffer_bytes:,} bytes", each=each)
        for each in regions[:12]
    ]
    total, reserved = core.chip.ub_bytes, core.chip.ub_bytes - room
    whole = tr(
        "UB has {total:,} bytes, of which Ascend C reserves the top {reserved:,}.", total=total, reserved=reserved
    )
    rule = tr("The device does not check: it faults at the first access past the end.")
    finding.detail = "\n".join([*table, rule] if region.space != UB else [*table, whole, rule])
    largest = max(regions, key=lambda each: each.buffer_bytes)
    growing = [each for each in regions if each.buffer_bytes * 8 >= largest.buffer_bytes]
    fixed = sum(each.end - each.start for each in regions if each not in growing)
    fits = (room - fixed) * largest.buffer_bytes // sum(each.end - each.start for each in growing)
    fits -= fits % (BLOCK if region.space in (UB, L1) else FRACTAL)
    if region.kind == "fixed" or fits <= 0:
        finding.hint = tr("place the tensors lower, or make them smaller.")
    else:
        elements = f" ({largest.dtype.amount(fits // largest.dtype.size)})" if largest.dtype else ""
        finding.hint = tr(
            "loop over smaller tiles: the largest `{name}` that fits is {fits:,} bytes{elements} a buffer.",
            name=largest.name,
            fits=fits,
            elements=elements,
        )


def need_reserved(core: Core, name: str) -> None:
    """`name` overwrites the top 8 KiB of UB without asking."""
    start = core.chip.reserved_start
    for region in core.trace.regions:
        in_the_way = region.space == UB and start < region.end <= core.chip.ub_bytes
        if in_the_way and region.kind != "scratch" and not region.retired:
            core.report(
                "no-scratch",
                tr(
                    "{name} overwrites the reserved top 8 KiB of UB, and `{other_name}` reaches into it, to byte "
                    "{end:,}",
                    name=name,
                    other_name=core.names.of(region),
                    end=region.end,
                ),
                tr(
                    "keep all buffers within the {usable_ub_bytes:,} bytes that a kernel may use.",
                    usable_ub_bytes=core.chip.usable_ub_bytes,
                ),
                tr(
                    "The call does not ask TPipe for that space, so the device would corrupt the buffer without a word."
                ),
            )
            return

"""One colour-blind-safe palette, Okabe and Ito's. A queue takes the colour of the pipe that serves it."""

from ascendlab.machine.trace import Region

BLUE, GREEN, ORANGE, RED, PURPLE, YELLOW = "#0072B2", "#009E73", "#E69F00", "#D55E00", "#CC79A7", "#F0E442"
INK, GREY, LIGHT, PALE, WHITE = "#222222", "#707070", "#C8C8C8", "#F0F0F0", "#FFFFFF"

PIPES = (GREY, GREEN, BLUE, ORANGE)
"""S, V, MTE2 and MTE3."""
READ, WRITE, FAULT, OVERLAP, SCRATCH = BLUE, ORANGE, RED, PURPLE, PURPLE


def _channels(colour: str) -> list[int]:
    return [int(colour[at : at + 2], 16) for at in (1, 3, 5)]


def tint(colour: str, amount: float) -> str:
    """A colour mixed with white, or for a negative amount with black."""
    toward = 255 if amount > 0 else 0
    return "#" + "".join(f"{round(channel + (toward - channel) * abs(amount)):02X}" for channel in _channels(colour))


def ink_on(fill: str | None) -> str:
    red, green, blue = _channels(fill or WHITE)
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 135 else WHITE


def of_regions(regions: list[Region]) -> dict[Region, str]:
    """Inputs are blues, outputs oranges, the rest greens, and borrowed scratch purple."""
    colours, seen = {}, dict.fromkeys((BLUE, ORANGE, GREEN, SCRATCH), 0)
    for region in regions:
        base = SCRATCH if region.kind == "scratch" else {"VECIN": BLUE, "VECOUT": ORANGE}.get(region.position, GREEN)
        colours[region] = tint(base, (0, 0.45, -0.4, 0.22)[seen[base] % 4])
        seen[base] += 1
    return colours

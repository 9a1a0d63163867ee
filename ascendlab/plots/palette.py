"""One colour-blind-safe palette, Okabe and Ito's. A queue takes the colour of the pipe that serves it."""

from ascendlab.machine.hardware import GM, L1, MTE2, MTE3, UB, Chip, V
from ascendlab.machine.trace import Region

BLUE, GREEN, ORANGE, RED, PURPLE, YELLOW = "#0072B2", "#009E73", "#E69F00", "#D55E00", "#CC79A7", "#F0E442"
INK, GREY, LIGHT, PALE, WHITE = "#222222", "#707070", "#C8C8C8", "#F0F0F0", "#FFFFFF"
SKY = "#56B4E9"
NEUTRALS = {INK: "ink", GREY: "grey", LIGHT: "light", PALE: "pale", WHITE: "paper"}
"""In a browser these follow the theme."""

PIPES = ("#727272", GREEN, BLUE, ORANGE, SKY, PURPLE, "#D8CB20")
"""In the order of `hardware.PIPES`."""
READ, WRITE, FAULT, OVERLAP, SCRATCH = BLUE, ORANGE, RED, PURPLE, PURPLE


def _channels(colour: str) -> list[int]:
    return [int(colour[at : at + 2], 16) for at in (1, 3, 5)]


def tint(colour: str, amount: float) -> str:
    """A colour mixed with white, or for a negative amount with black."""
    toward = 255 if amount > 0 else 0
    return "#" + "".join(f"{round(channel + (toward - channel) * abs(amount)):02X}" for channel in _channels(colour))


def ink_on(fill: str | None) -> str:
    """On a colour it is not one of the `NEUTRALS`, since the colour is the same in every theme."""
    if fill in (None, WHITE, PALE, LIGHT):
        return INK
    red, green, blue = _channels(fill or WHITE)
    return "#111111" if 0.3 * red + 0.59 * green + 0.11 * blue > 135 else "#FEFEFE"


def of_regions(regions: list[Region]) -> dict[Region, str]:
    """In UB, inputs are blues, outputs oranges, the rest greens, and borrowed scratch purple."""
    colours, seen = {}, dict.fromkeys((*PIPES, SCRATCH), 0)
    filling = {route.target: route.pipe for route in reversed(Chip.routes) if route.source != GM or route.target == L1}
    for region in regions:
        pipe = (
            {"VECIN": MTE2, "VECOUT": MTE3}.get(region.position, V)
            if region.space == UB
            else filling.get(region.space, V)
        )
        base = SCRATCH if region.kind == "scratch" else PIPES[pipe]
        colours[region] = tint(base, (0, 0.45, -0.4, 0.22)[seen[base] % 4])
        seen[base] += 1
    return colours

"""A position names a stage in the flow of data. These tables give its memory, and the pipes that its queue orders."""

from ascendlab.language.enums import TPosition
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BIAS, FIX, FIXBUF, GM, L0A, L0B, L0C, L1, MTE1, MTE2, MTE3, UB, M, V
from ascendlab.wording import tr

SPACES = {
    "GM": GM, "CO2": GM, "VECIN": UB, "VECOUT": UB, "VECCALC": UB, "A1": L1, "B1": L1, "C1": L1, "TSCM": L1,
    "A2": L0A, "B2": L0B, "CO1": L0C, "C2": BIAS, "C2PIPE2GM": FIXBUF,
}  # fmt: skip
ENDS = {
    "VECIN": "GM VECIN", "VECOUT": "VECOUT GM", "A1": "GM A1", "B1": "GM B1", "C1": "GM C1", "TSCM": "GM TSCM",
    "A2": "A1 A2", "B2": "B1 B2", "C2": "C1 C2", "CO1": "CO1 CO2", "C2PIPE2GM": "B1 C2PIPE2GM",
}  # fmt: skip
"""Where the data of each kind of `TQue` comes from, and where it goes."""
READY = {
    (GM, UB): (MTE2, V), (UB, GM): (V, MTE3), (UB, UB): (MTE2, MTE3),
    (GM, L1): (MTE2, MTE1), (GM, L0A): (MTE2, M), (GM, L0B): (MTE2, M),
    (L1, L0A): (MTE1, M), (L1, L0B): (MTE1, M), (L1, BIAS): (MTE1, M), (L1, FIXBUF): (MTE1, FIX),
    (L0C, GM): (M, FIX), (L0C, L1): (M, FIX),
}  # fmt: skip
"""By the memories at a queue's two ends: the pipe that fills a buffer, and the pipe that then uses it."""
_NAMES = {each: each.name for each in TPosition}


def name_of(position: TPosition) -> str:
    return _NAMES.get(position) or repr(position)


def local(position: TPosition) -> str:
    """The name of a position that must lie in one of a core's own memories."""
    name = name_of(position)
    if SPACES.get(name, GM) == GM:
        raise NotModelledError(
            tr("A buffer at TPosition.{name} is not modelled: on this chip, no core has such a memory.", name=name)
        )
    return name

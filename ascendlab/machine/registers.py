"""The modes of a core that outlast an instruction. They are read when an instruction is issued."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ascendlab.machine.dtypes import DataType
from ascendlab.machine.isa import Span

FULL_MASK = (1 << 128) - 1


class VectorModes(NamedTuple):
    """What a vector instruction depends on besides its operands, and what it leaves behind for the next."""

    mask: int = FULL_MASK
    """A bit per lane, or in counter mode a number of elements."""
    counter: bool = False
    mask_site: int = -1
    """Where the kernel set the mask or its mode by hand, unless a later instruction has set it since."""
    saturate: bool = False
    last_sum: Span | None = None
    hf32: bool = False
    hf32_ties_to_zero: bool = False
    load_boundary: int = 0
    """These three are the cube's. They are here since a decoded Mmad or tile load depends on them."""


@dataclass(slots=True)
class Registers:
    vector: VectorModes = VectorModes()
    atomic: str = ""
    atomic_dtype: DataType | None = None
    atomic_site: int = -1
    pad_value: float | None = None
    """None until `set_pad_value` is called."""
    deq_scale: np.floating | None = None
    deq_words: Any = None
    """For a cast to 8 bits: one word of scale, offset and sign, or the tensor that holds sixteen."""
    select_site: int = -1
    """Where a `select` last used the compare mask for its own ends, unless the kernel has filled it since."""
    kept: int | None = None
    """How many elements the last `gather_mask` kept."""
    merged: tuple[int, ...] | None = None
    """How many records the last `mrg_sort` took from each list, if it was to stop when one ran out."""
    cube: dict[str, Any] = field(default_factory=dict)
    """The cube core's modes, by the names that their setters give them."""

    def change(self, **modes: object) -> None:
        self.vector = self.vector._replace(**modes)  # type: ignore[arg-type]

    def reset_mask(self) -> None:
        if self.vector[:3] != (FULL_MASK, False, -1):
            self.change(mask=FULL_MASK, counter=False, mask_site=-1)

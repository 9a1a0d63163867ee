"""The modes of a core that outlast an instruction. They are read when an instruction is issued."""

from dataclasses import dataclass

import numpy as np

from ascendlab.machine.dtypes import DataType
from ascendlab.machine.trace import Span

FULL_MASK = (1 << 128) - 1


@dataclass(slots=True)
class Registers:
    mask: int = FULL_MASK
    """A bit per lane, or in counter mode a number of elements."""
    counter: bool = False
    mask_site: int = -1
    """Where the kernel set the mask or its mode by hand, unless a later instruction has set it since."""
    atomic: str = ""
    atomic_dtype: DataType | None = None
    atomic_site: int = -1
    pad_value: float | None = None
    """None until `set_pad_value` is called."""
    deq_scale: np.floating | None = None
    saturate: bool = False
    last_sum: Span | None = None

    @property
    def mask_is_default(self) -> bool:
        return not self.counter and self.mask == FULL_MASK

    def reset_mask(self) -> None:
        self.mask, self.counter, self.mask_site = FULL_MASK, False, -1

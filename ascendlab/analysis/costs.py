"""Every constant of the time estimate, with its unit and origin. docs/timing.md says how well they predict."""

from dataclasses import dataclass

from ascendlab.machine.hardware import BIAS, FIXBUF, L0A, L0B, L1

# Stated by Huawei, or simple arithmetic on its published measurements.
VECTOR_START_CYCLES = 22
"""Before a vector instruction's first repeat. From the vector time of the Add tuning sample."""
VECTOR_FIRST_CYCLES = 38
"""More for a core's first vector instruction. A lone Add takes about 60 cycles beyond its repeats."""
ISSUE_CYCLES = 2
"""For S to issue an instruction. From the scalar time of the same sample on one core."""
COPY_BYTES_PER_CYCLE = 128
"""One core's path to GM, from Huawei's own performance model (mskpp)."""
LOAD_BYTES_PER_CYCLE = {L0A: 256, L0B: 128, L1: 128, BIAS: 32, FIXBUF: 32}
"""Within a cube core, by the memory that is written. From Huawei's table of the cube's peak rates."""
MMAD_START_CYCLES = 10
"""Before an Mmad's first fractal. From the cube's time in the hand-written Matmul sample, whose pipeline is full."""
CUBE_LATENCY_CYCLES = 52
"""From the end of an Mmad, or of a move within a cube core, until a barrier or a flag lets its result be used.
An Mmad that runs alone takes about 62 cycles beyond its fractals."""
LAUNCH_US = 0.5
"""Task time less core time, for a single launch on one core."""

CUBE_TURN_BYTES = 32_768
"""A cube core's long copy asks GM for this much at a time, so that others can pass. The size is our choice."""


@dataclass(frozen=True)
class Costs:
    """The fitted constants. `python -m benchmarks.calibrate` fits them to published times and prints these values."""

    launch_per_core_us: float = 0.201
    """What each core adds to a single launch. Warm launches do not pay it."""
    start_cycles: float = 2570
    """Scalar work before a kernel's first instruction."""
    queue_call_cycles: float = 5.02
    """The bookkeeping of one alloc_tensor, enque, deque or free_tensor."""
    scalar_access_cycles: float = 11.3
    """One get_value or set_value, with the arithmetic that usually surrounds it."""
    vector_latency_cycles: float = 40.7
    """From a vector instruction's last repeat until a barrier or a flag lets its result be used."""
    copy_issue_cycles: float = 18.1
    """The least time between two copies on one pipe."""
    gm_latency_cycles: float = 513
    """Added to a load that misses L2."""
    l2_latency_cycles: float = 222
    """Added to a load that hits L2, and to a store."""
    gm_gb_per_s: float = 1500
    """GM bandwidth, shared by all cores and by reads and writes. Nominally 1,800."""
    l2_gb_per_s: float = 3310
    """L2 bandwidth, shared likewise. Nominally 5,200."""

    # The rest are fitted by `python -m benchmarks.calibrate_cube`, which leaves those above as they are.
    nd_row_cycles: float = 1.88
    """For each row of a matrix that is copied from ND to NZ. A miss in L2 makes it longer, as it does the latency."""
    odd_block_cycles: float = 1.61
    """More for each 32 bytes of such a copy, if its rows in GM are not a whole number of blocks apart."""
    fixpipe_row_cycles: float = 0.641
    """For each row of a result that a fixpipe writes as ND."""
    load_start_cycles: float = 31.9
    """Before a move between a cube core's own memories."""
    matmul_start_cycles: float = 5680
    """Scalar work on a cube core before the Matmul class's first instruction."""
    matmul_step_cycles: float = 82.3
    """The class's scalar work for each copy, load, Mmad and fixpipe."""
    message_cycles: float = 1060
    """For a cube core to take a Matmul call from a vector core."""

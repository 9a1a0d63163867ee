"""The vector cores: memory, pipes, flags, the checks on them, and the trace that a launch leaves.

Read `trace` first (what an instruction is), then `core` (how one is issued), `pipes` and `hazards`.
"""

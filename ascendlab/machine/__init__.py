"""The chip: its cores, memories, pipes and flags, the checks on them, and the trace that a launch leaves.

Read `hardware` (what there is), `isa` (what an instruction is), `ordering` (what must finish first) and then `core`
(how an instruction is issued). docs/architecture.md lists the files in the order in which they build on each other.
"""

"""The model's races and deadlocks against the oracle's."""

from collections import Counter

import oracle
import pytest
from helpers import E, blank, codes, floats, gm, launch, ub
from random_programs import Program
from trace_steps import program_of

import ascendlab as asc

SEEDS = range(1000)
"""About one program in a thousand meets one of the two differences at the end of this file. None of these does."""


@pytest.fixture(scope="module")
def sample():
    programs = {seed: Program(seed) for seed in SEEDS}
    return [(seed, each, each.run(), oracle.judge(each.steps, each.auto_sync)) for seed, each in programs.items()]


def reported(run, *wanted):
    """The pairs of rows that the findings with these codes name."""
    findings = [each for each in run.findings if each.code in wanted]
    return {tuple(sorted([(each.core, each.row), (each.other.core, each.other.row)])) for each in findings}


def within_a_core(verdict):
    return {(one, other) for one, other in verdict.races if one[0] == other[0]}


def between_cores(verdict):
    return verdict.races - within_a_core(verdict)


def test_a_pipe_race_is_reported_on_exactly_the_cores_that_have_one(sample):
    for seed, _, run, verdict in sample:
        cores = {core for each in run.findings if each.code == "pipe-race" for core in each.cores}
        assert cores == {core for (core, _), _ in within_a_core(verdict)}, seed
        assert reported(run, "pipe-race") <= within_a_core(verdict), seed


def test_cores_are_reported_exactly_when_they_race(sample):
    for seed, program, run, verdict in sample:
        pairs = reported(run, "core-race", "duplicate-write")
        assert bool(pairs) == bool(between_cores(verdict)) and pairs <= between_cores(verdict), seed
        for pair in reported(run, "duplicate-write"):
            assert {program.steps[core][index].accesses[0].how for core, index in pair} == {oracle.WRITE}, seed


def test_a_deadlock_is_reported_exactly_when_a_step_never_finishes(sample):
    for seed, _, run, verdict in sample:
        places = {(each.core, each.row) for each in run.findings if each.code == "deadlock"}
        assert bool(places) == bool(verdict.stuck) and places <= verdict.stuck, seed


def test_a_trace_is_judged_as_the_program_that_left_it(sample):
    for seed, program, run, verdict in sample:
        if not verdict.stuck:
            assert oracle.judge(program_of(run.trace), program.auto_sync) == verdict, seed


def waits_before_its_set(steps):
    waits = (index for index, step in enumerate(steps) if step.kind == "wait")
    return any(not any(step.kind == "set" and step.on == steps[at].on for step in steps[:at]) for at in waits)


def test_the_sample_has_plenty_of_each_kind(sample):
    counts = Counter()
    for _, program, run, verdict in sample:
        steps, cores = [step for core in program.steps for step in core], len(program.steps)
        meetings = {step.on for step in steps if step.kind == "sync-all"}
        outcomes = {
            "pipe race": within_a_core(verdict),
            "deadlock": verdict.stuck,
            "clean": not verdict.races and not verdict.stuck,
        }
        features = {
            "auto-sync on": program.auto_sync,
            "auto-sync off": not program.auto_sync,
            "an early wait": any(map(waits_before_its_set, program.steps)),
            "an atomic": any(access.how == oracle.ATOMIC for step in steps for access in step.accesses),
            "sync_all of all cores": cores in meetings,
            "sync_all of some cores": meetings - {cores},
        }
        counts.update((a, b) for a in outcomes for b in features if outcomes[a] and features[b])
        counts.update(name for name in outcomes if outcomes[name])
        counts.update(set(codes(run)))
    assert min(counts[a, b] for a in outcomes for b in features) >= 20, counts
    assert min(counts[name] for name in (*outcomes, "core-race")) >= 100 and counts["duplicate-write"] >= 10, counts


def scalar_access_before_a_held_row(x):
    """V cannot write until the set is issued, and by then S has finished its read."""
    asc.wait_flag(E.MTE2_V)
    asc.duplicate(ub(0, 8), 1.0, 8)
    ub(0, 8).get_value(0)
    asc.set_flag(E.MTE2_V)


def test_auto_sync_makes_that_a_deadlock():
    """Too rare for the sample: S waits for V, which waits for a set that S has yet to issue."""
    whole = program_of(launch(scalar_access_before_a_held_row, floats(8), auto_sync=False).trace)
    assert not oracle.judge(whole, auto_sync=False).stuck and oracle.judge(whole, auto_sync=True).stuck
    assert codes(launch(scalar_access_before_a_held_row, floats(8), auto_sync=True)) == ["deadlock"]


def test_without_auto_sync_that_read_of_an_old_value_is_reported_although_it_is_ordered():
    run = launch(scalar_access_before_a_held_row, floats(8), auto_sync=False)
    assert codes(run)[0] == "pipe-race" and not oracle.judge(program_of(run.trace), auto_sync=False).races


def test_auto_sync_waits_for_all_the_earlier_work_of_a_pipe_and_the_oracle_does_not():
    def kernel(x):
        asc.data_copy(ub(0, 8), gm(x), 8)
        asc.data_copy(ub(32, 8), gm(x), 8)
        ub(32, 8).get_value(0)
        asc.abs(ub(0, 8), ub(0, 8), 8)

    run = launch(kernel, floats(8))
    assert not run.findings and oracle.judge(program_of(run.trace), auto_sync=True).races


def test_a_store_that_never_runs_races_with_nothing():
    def kernel(y):
        if asc.get_block_idx() == 0:
            asc.sync_all(used_cores=1)
            asc.data_copy(ub(), gm(y), 8)
        else:
            asc.wait_flag(E.V_MTE3)
            asc.data_copy(gm(y), ub(), 8)

    assert codes(launch(kernel, blank(8), cores=2)) == ["deadlock"]

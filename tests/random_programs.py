"""Random kernels. Each call is made twice over: as the oracle's step, and as calls of the kernel language."""

import random
from collections import Counter
from functools import partial
from itertools import permutations

import numpy as np
from helpers import F32, gm, launch, ub
from oracle import ATOMIC, MTE2, MTE3, READ, WRITE, Access, S, Step, V

import ascendlab as asc

NAMES = ("S", "V", "MTE2", "MTE3")
EVENTS = list(permutations(range(4), 2))
BLOCK, PER_BLOCK, ARRAYS = 32, 8, 2


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.auto_sync = self.random.random() < 0.5
        cores = self.random.choice([1, 1, 2, 3, 4])
        self.blocks = self.random.choice([4, 6, 12])
        """The size of the UB in use, and of each array."""
        self.care = self.random.choice([0.3, 0.7, 0.95])
        """The chance that an instruction waits for the one before it."""
        meetings = [self.random.choice([0, *range(1, cores + 1)]) for _ in range(self.random.randrange(cores))]
        self.calls = [self._core(core, cores, meetings) for core in range(cores)]
        """For each core, (step, function of the arrays)."""
        self.steps = [[step for step, _ in calls] + [Step("barrier-all", S)] for calls in self.calls]

    def run(self):
        def kernel(*arrays):
            for _, call in self.calls[asc.get_block_idx()]:
                call(arrays)

        size = self.blocks * PER_BLOCK
        arrays = [np.arange(size, dtype=np.float32) + size * number for number in range(ARRAYS)]
        return launch(kernel, *arrays, cores=len(self.calls), auto_sync=self.auto_sync)

    def _core(self, core, cores, meetings):
        chance = self.random.random
        meetings = [used for used in meetings if chance() > 0.03]
        if chance() < 0.05:
            meetings.reverse()
        calls = []
        for used in meetings:
            calls += self._stretch(self.random.randint(0, 2))
            if core < (used or cores):
                calls.append((Step("sync-all", S, on=used or cores), lambda _, n=used: asc.sync_all(used_cores=n)))
        calls += self._stretch(self.random.randint(2, 7) if cores == 1 else self.random.randint(0, 2))
        self._scatter_flags(calls)
        return calls

    def _stretch(self, instructions):
        calls, before = [], None
        for _ in range(instructions):
            makers = [self._load, self._store, self._vector, self._scalar]
            step, call = self.random.choice(makers)()
            if before is not None and self.random.random() < self.care:
                calls += self._ordering(before, step.pipe)
            calls.append((step, call))
            before = step.pipe
        return calls

    def _ordering(self, before, after):
        """Calls that make one pipe wait for another, or that look as if they might."""
        choice = self.random.random()
        if choice < 0.1:
            return [(Step("barrier-all", S), lambda _: asc.pipe_barrier(asc.PipeID.PIPE_ALL))]
        if choice < 0.3:
            between = self.random.choice([pipe for pipe in range(4) if pipe not in (before, after)])
            return flag_pair(before, between, 0) + flag_pair(between, after, 0)
        if choice < 0.4 or before == after:
            pipe = before or self.random.choice([V, MTE2, MTE3])
            return [(Step("barrier", pipe, on=pipe), lambda _: asc.pipe_barrier(asc.PipeID[f"PIPE_{NAMES[pipe]}"]))]
        return flag_pair(before, after, 0)

    def _scatter_flags(self, calls):
        """Flags with ids of their own, anywhere: a wait may come before its set, or have none."""
        ids = Counter()
        for _ in range(self.random.choice([0, 0, 1, 1, 2, 3] if len(calls) > 6 else [0] * 7 + [1])):
            event = self.random.choice(EVENTS)
            ids[event] += 1
            set_call, wait_call = flag_pair(*event, ids[event])
            first, second = sorted(self.random.randint(0, len(calls)) for _ in range(2))
            if self.random.random() < 0.5:
                calls.insert(second, wait_call)
                calls.insert(first, set_call)
            else:
                if self.random.random() < 0.95:
                    calls.insert(min(second, first + 4), set_call)
                calls.insert(first, wait_call)

    def _place(self, blocks):
        return self.random.randint(0, self.blocks - blocks)

    def _load(self):
        blocks, array = self.random.randint(1, 2), self.random.randrange(ARRAYS)
        to, source = self._place(blocks), self._place(blocks)
        step = Step("load", MTE2, (in_blocks(WRITE, None, to, blocks), in_blocks(READ, array, source, blocks)))
        count = blocks * PER_BLOCK
        return step, lambda arrays: asc.data_copy(tile(to, blocks), gm(arrays[array], source * PER_BLOCK), count)

    def _store(self):
        """One or two blocks, perhaps with a block left out between them in GM."""
        blocks, gap, array = self.random.randint(1, 2), self.random.randint(0, 1), self.random.randrange(ARRAYS)
        to, source, atomic = self._place(blocks + gap), self._place(blocks), self.random.random() < 0.35
        starts = [(to + block * (1 + gap)) * BLOCK for block in range(blocks)]
        written = Access(ATOMIC if atomic else WRITE, array, tuple((start, start + BLOCK) for start in starts))

        def call(arrays):
            if atomic:
                asc.set_atomic_add(F32)
            amount = asc.DataCopyParams(blocks, 1, 0, gap) if gap else blocks * PER_BLOCK
            asc.data_copy(gm(arrays[array], to * PER_BLOCK), tile(source, blocks), amount)
            asc.set_atomic_none()

        return Step("store", MTE3, (written, in_blocks(READ, None, source, blocks))), call

    def _vector(self):
        """In place or between separate blocks, over a count that may end inside a block."""
        count = self.random.choice([1, 5, 8, 11, 16])
        blocks = -(-count // PER_BLOCK)
        to, source = self._place(blocks), self._place(blocks)
        if abs(to - source) < blocks:
            source = to
        accesses = in_elements(WRITE, None, to * PER_BLOCK, count), in_elements(READ, None, source * PER_BLOCK, count)
        return Step("vector", V, accesses), lambda _: asc.adds(tile(to, blocks), tile(source, blocks), 1.0, count)

    def _scalar(self):
        array = self.random.choice([None, None, None, *range(ARRAYS)])
        index, how = self._place(1) * PER_BLOCK + self.random.choice([0, 4, 5]), self.random.choice([READ, WRITE])

        def call(arrays):
            tensor = tile(0, self.blocks) if array is None else gm(arrays[array])
            (tensor.get_value if how == READ else partial(tensor.set_value, value=1.0))(index)

        return Step("scalar", S, (in_elements(how, array, index, 1),)), call


def tile(block, blocks):
    return ub(block * BLOCK, blocks * PER_BLOCK)


def in_elements(how, array, first, count):
    return Access(how, array, ((4 * first, 4 * (first + count)),))


def in_blocks(how, array, first, blocks):
    return in_elements(how, array, first * PER_BLOCK, blocks * PER_BLOCK)


def flag_pair(setter, waiter, number):
    event, flag = asc.HardEvent[f"{NAMES[setter]}_{NAMES[waiter]}"], (setter, waiter, number)
    return [
        (Step("set", setter, on=flag), lambda _: asc.set_flag(event, number)),
        (Step("wait", waiter, on=flag), lambda _: asc.wait_flag(event, number)),
    ]

"""The Matmul object that a kernel calls. In cube-only mode it does the work itself, and otherwise asks the server."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ascendlab.language import operands
from ascendlab.language.adv.library import grouped
from ascendlab.language.adv.matmul import batches, checks
from ascendlab.language.adv.matmul.engine import Engine
from ascendlab.language.adv.matmul.product import Product, Tile
from ascendlab.language.adv.matmul.server import Server
from ascendlab.language.adv.matmul.settings import Settings
from ascendlab.language.basic.copies import data_copy
from ascendlab.language.events import barrier
from ascendlab.language.tensors import GlobalTensor, LocalTensor
from ascendlab.machine import cross_core
from ascendlab.machine.core import Core
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BLOCK, MTE2, MTE3, V
from ascendlab.machine.intervals import round_up
from ascendlab.wording import later, tr

_LEFT_OUT = (
    "async_get_tensor_c wait_get_tensor_c get_offset_c set_sparse_index set_self_define_data set_user_def_info".split()
)
Work = Callable[[Engine], None]


class Matmul(Settings):
    """C = A B + bias, for one core's share. The kernel offsets the tensors for each core itself."""

    def iterate(
        self, en_partial_sum: bool = False, sync: bool = True, local_c_matrix: LocalTensor | None = None
    ) -> "Iteration":
        """`with mm.iterate() as count:` runs its block once for each tile, and so does `while mm.iterate():`."""
        return Iteration(lambda: self.next_tile(en_partial_sum, sync, local_c_matrix))

    def next_tile(self, adds: bool = False, sync: bool = True, into: LocalTensor | None = None) -> bool:
        """One `Iterate` of Ascend C."""
        core = self._begin()
        product = self._now or self._start(core)
        if self._done == len(self._tiles):
            return False
        if adds and len(self._tiles) > 1:
            message = tr(
                "en_partial_sum adds to the one tile in L0C, and this share has {count}", count=len(self._tiles)
            )
            core.halt("bad-tiling", message, tr("make base_m and base_n cover the share."))
        tile, self._done = self._tiles[self._done], self._done + 1
        if sync or isinstance(self._worker, Engine):
            self._fetched, self._in_l0c = self._done - 1, product
            with grouped(core, "Matmul.iterate"):
                self._send(core, "iterate", lambda engine: engine.multiply(product, tile, adds, into), keeps=True)
        elif self._done == 1:
            staging, apart = self._workspace(core), product.tiling.base_m * product.tiling.base_n
            works = [_whole_tiles(product, [each], staging[at * apart], 0, True) for at, each in enumerate(self._tiles)]
            self._send(core, "iterate", *works, answered=True)
        return True

    def get_tensor_c(
        self, tensor: Any = None, en_atomic: int = 0, en_sequential_write: bool = False, sync: bool = True,
        optional_tensor: Any = None,
    ) -> GlobalTensor | None:  # fmt: skip
        """Write the tile that `iterate` made: at its place in C, or with `en_sequential_write` packed at the start."""
        core, product, place = self._begin(), self._now, self._fetched
        if optional_tensor is not None:
            raise NotModelledError(tr("get_tensor_c into two tensors at once is not modelled."))
        staged = not sync and isinstance(self._worker, Server) and self._unanswered
        if not product or place >= (len(self._tiles) if staged else self._done):
            core.halt("bad-parameter", tr("get_tensor_c finds no tile to take"), tr("call it once after each iterate."))
        tile, self._fetched = self._tiles[place], place + 1
        with grouped(core, "Matmul.get_tensor_c"):
            if staged and self._staging:
                self._await(core, 1)
                source = self._staging[place * product.tiling.base_m * product.tiling.base_n]
                if type(tensor) is not LocalTensor:
                    return source
                self._fetch(core, tensor, source, round_up(tile.m * product.c_row(tile.n), BLOCK // source.dtype.size))
                return None
            c, held = self._target(core, product, tensor, en_atomic, en_sequential_write), self._in_l0c
            self._send(
                core, "get_tensor_c", lambda engine: engine.write(held, tile, c, en_atomic, en_sequential_write),
                answered=True, keeps=self._fetched < len(self._tiles),
            )  # fmt: skip
            self._finish(core, tensor, c)
        return None

    def iterate_all(
        self, tensor: GlobalTensor | LocalTensor, en_atomic: int = 0, sync: bool = True,
        en_sequential_write: bool | None = None, wait_iterate_all: bool | None = None, fake_msg: bool | None = None,
    ) -> None:  # fmt: skip
        """Compute and write the whole share. With `sync=False, wait_iterate_all=True`, wait for it later."""
        core, packed = self._begin(), bool(en_sequential_write)
        with grouped(core, "Matmul.iterate_all"):
            product = self._start(core)
            c, tiles = self._target(core, product, tensor, en_atomic, packed), [] if fake_msg else self._tiles
            work = _whole_tiles(product, tiles, c, en_atomic, packed)
            self._send(core, "iterate_all", work, answered=bool(sync or wait_iterate_all))
            self._now = None
            if sync:
                self._finish(core, tensor, c)

    def iterate_batch(
        self, tensor: GlobalTensor | LocalTensor, batch_a: int = 0, batch_b: int = 0, en_sequential_write: bool = False,
        matrix_stride_a: int = 0, matrix_stride_b: int = 0, matrix_stride_c: int = 0, en_partial_sum: bool = False,
        en_atomic: int = 0, sync: bool = True, wait_iterate_batch: bool | None = None,
    ) -> None:  # fmt: skip
        """Several products in one call. In cube-only mode `set_batch_num` gives the two numbers, and their places here
        are those of `en_partial_sum` and `en_atomic`.
        """
        core = self._begin()
        if isinstance(self._worker, Engine):
            en_partial_sum, en_atomic = en_partial_sum or bool(batch_a), en_atomic or batch_b
            batch_a, batch_b = self._batch
        if en_partial_sum:
            raise NotModelledError(tr("A batch with en_partial_sum is not modelled."))
        with grouped(core, "Matmul.iterate_batch"):
            self._check(core)
            checks.tensor(core, "C", tensor, self._next.c_type)
            c = tensor[0] if isinstance(tensor, GlobalTensor) else self._mirror(core, tensor)
            work = self._one_batch(core, c, 0, batch_a, batch_b, (matrix_stride_a, matrix_stride_b), en_atomic)
            self._send(core, "iterate_batch", work, answered=bool(sync or wait_iterate_batch))
            if sync:
                self._finish(core, tensor, c)

    def iterate_n_batch(
        self, batch_loop: int, batch_a: int, batch_b: int, en_sequential_write: bool, matrix_stride_a: int = 0,
        matrix_stride_b: int = 0, matrix_stride_c: int = 0, sync: bool = True, wait_iterate_batch: bool = False,
    ) -> None:  # fmt: skip
        """`batch_loop` batches, into what `set_workspace` gave."""
        core, strides = self._begin(), (matrix_stride_a, matrix_stride_b)
        self._check(core)
        c, self._fetched = self._workspace(core), 0
        works = [self._one_batch(core, c, loop, batch_a, batch_b, strides, 0) for loop in range(batch_loop)]
        self._send(core, "iterate_n_batch", *([_in_turn(works)] if wait_iterate_batch else works), answered=True)
        self._await(core, batch_loop * sync)

    def get_batch_tensor_c(
        self, batch_a: int, batch_b: int, en_sequential_write: bool = False, sync: bool = True
    ) -> GlobalTensor:
        """Wait for the next batch of an asynchronous `iterate_n_batch`, and say where it lies."""
        core, self._fetched = self._begin(), self._fetched + 1
        self._await(core, 1)
        return self._workspace(core)[batches.place(self._next, "c", (self._fetched - 1) * max(batch_a, batch_b))[0]]

    def _one_batch(
        self, core: Core, c: GlobalTensor, loop: int, of_a: int, of_b: int, strides: tuple[int, int], atomic: int
    ) -> Work:
        found = list(batches.products(core, self._next, loop, of_a, of_b, strides))
        for each, _ in found:
            checks.operands_in_bounds(core, each)
        return _in_turn([_whole_tiles(each, each.tiles(), c[start], atomic, False) for each, start in found])

    def wait_iterate_all(self) -> None:
        core = self._begin()
        if isinstance(self._worker, Server) and not self._unanswered:
            hint = tr("call iterate_all with sync=False and wait_iterate_all=True first.")
            core.halt("deadlock", tr("this waits for an answer that no call has asked for"), hint)
        self._await(core, 1)

    wait_iterate_batch = wait_iterate_all

    def __getattr__(self, name: str) -> Any:
        if name in _LEFT_OUT:
            raise NotModelledError(tr("Matmul.{name} is not modelled.", name=name))
        raise AttributeError(tr("A Matmul has no {name!r}.", name=name))

    def end(self) -> None:
        """Free the cube core for another Matmul."""
        core, self._now = self._begin(), None
        if isinstance(self._worker, Server):
            self._send(core, "end")

    # Between the calls and the cube core

    def _workspace(self, core: Core) -> GlobalTensor:
        if not self._staging:
            core.halt("bad-parameter", tr("this call has nowhere to put its results"), tr("call set_workspace first."))
        return self._staging

    def _check(self, core: Core) -> None:
        checks.ready(core, self._next)
        self._steps += checks.steps(self._next)
        checks.within_limit(core, self._next, self._steps)
        checks.transposed(core, self._next, self._set_at)

    def _start(self, core: Core) -> Product:
        self._check(core)
        checks.operands_in_bounds(core, self._next)
        self._now = replace(self._next)
        self._tiles, self._done, self._fetched = self._now.tiles(), 0, 0
        return self._now

    def _send(self, core: Core, name: str, *works: Work, answered: bool = False, keeps: bool = False) -> None:
        """If `answered`, the server sets a flag after each piece of work."""
        worker = self._worker
        if isinstance(worker, Engine):
            return _in_turn(list(works))(worker)
        assert worker
        as_one = self._next.a_type.ib_share and self._next.b_type.ib_share  # then the first client asks for both
        clients = worker.clients if as_one else [core.index]

        def all_of_it(engine: Engine) -> None:
            for work in works:
                work(engine)
                if answered:
                    worker.answer(self._answers, *clients)

        self._unanswered += answered * len(works)
        if core.index == clients[0]:
            worker.post(core, f"Matmul.{name}", all_of_it, keeps)

    def _await(self, core: Core, answers: int) -> None:
        for _ in range(min(answers, self._unanswered)):
            self._unanswered -= 1
            cross_core.wait(core, self._answers, later("Matmul's result"))

    def _target(self, core: Core, product: Product, tensor: Any, atomic: int, packed: bool) -> GlobalTensor:
        checks.tensor(core, "C", tensor, product.c_type)
        if atomic not in (0, 1, 2, 3) or (atomic and type(tensor) is LocalTensor):
            message = tr("en_atomic is {atomic}", atomic=atomic)
            core.halt("bad-parameter", message, tr("for C in GM, use 1 to add, 2 for max and 3 for min."))
        if type(tensor) is GlobalTensor:
            if not packed:
                checks.inside_c(core, product, tensor)
            return tensor[0]
        tile = self._tiles[self._fetched - 1 if self._fetched else 0]
        rows, columns = (tile.m, tile.n) if packed else (product.m, product.n)
        needed = (rows - 1) * product.c_row(columns if packed else product.whole_kc or product.whole_n) + columns
        advice = later("en_sequential_write packs a tile, and without it C keeps the length of its rows.")
        operands.local(core, tr("Matmul's {name}", name="C"), tensor, needed, advice=advice)
        barrier(core, MTE3, MTE2)
        return self._mirror(core, tensor)

    def _finish(self, core: Core, tensor: Any, c: GlobalTensor) -> None:
        self._await(core, self._unanswered)
        if type(tensor) is LocalTensor:
            barrier(core, MTE2, MTE3)  # the answer has followed the message
            self._fetch(core, tensor, c, tensor.get_size())

    def _fetch(self, core: Core, tensor: LocalTensor, source: GlobalTensor, count: int) -> None:
        checks.tensor(core, "C", tensor, self._next.c_type)
        data_copy(tensor, source, count)
        barrier(core, V, MTE2)


def _whole_tiles(product: Product, tiles: list[Tile], c: GlobalTensor, atomic: int, packed: bool) -> Work:
    def work(engine: Engine) -> None:
        for tile in tiles:
            engine.multiply(product, tile, unit_flags=product.config.en_unit_flag)
            engine.write(product, tile, c, atomic, packed)

    return work


def _in_turn(works: list[Work]) -> Work:
    def work(engine: Engine) -> None:
        for each in works:
            each(engine)

    return work


class Iteration:
    """It is true if there was a tile to compute. `asc.jit` turns a `with` on it into a loop over that and the rest."""

    def __init__(self, step: Callable[[], bool]) -> None:
        self._step, self._computed = step, step()

    def __bool__(self) -> bool:
        return self._computed

    def __iter__(self) -> Iterator[int]:
        count = 0
        while self._computed:
            yield count
            count, self._computed = count + 1, self._step()

    def __enter__(self, *_: Any) -> int:
        message = tr("Only asc.jit makes a loop of `with mm.iterate()`: write `for count in mm.iterate():` here.")
        raise TypeError(message)

    __exit__ = __enter__

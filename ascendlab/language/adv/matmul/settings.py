"""What a kernel tells a Matmul before it runs."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

from ascendlab.language import numbers
from ascendlab.language.adv.library import grouped
from ascendlab.language.adv.matmul import checks, rules
from ascendlab.language.adv.matmul.engine import Engine
from ascendlab.language.adv.matmul.product import Product, Tile
from ascendlab.language.adv.matmul.server import FIRST_ANSWER, Server
from ascendlab.language.adv.matmul.types import MatmulConfig, MatmulPolicy, MatmulType, TCubeTiling
from ascendlab.language.basic.copies import data_copy
from ascendlab.language.cube import routes
from ascendlab.language.events import barrier
from ascendlab.language.tensors import GlobalAddress, GlobalTensor, LocalTensor, tensor_of
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, uint64
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import L1, MTE3, SYSTEM_WORKSPACE, UB, V
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import later, tr


class Settings:
    def __init__(
        self, a: MatmulType, b: MatmulType, c: MatmulType, bias: MatmulType | None = None,
        matmul_config: MatmulConfig | None = None, matmul_policy: int = 0,
    ) -> None:  # fmt: skip
        core = enter()
        a, b, c, bias = (checks.matmul_type(core, *each) for each in zip(checks.ROLES, (a, b, c, bias or c)))
        checks.types(core, a, b, c)
        self._next = Product(a, b, c, bias, matmul_config or MatmulConfig(), MatmulPolicy(matmul_policy))
        self._now: Product | None = None
        """The product whose tiles are being handed out. `_next` is what the setters change."""
        self._in_l0c = self._next
        self._tiles: list[Tile] = []
        self._done = self._fetched = self._unanswered = 0
        self._worker: Engine | Server | None = None
        self._answers = FIRST_ANSWER
        self._system: Any = None
        self._set_at: dict[str, int] = {}
        self._steps = 0
        self._batch = 1, 1
        self._staging: GlobalTensor | None = None

    def init(self, tiling: Any) -> None:
        """Take a tiling, if `register_matmul` gave none."""
        core, new = enter(), self._next
        if not isinstance(tiling, TCubeTiling):
            message = tr("a Matmul needs a TCubeTiling, not {kind}", kind=kind_of(tiling))
            core.halt("bad-parameter", message, tr("ask get_tiling for one."))
        mdl = new.config.do_multi_data_load
        if fault := rules.broken(tiling, new.a_type, new.b_type, new.bias_type.dtype.size, mdl, core.chip):
            message = tr("in this Matmul's tiling, {fault}", fault=fault[0])
            core.halt("bad-tiling", message, fault[1], tr("The device does not check."))
        new.tiling = t = copy(tiling)
        new.m, new.n, new.k = t.single_core_m, t.single_core_n, t.single_core_k
        self.set_org_shape(t.m, t.n, t.k_a, t.k_b)
        if isinstance(self._worker, Engine):
            self._worker.reserve(new)

    def _set(self, **values: Any) -> None:
        """A new operand or a new size begins the tiles anew."""
        vars(self._next).update(values)
        self._now = replace(self._now, **values) if self._now and values.keys().isdisjoint("abmnk") else None

    def set_tensor_a(self, tensor: GlobalTensor | LocalTensor, transpose: bool = False) -> None:
        """Where this core's rows of A start."""
        self._set(a=self._operand("A", tensor, self._next.a_type), a_transposed=bool(transpose))

    def set_tensor_b(self, tensor: GlobalTensor | LocalTensor, transpose: bool = False) -> None:
        """Where this core's columns of B start."""
        self._set(b=self._operand("B", tensor, self._next.b_type), b_transposed=bool(transpose))

    def set_bias(self, tensor: GlobalTensor | LocalTensor) -> None:
        """One value for each column of the share."""
        checks.bias(self._begin(), self._next)
        self._set(bias=self._operand("the bias", tensor, self._next.bias_type))

    def disable_bias(self) -> None:
        self._set(bias=None)

    def set_tail(self, tail_m: int = -1, tail_n: int = -1, tail_k: int = -1) -> None:
        """A smaller share, for a core at the edge. -1 keeps a size."""
        sizes = {
            name: numbers.whole(enter(), size, later("a size")) for name, size in zip("mnk", (tail_m, tail_n, tail_k))
        }
        self._set(**{name: size for name, size in sizes.items() if size != -1})

    def set_single_shape(self, single_m: int, single_n: int, single_k: int) -> None:
        """The same as `set_tail`."""
        self.set_tail(single_m, single_n, single_k)

    def set_org_shape(
        self, org_m: int, org_n: int, org_ka: int, org_kb: int | None = None, org_kc: int | None = None
    ) -> None:
        """The whole matrices' sizes, which give the lengths of their rows. `org_kc` is C's, if it differs from B's."""
        self._set(whole_m=org_m, whole_n=org_n, whole_ka=org_ka, whole_kb=org_kb or org_ka, whole_kc=org_kc or 0)

    def copy_with(self, position: str, copy: Callable[..., None]) -> None:
        """For the callbacks of C++: `copy(to, matrix, row, column, height, width)` brings blocks to "A1" or "B1"."""
        self._next.callbacks[position] = copy

    def set_quant_scalar(self, quant_scalar: int) -> None:
        """One quantisation word for the fixpipe."""
        self._set(scale=numbers.whole(enter(), quant_scalar, later("a quantisation word")))

    def set_quant_vector(self, quant_vector: GlobalTensor) -> None:
        """A quantisation word for each column of the share."""
        if type(quant_vector) is not GlobalTensor or quant_vector.dtype is not uint64:
            message = tr("set_quant_vector needs a GlobalTensor of uint64")
            enter().halt("bad-dtype", message, tr("pass a word for each column."))
        self._set(scale=quant_vector[0])

    def set_hf32(self, enable_hf32: bool = False, trans_mode: int = 0) -> None:
        """As `set_hf32_mode` and `set_hf32_trans_mode`."""
        self._set(hf32=(bool(enable_hf32), bool(trans_mode)))

    def set_workspace(self, addr: GlobalTensor | GlobalAddress, size: int | None = None) -> None:
        """Where an asynchronous `iterate` leaves its tiles."""
        self._staging = _in_gm(
            addr.get_phy_addr() if isinstance(addr, GlobalTensor) else addr, 0, self._next.c_type.dtype
        )

    def set_batch_num(self, batch_a: int, batch_b: int) -> None:
        self._batch = batch_a, batch_b

    def _begin(self) -> Core:
        core = enter()
        if not self._worker:
            core.halt("bad-parameter", tr("this Matmul is not registered"), tr("call register_matmul first."))
        if not self._next.tiling:
            core.halt("bad-tiling", tr("this Matmul has no tiling"), tr("give one to register_matmul, or to init."))
        return core

    def _operand(self, name: str, tensor: Any, kind: MatmulType) -> Any:
        core = self._begin()
        checks.tensor(core, name, tensor, kind)
        self._set_at[name] = core.site
        if (space := routes.space_of(core, name, tensor)) == L1 and isinstance(self._worker, Server):
            offset = (tensor.addr - tensor.buffer.span.start) // tensor.dtype.size
            return tensor_of(self._worker.behind(core, tensor.buffer), tensor.dtype)[offset]
        if space != UB:
            return tensor[0]
        with grouped(core, "Matmul.set_tensor"):
            barrier(core, MTE3, V)
            data_copy(area := self._mirror(core, tensor), tensor, tensor.get_size())
        return area

    def _mirror(self, core: Core, tensor: LocalTensor) -> GlobalTensor:
        """A cube core cannot reach UB, so each vector core has a copy of its UB in the system workspace."""
        if not isinstance(self._worker, Server):
            message = tr("this Matmul runs on the cube core alone, which has no UB")
            core.halt("bad-route", message, tr("keep its data in GM."))
        start = core.launch.block_index(core.index) * core.chip.ub_bytes
        if start + core.chip.ub_bytes > SYSTEM_WORKSPACE:
            raise NotModelledError(tr("A Matmul that uses UB is not modelled on this many cores: launch fewer blocks."))
        return _in_gm(self._system, start + tensor.addr, tensor.dtype)


def _in_gm(address: GlobalAddress, nbytes_on: int, dtype: DataType) -> GlobalTensor:
    tensor = GlobalTensor()
    tensor.set_global_buffer(GlobalAddress(address.array, address.offset + nbytes_on, dtype))
    return tensor

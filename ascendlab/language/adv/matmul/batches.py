"""A batch is a row of products whose matrices lie at regular places. Here each is computed like any other."""

from collections.abc import Iterator
from dataclasses import replace

from ascendlab.language.adv.matmul.product import Product
from ascendlab.language.adv.matmul.types import CubeFormat, LayoutMode, MatmulType
from ascendlab.machine.core import Core
from ascendlab.machine.errors import NotModelledError
from ascendlab.wording import tr

_AXES = {"a": "b s n g d", "b": "b s n g d", "c": "b s1 n g s2"}


def place(product: Product, name: str, index: int, stride: int = 0) -> tuple[int, int]:
    """Where matrix `index` of "a", "b" or "c" starts, and the length of its rows."""
    kind: MatmulType = getattr(product, f"{name}_type")
    if kind.format == CubeFormat.NZ:
        raise NotModelledError(tr("A batch of matrices in NZ is not modelled: use ND."))
    b, s, n, g, d = (getattr(product.tiling, f"{name}_layout_info_{axis}") for axis in _AXES[name].split())
    if kind.layout == LayoutMode.BSNGD and n * g:
        return index // (n * g) * s * n * g * d + index % (n * g) * d, n * g * d
    if kind.layout == LayoutMode.SBNGD:
        return index * d, b * n * g * d
    shapes = {"a": (product.m, product.k), "b": (product.k, product.n), "c": (product.m, product.c_row(product.n))}
    rows, columns = shapes[name][:: -1 if getattr(product, f"{name}_transposed", False) else 1]
    return index * (stride or rows * columns), columns


def products(
    core: Core, whole: Product, loop: int, of_a: int, of_b: int, strides: tuple[int, int]
) -> Iterator[tuple[Product, int]]:
    """Those of one batch, each with the start of its C. The operand with fewer matrices uses each several times."""
    count, t = max(of_a, of_b), whole.tiling
    if min(of_a, of_b) < 1 or count % min(of_a, of_b):
        message = tr("a batch cannot pair {of_a} matrices of A with {of_b} of B", of_a=of_a, of_b=of_b)
        core.halt("bad-parameter", message, tr("one number must be a multiple of the other."))
    if LayoutMode.NONE in (whole.a_type.layout, whole.b_type.layout):
        message = tr("a batch needs to know how its matrices lie, and a MatmulType has no layout")
        core.halt("bad-parameter", message, tr("give A, B and C one, such as LayoutMode.NORMAL."))
    if whole.c_type.layout != LayoutMode.NORMAL and t.c_layout_info_g < max(t.a_layout_info_g, t.b_layout_info_g):
        raise NotModelledError(tr("A batch that sums over the G axis is not modelled."))
    for index in range(loop * count, (loop + 1) * count):
        a, a_row = place(whole, "a", index * of_a // count, strides[0])
        b, b_row = place(whole, "b", index * of_b // count, strides[1])
        c, c_row = place(whole, "c", index)
        bias = whole.bias and whole.bias[index * whole.n * whole.config.is_bias_batch]
        rows = {"whole_m": a_row, "whole_ka": a_row, "whole_n": b_row, "whole_kb": b_row, "whole_kc": c_row}
        yield replace(whole, a=whole.a[a], b=whole.b[b], bias=bias, **rows), c  # type: ignore[arg-type]

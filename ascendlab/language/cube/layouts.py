"""How a matrix lies in memory.

A name gives the order of the fractals, then the order inside one: Z by rows, N by columns.
A fractal is 16 rows of one 32-byte block. `size` is the bytes of an element.
"""

from functools import cache

from ascendlab.machine.hardware import BLOCK, FRACTAL
from ascendlab.machine.intervals import round_up
from ascendlab.machine.patterns import Axis, Matrix


@cache
def nd(rows: int, columns: int, row_length: int, size: int) -> Matrix:
    """Row after row, as in GM."""
    return Matrix(Axis.of(rows, row_length * size), Axis.of(columns, size), size)


@cache
def nz(rows: int, columns: int, pitch: int, size: int, width: int = 0) -> Matrix:
    """Strips one block wide, `pitch` rows apart, as in L1. In L0C a strip is 16 elements wide, whatever their size."""
    width = width or BLOCK // size
    return Matrix(Axis.of(rows, width * size), Axis.of(columns, pitch * width * size, (width, size)), size)


@cache
def zz(rows: int, columns: int, size: int, padded_columns: int = 0) -> Matrix:
    """Fractals row by row, as the left operand lies in L0A."""
    row_of_fractals = round_up((padded_columns or columns) * size, BLOCK) * 16
    return Matrix(Axis.of(rows, row_of_fractals, (16, BLOCK)), Axis.of(columns, FRACTAL, (BLOCK // size, size)), size)


@cache
def zn(rows: int, columns: int, size: int) -> Matrix:
    """As the right operand lies in L0B. Byte for byte, it is NZ of the transposed matrix."""
    return nz(columns, rows, round_up(columns, 16), size).transposed


def several(one: Matrix, number: int, bytes_apart: int) -> Matrix:
    """Several matrices are one tall one, with a loop more over its rows."""
    return one._replace(rows=Axis.of(number * one.rows.length, bytes_apart, *one.rows.loops)) if number > 1 else one

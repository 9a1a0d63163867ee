"""`asc.compare`: whether a result matches, and if not, a readable account of how."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from ascendlab.analysis import mismatch
from ascendlab.analysis.story import number
from ascendlab.analysis.suspects import Wrong
from ascendlab.machine import intervals
from ascendlab.machine.dtypes import Array, as_array
from ascendlab.machine.findings import GREEN, RED, html_box
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import clauses, ntr, plural, tr

TOLERANCES = {"float16": (2e-3, 1e-3), "bfloat16": (1.6e-2, 8e-3), "float32": (1e-4, 1e-5), "float64": (1e-9, 1e-10)}
"""Relative and absolute. Integers must be equal."""


@dataclass(repr=False)
class Comparison:
    ok: bool
    headline: str
    notes: list[str]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n  ".join([self.headline, *self.notes])

    def _repr_html_(self) -> str:
        notes = "".join(f"\n  {escape(note)}" for note in self.notes)
        return html_box(GREEN if self.ok else RED, f"<b>{escape(self.headline)}</b>{notes}")


def compare(
    actual: Any, expected: Any, run: Any = None, *, rtol: float | None = None, atol: float | None = None
) -> Comparison:
    """Compare two arrays, or two dictionaries of arrays. With the `run`, a mismatch is traced to its lines.

    The absolute tolerance shrinks, by up to 100 times, for results that are all smaller than 1. It shrinks
    further, to a tenth of their mean size, where it would otherwise accept zeros for them.
    """
    if run is not None and not hasattr(run, "trace"):
        raise TypeError(
            tr("The third argument of compare is the Run that made the result, not {kind}.", kind=kind_of(run))
        )
    if not isinstance(expected, Mapping):
        return _compare(actual, expected, run, None, rtol, atol)
    if not isinstance(actual, Mapping):
        raise TypeError(
            tr("The expected values are a dictionary, so the actual ones must be too, such as run.outputs.")
        )
    results = [
        _compare(actual[name], values, run, name, rtol, atol)
        if name in actual
        else Comparison(False, tr("{name} was never written", name=name), [])
        for name, values in expected.items()
    ]
    failed = [result for result in results if not result.ok]
    if not failed:
        return Comparison(True, clauses([result.headline for result in results]), [])
    others = [tr("Also: {headline}.", headline=result.headline) for result in failed[1:]]
    return Comparison(False, failed[0].headline, failed[0].notes + others)


def _numbers(what: str, values: Any) -> Array:
    array = as_array(what, values)
    array = np.asarray(values) if array is None else array
    if array.dtype.kind not in "fiub" and array.dtype.name != "bfloat16":
        kind, dtype = kind_of(values), array.dtype
        raise TypeError(
            tr(
                "compare needs arrays of real numbers, and the actual value is {kind} of {dtype}.",
                kind=kind,
                dtype=dtype,
            )
            if what == "actual"
            else tr(
                "compare needs arrays of real numbers, and the expected value is {kind} of {dtype}.",
                kind=kind,
                dtype=dtype,
            )
        )
    return array


def _compare(
    actual: Any, expected: Any, run: Any, name: str | None, rtol: float | None, atol: float | None
) -> Comparison:
    actual, expected = _numbers("actual", actual), _numbers("expected", expected)
    array = _which_array(actual, run, name) if run else None
    name = name or (run.trace.arrays[array].name if array is not None else "result")
    if not expected.ndim:
        expected = np.broadcast_to(expected, actual.shape)
    if actual.shape != expected.shape:
        return Comparison(
            False,
            tr(
                "{name} has shape {shape}, and shape {expected_shape} was expected",
                name=name, shape=actual.shape, expected_shape=expected.shape,
            ),
            [],
        )  # fmt: skip
    got, wanted = actual.ravel(), expected.ravel()
    wrong = _wrong(got, wanted, rtol, atol)
    if not wrong.any():
        return Comparison(
            True, tr("{name} matches in all {elements}", name=name, elements=plural(len(got), "element")), []
        )
    ranges = intervals.of_indexes(np.flatnonzero(wrong))
    notes = list(_describe(name, got, wanted, wrong, ranges, actual.shape))
    if array is not None:
        causes = mismatch.explain(run.trace, run.findings, array, Wrong(name, got, wanted, wrong, ranges[0][0]))
        notes += map(run.trace.spelling or str, causes)
    count, elements, where = int(wrong.sum()), plural(len(got), "element"), intervals.slices(name, ranges)
    return Comparison(
        False,
        tr(
            "{name} is wrong in {count:,} of {elements}: {where}",
            name=name, count=count, elements=elements, where=where,
        ),
        notes,
    )  # fmt: skip


def _wrong(got: Array, wanted: Array, rtol: float | None, atol: float | None) -> Array:
    if got.dtype.name not in TOLERANCES and rtol is None and atol is None:
        return got != wanted
    relative, absolute = TOLERANCES.get(got.dtype.name, (0, 0))
    with np.errstate(all="ignore"):
        same = got == (wanted.astype(got.dtype) if relative else wanted)  # an overflow may be right
        got, wanted = got.astype(np.float64), wanted.astype(np.float64)
        if atol is None:
            atol = _absolute_tolerance(absolute, got, wanted[np.isfinite(wanted)])
        return ~(same | np.isclose(got, wanted, relative if rtol is None else rtol, atol, equal_nan=True))


def _absolute_tolerance(usual: float, got: Array, wanted: Array) -> float:
    """Tiny values of both signs may be what cancellation leaves of 0. Those of one sign, as in a softmax, are not."""
    if not wanted.any():
        return usual
    sizes, one_sign = np.abs(wanted), len(wanted) >= 8 and (wanted.min() >= 0 or wanted.max() <= 0)
    tolerance = usual * float(np.clip(sizes.max(), 0.01, 1))
    if (one_sign and sizes.mean() > 1e-12) or (not got.any() and sizes.mean() > 1e-7):
        return min(tolerance, sizes.mean() / 10)
    return tolerance


def _told_apart(got: Any, wanted: Any) -> tuple[str, str]:
    """Both numbers, with enough digits to differ."""
    usual = 4 if abs(float(got) - float(wanted)) > 0.01 * abs(float(wanted)) else 6
    digits = next((digits for digits in range(usual, 18) if number(got, digits) != number(wanted, digits)), usual)
    return number(got, digits), number(wanted, digits)


def _describe(
    name: str, got: Array, wanted: Array, wrong: Array, ranges: list[intervals.Interval], shape: tuple[int, ...]
) -> Iterator[str]:
    start, end = ranges[0]
    element, (actual, expected) = f"{name}[{start}]", _told_apart(got[start], wanted[start])
    if len(shape) > 1:
        element = tr("{element} (at {place})", element=element, place=tuple(map(int, np.unravel_index(start, shape))))
    yield tr("{element} is {actual}, and {expected} was expected.", element=element, actual=actual, expected=expected)
    with np.errstate(all="ignore"):
        exact = got.dtype.kind in "iu" and wanted.dtype.kind in "iu" and max(got.itemsize, wanted.itemsize) == 8
        errors = np.abs(
            got[wrong].astype(object if exact else float) - wanted[wrong].astype(object if exact else float)
        )
    if not np.isnan(errors := errors.astype(float)).all():
        worst, error = int(np.flatnonzero(wrong)[np.nanargmax(errors)]), np.nanmax(errors)
        yield tr("The largest error is {error:.3g}, at {name}[{worst}].", error=error, name=name, worst=worst)
    if nans := int((wrong & (got != got)).sum()):
        yield ntr("{n:,} of the wrong elements is NaN.", "{n:,} of the wrong elements are NaN.", nans)
    piece = got[start : min(end, start + 8)]
    if len(piece) >= 4 and len(np.unique(piece)) > 1:
        for earlier in np.flatnonzero(got[:start] == piece[0])[:16].tolist():
            same = got[start:end] == got[earlier : earlier + end - start]
            length = len(same) if same.all() else int(same.argmin())
            length = min(length, start - earlier)
            if length >= len(piece):
                copy, original = (f"{name}[{first}:{first + length}]" for first in (start, earlier))
                yield tr("{copy} is a copy of {original}.", copy=copy, original=original)
                break


def _which_array(actual: Array, run: Any, name: str | None) -> int | None:
    """The run's array that `actual` is, or is a copy of."""
    arrays = run.trace.arrays
    names = [name] if name else []
    names += [key for key, output in run.outputs.items() if np.may_share_memory(output, actual)]
    names += [key for key, output in run.outputs.items() if output.tobytes() == actual.tobytes()]
    inputs = run.trace.inputs or [actual.tobytes()] * len(arrays)
    untouched = [
        info.name
        for info, data in zip(arrays, inputs)
        if not info.read and not info.written and info.shape == actual.shape and data == actual.tobytes()
    ]
    names += untouched if len(untouched) == 1 else []
    names += list(run.outputs) if len(run.outputs) == 1 else []
    fitting = {
        each: index for index, info in enumerate(arrays) if actual.size == np.prod(info.shape) for each in info.names
    }
    return next((fitting[each] for each in names if each in fitting), None)

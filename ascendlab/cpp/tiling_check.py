"""Whether the kernel's tiling struct is the one that the host filled in: the finding `bad-tiling`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ascendlab.cpp import layouts, outline, scan, structs, tiling_data
from ascendlab.cpp.host import Block, Host
from ascendlab.cpp.layouts import Leaf
from ascendlab.cpp.op_def import Place
from ascendlab.cpp.outline import Function, Remark
from ascendlab.cpp.source import Source
from ascendlab.language.structs import Packed
from ascendlab.machine.findings import ERROR, WARNING
from ascendlab.wording import commas, later, tr

_PADDING = re.compile(r"(pad|padding|rsv|rsvd|reserved?|unused)\d*(\[\d+\])?")
_READS = (
    r"\bGET_TILING_DATA(?:\w+\s*\(\s*(?:\w+::)*(?P<named>\w+)\s*,(?:\s*\w+\s*,)?|\s*\()\s*\w+\s*,\s*NAME\s*\)"
    r"|(?P<cast>\w+)\s*\*\s*[>)]\s*\(?\s*NAME\b(?!\s*[+\[])"
    r"|\b(?P<copy>\w+)\s*\(\s*&?(?P<into>\w+)\s*,\s*NAME\s*\)"
)
"""The ways to take the pointer NAME for a struct: a macro, a cast, or a function that copies it."""
_SAME_FIELDS = later("declare the same fields on both sides, with the same types and in the same order.")


class Use(NamedTuple):
    """A line at which the kernel takes a parameter for a struct."""

    struct: str
    file: str
    line: int
    is_tiling: bool
    """If not, it may be an array of structs, or a header with more behind it."""


def from_python(
    source: Source, kernel: str, values: Mapping[str, Any], prelude: str, types: Mapping[str, str],
    apply: Callable[..., Any],
) -> list[Remark]:  # fmt: skip
    """A dict is packed by the kernel's own struct, and so cannot differ from it."""
    remarks = []
    for name, value in values.items():
        words = isinstance(value, np.ndarray) and not value.dtype.fields
        is_data = isinstance(value, np.ndarray) and value.nbytes > 2**16
        found = [] if is_data or structs.pack(value) is None else _uses(source, kernel, name, prelude)
        if isinstance(value, Packed) and any(structs.definition(type(value), use.struct) in prelude for use in found):
            continue
        if found:
            host, data = layouts.leaves_of(value), structs.pack(value) or b""
            data = data[: value.itemsize] if isinstance(value, np.ndarray) and not words else data
            remarks += _check(
                found, lambda struct: layouts.of_struct(source, struct, prelude, types, apply), host, data, words
            )
    return remarks


def from_operator(host: Source, kernel: Source, place: Place, data: bytes, apply: Callable[..., Any]) -> np.ndarray:
    """The data as a record of the struct that the host filled in at `place`, if the kernel has one of its own."""
    file, line = place
    lines = scan.code_only(host.texts.get(file, "")).split("\n")[:line]
    struct = "".join(re.findall(r"GetTilingData\s*<\s*(?:\w+::)*(\w+)\s*>", lines[-1])[:1])
    for variable in re.findall(r"(\w+)\.GetDataSize\b", lines[-1]):
        struct = "".join(re.findall(rf"(\w+)\s+{variable}\s*[;{{]", "\n".join(lines))[-1:])
    start = re.search(rf"\bstruct\s+{struct}\b[^;{{]*\{{", host.code)
    definition = host.code[start.start() : scan.closing(host.code, start.end() - 1, "{}")] if start else None
    is_shared = definition in kernel.code if definition else f"struct {struct} {{" in (kernel.tiling_prelude() or "")
    layout = layouts.of_struct(host.seen_from(file), struct, "", {}, apply) if struct and not is_shared else None
    if not layout or not layout[0] or layout[1] != len(data):
        return np.frombuffer(bytearray(data), np.uint8)
    names, offsets, dtypes = zip(*layout[0])
    formats = [each.numpy for each in dtypes]
    record = np.dtype({"names": names, "offsets": offsets, "formats": formats, "itemsize": len(data)})
    return np.frombuffer(bytearray(data), record)


@dataclass
class FromProgram:
    """Checks what a program has copied to the device. This runs in the child process."""

    source: Source

    def __call__(self, host: Host, kernel: str, parameter: str, block: Block) -> list[Remark]:
        source, prelude = self.source, self.source.tiling_prelude() or ""
        found = _uses(source, kernel, parameter, prelude)
        if not found or not block.copied:
            return []
        file, line, nbytes = block.copied
        struct = _copied_struct(source.texts.get(file, ""), line, tiling_data.known_structs(prelude + source.code))

        def layout(name: str, at: str) -> tuple[list[Leaf], int] | None:
            return layouts.of_struct(source.seen_from(at), name, prelude, {}, lambda run, *args: run(host, *args))

        one_unit = source.seen_from(file).own_code == source.seen_from(found[0].file).own_code
        if (
            not struct
            or (one_unit and any(use.struct == struct for use in found))
            or not (given := layout(struct, file))
        ):
            return []
        data = block.bytes[: min(nbytes, given[1])].tobytes()
        return _check(found, lambda name: layout(name, found[0].file), given[0], data, False)


@lru_cache(256)
def _uses(source: Source, kernel: str, parameter: str, prelude: str) -> list[Use]:
    """If the parameter is called tiling, helpers are searched too, for one that is also called so."""
    reached, named_so = outline.reached(source.texts, kernel), "tiling" in parameter.lower()
    known = tiling_data.known_structs(prelude + source.code)
    default = "".join(re.findall(r"#define ASCENDLAB_TILING (?:\w+::)*(\w+)", prelude))
    own = [each for each in reached if each.name == kernel]
    for function in own:
        match = re.search(rf"(\w+)\s*([*&]?)\s*\b{parameter}\s*[,)]", function.head)
        if match and match[1] in known:
            line = function.line_at(match.start() - len(function.head))
            return [Use(match[1], function.file, line, named_so or match[2] != "*")]
    by_name = [(each, r"\w*[Tt]iling\w*") for each in reached if named_so]
    for holders in (_passed_on([(each, parameter) for each in own], reached), by_name):
        found = []
        for function, name in holders:
            registered = re.findall(r"\bREGISTER_TILING_DEFAULT\s*\(\s*(?:\w+::)*(\w+)", function.body)
            whole = not re.search(rf"\b{name}\s*[+\[]", function.body)
            for _, line, match in outline.search(_READS.replace("NAME", name), [function]):
                struct = match["named"] or match["cast"] or default or "".join(registered)
                if match["copy"]:
                    struct = "".join(re.findall(rf"(\w+)\s+{match['into']}\s*[;{{]", function.body)[:1])
                if struct in known and (not match["copy"] or "tiling" in (match["copy"] + struct).lower()):
                    found.append(Use(struct, function.file, line, whole and (named_so or not match["cast"])))
        if found:
            return found
    return []


def _passed_on(holders: list[tuple[Function, str]], reached: list[Function]) -> list[tuple[Function, str]]:
    """Each function that is given the same pointer, with its name for it."""
    for caller, name in holders:
        for callee in (each for each in reached if each.name in caller.words):
            for given in scan.arguments(caller.body, callee.name):
                if name in given and len(given) == len(callee.parameters):
                    holder = callee, re.findall(r"\w+", callee.parameters[given.index(name)].partition("=")[0])[-1]
                    holders += [] if holder in holders else [holder]
    return holders


def _check(
    found: list[Use],
    layout: Callable[[str], tuple[list[Leaf], int] | None],
    host: list[Leaf] | None,
    data: bytes,
    words: bool,
) -> list[Remark]:
    """A kernel may have a struct for each tiling key, so one that fits is enough. `words` says it is a plain array."""
    remarks = []
    for use in found:
        measured = layout(use.struct) if use.is_tiling or (host and host[0].name) else None
        if not measured or not measured[0]:
            return []
        kernel, nbytes = measured
        problem = _first_difference(kernel, host, data, words) if host else ""
        problem = problem or _missing(kernel, host, data)
        extra = _extra(host, data, nbytes, words) if use.is_tiling else ""
        if not problem and not extra:
            return []
        taken = tr(
            "The kernel's {struct} has {size:,} bytes: {fields}.",
            struct=use.struct, size=nbytes, fields=_listed(kernel),
        )  # fmt: skip
        if host:
            given = tr("The host gives {size:,} bytes: {fields}.", size=len(data), fields=_listed(host))
        else:
            given = tr("The host gives {size:,} bytes.", size=len(data))
        detail = f"{taken}\n{given}"
        severity = ERROR if problem else WARNING
        remarks.append(Remark("bad-tiling", use.file, use.line, problem or extra, str(_SAME_FIELDS), detail, severity))
    return sorted(remarks, key=lambda each: each.severity == ERROR)[:1]


def _listed(leaves: list[Leaf]) -> str:
    return commas([*map(str, leaves[:8]), *(["..."] if leaves[8:] else [])])


def _first_difference(kernel: list[Leaf], host: list[Leaf], data: bytes, words: bool) -> str:
    """Fields may be named differently on the two sides. But a name that both have must be in the same place."""
    by_name, by_offset = {leaf.key: leaf for leaf in host if leaf.name}, {leaf.offset: leaf for leaf in host}
    places = {leaf.key: leaf.offset for leaf in kernel}
    for leaf in kernel:
        there, namesake = by_offset.get(leaf.offset), by_name.get(leaf.key)
        if _PADDING.fullmatch(leaf.key) or leaf.offset >= len(data):
            continue
        inside = (
            later("part of {field}", field=each) for each in host if 0 < leaf.offset - each.offset < each.dtype.size
        )
        put = there or next(inside, later("padding"))
        start = later(
            "the kernel reads {leaf} at byte {leaf.offset} of the tiling, where the host put {put}", leaf=leaf, put=put
        )
        if namesake and namesake.offset != leaf.offset:
            return tr("{misread}: the host's `{field.name}` is at byte {field.offset}", misread=start, field=namesake)
        if there and there.name and places.get(there.key, leaf.offset) != leaf.offset:
            return str(start)
        overlaid = (each for each in kernel if each.offset == leaf.offset)  # the members of a union
        if there is None:
            misread = not words
        else:
            misread = not any(_reads_the_same(each, there, data, words, kernel) for each in overlaid)
        if misread:
            return str(start)
    return ""


def _reads_the_same(leaf: Leaf, host: Leaf, data: bytes, words: bool, kernel: list[Leaf]) -> bool:
    if leaf.dtype is host.dtype:
        return True
    if leaf.dtype.size != host.dtype.size:  # an array's words may hold halves of a field, or several fields
        end = kernel[-1].offset + kernel[-1].dtype.size
        about_as_long = end <= len(data) < end + 8 or (end <= len(data) and not any(data[end:]))
        return (
            not host.name
            and about_as_long
            and (_by_hand(leaf, host, kernel, data) if words else _padded(leaf, host, kernel))
        )
    bits = int.from_bytes(data[leaf.offset : leaf.offset + leaf.dtype.size], "little")
    if not leaf.dtype.is_float() and not host.dtype.is_float():
        return not host.name or bits < 1 << leaf.dtype.bitwidth - 1
    if leaf.dtype.size == 2:  # a host has no half, and keeps its bits in an integer
        return not host.dtype.is_float()
    looks_real = bits >> leaf.dtype.bitwidth - 9 not in (0, 511)  # an array may hold the bits of the other kind
    return not host.name and (not bits or (words and looks_real == leaf.dtype.is_float()))


def _by_hand(leaf: Leaf, host: Leaf, kernel: list[Leaf], data: bytes) -> bool:
    """Whether a word may hold several fields. One whose upper half is empty was meant for a single field."""
    upper = range(host.offset + host.dtype.size // 2, host.offset + host.dtype.size)
    is_crowded = any(each.offset in upper for each in kernel)
    return host.dtype.size < 8 or not is_crowded or (not host.dtype.is_float() and any(data[upper.start : upper.stop]))


def _padded(leaf: Leaf, host: Leaf, kernel: list[Leaf]) -> bool:
    """Whether an integer of a tuple fills a narrower field and the padding after it, or is half of a wider field."""
    alone = not any(leaf.offset < each.offset < leaf.offset + host.dtype.size for each in kernel)
    return alone and not leaf.dtype.is_float() and not host.dtype.is_float()


def _missing(kernel: list[Leaf], host: list[Leaf] | None, data: bytes) -> str:
    given = max(each.offset + each.dtype.size for each in host) if host else len(data)
    for leaf in kernel:
        if leaf.offset + leaf.dtype.size > min(given, len(data)) and not _PADDING.fullmatch(leaf.key):
            return tr(
                "the kernel reads {leaf} at byte {offset} of the tiling, and the host's data ends before that",
                leaf=leaf, offset=leaf.offset,
            )  # fmt: skip
    return ""


def _extra(host: list[Leaf] | None, data: bytes, nbytes: int, words: bool) -> str:
    if host is None or words:
        if not any(data[nbytes:]):
            return ""
        return tr(
            "the host gives {given:,} bytes of tiling, and the kernel reads only {read:,}", given=len(data), read=nbytes
        )
    for leaf in host:
        if leaf.offset >= nbytes and not _PADDING.fullmatch(leaf.key):
            return tr(
                "the host puts {leaf} at byte {offset} of the tiling, past the end of the kernel's struct",
                leaf=leaf, offset=leaf.offset,
            )  # fmt: skip
    return ""


def _copied_struct(text: str, line: int, known: set[str]) -> str:
    """The struct that the `aclrtMemcpy` on this line copies, perhaps by way of a buffer, or "" if that is unclear."""
    lines = scan.code_only(text).split("\n")
    above, calls = "\n".join(lines[:line]), scan.arguments("\n".join(lines[line - 1 : line + 4]), r"aclrtMemcpy\w*")
    names = re.findall(r"\w+", calls[0][2])[-1:] if calls and len(calls[0]) > 2 else []
    for name in names[:1]:
        filled = rf"(\w+)(?:\.|->)SaveToBuffer\s*\(\s*{name}\b|\bmemcpy(?:_s)?\s*\(\s*{name}\b[^;&]*&(\w+)\s*\)?,"
        names += ["".join(each) for each in re.findall(filled, above)[-1:]]
    for name in names[::-1]:
        declared = re.findall(rf"\b(?!sizeof\b)(\w+)(?:\s+|\s*[*&]\s*){name}\s*[;={{,)(]", above)
        if declared and declared[-1] in known:
            return declared[-1]
    return ""

"""What compiles here and not with Huawei's compiler: the warning `not-portable`."""

import re
from collections.abc import Iterator, Mapping

from ascendlab.cpp import outline
from ascendlab.cpp.declarations import declared_names
from ascendlab.cpp.outline import Function, Remark
from ascendlab.cpp.structs import c_type
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import DataType
from ascendlab.machine.findings import WARNING
from ascendlab.wording import tr

_DOUBLE = (
    r"(?<!constexpr )(?<!const )\bdouble\s+\w+\s*[=;,{\[]|\bconst double\s+\w+\s*=[^;]*\b[a-z_]"
    r"|(?<!sizeof)\(\s*double\s*\)|\bstatic_cast\s*<\s*double\s*>|\bdouble\s*\("
)
_MATHS = r"(?:exp|log|log2|log10|pow|sin|cos|tan|tanh|erf)f?"
_HOST_LIBRARY = (
    rf"\b(std::(?:{_MATHS}|sqrtf?|floor|ceil|round|vector|string|map|cout|cerr|sort|malloc|rand))\b"
    rf"|(?<![\w.>:])({_MATHS}|malloc|calloc|rand)\s*\("
)
_NOT_CALLED = re.compile(r"(?:(?<!\breturn)(?<!\belse)(?<=\w)\s+|AscendC::|>\s)$")
"""What stands before a name that is being declared, or is Ascend C's own."""


def remarks(texts: Mapping[str, str], kernel: str) -> list[Remark]:
    """What the text alone shows. Lines under an `#if` are passed over, since they may be for the host or for no one."""
    reached = outline.reached(texts, kernel)
    found = (*_doubles(reached), *_host_calls(reached, outline.everything(texts)))
    return [each for each in found if each.line not in outline.conditional_lines(texts[each.file])]


def _doubles(reached: list[Function]) -> Iterator[Remark]:
    for function in reached:  # its first is enough
        for _, line, _ in list(outline.search(_DOUBLE, [function]))[:1]:
            message = tr(
                "`{name}` computes in `double`, which Huawei's compiler refuses on the device", name=function.name
            )
            yield Remark("not-portable", function.file, line, message, tr("use float, or compute it on the host."))


def _host_calls(reached: list[Function], everything: list[Function]) -> Iterator[Remark]:
    defined = {each.name for each in everything}
    # A macro in a function's head may stand for __aicore__.
    may_be_device = re.compile(r"\b(constexpr|operator|[A-Z][A-Z_]+|__(?!host__)\w+)\b")
    unmarked = defined - {each.name for each in everything if may_be_device.search(each.head.partition("(")[0])}
    own = "|".join(sorted(unmarked - declared_names())) if unmarked else ""
    for function, line, match in outline.search(rf"\b({own or '(?!)'})\s*(?:<[^;(]*>\s*)?\(", reached):
        if not _NOT_CALLED.search(function.body[: match.start()][-20:]):
            message = tr(
                "`{name}` is a host function, and Huawei's compiler refuses to call it from a kernel", name=match[1]
            )
            yield Remark(
                "not-portable",
                function.file,
                line,
                message,
                tr("declare `{name}` as `__aicore__ inline`.", name=match[1]),
            )
    for function, line, match in outline.search(_HOST_LIBRARY, reached):
        name = match[1] or match[2]
        if name not in defined and not (match[2] and _NOT_CALLED.search(function.body[: match.start()][-20:])):
            message = tr(
                "`{name}` belongs to the host's library, which Huawei's compiler does not offer to a kernel", name=name
            )
            hint = tr("use Ascend C's own calls on a tensor, or do this on the host and pass the result.")
            yield Remark("not-portable", function.file, line, message, hint)


def _warn(core: Core, message: str, hint: str, detail: str = "") -> None:
    core.report("not-portable", message, hint, detail, severity=WARNING)


def scalar_type(core: Core, call: str, wanted: str, given: str) -> None:
    """With its template arguments written out, a call deduces nothing and converts the scalar."""
    text = core.launch.sites[core.site].text
    if re.search(rf"\b{call}\s*\(", text) and not re.search(rf"\b{call}\s*<", text) and wanted != "void":
        kind = c_type(DataType(wanted))
        is_unnamed = given in ("void", wanted)
        found = tr("another type") if is_unnamed else tr("type {name}", name=c_type(DataType(given)))
        message = tr(
            "the scalar of {call} is of {found} and its tensor holds {kind}, which Huawei's compiler refuses",
            call=call, found=found, kind=kind,
        )  # fmt: skip
        _warn(
            core, message,
            tr("convert the scalar with static_cast<{kind}>(...).", kind=kind),
            tr("Its headers deduce one type from both the tensor and the scalar."),
        )  # fmt: skip


def queue_form(core: Core, call: str, depth: int) -> None:
    name = call.partition("(")[0]
    if depth:
        other = tr(
            "use the form that returns the tensor, {name}<T>(), or declare the queue with a depth of 0.", name=name
        )
    elif call in ("AllocTensor()", "DeQue()"):
        other = tr("declare the queue with a depth of 1 or more, or use the form {name}<T>(tensor).", name=name)
    else:
        other = tr("declare the queue with a depth of 1 or more.")
    _warn(core, tr("Huawei's compiler refuses {call} on a queue of depth {depth}", call=call, depth=depth), other)


def hardware_sync(core: Core, texts: Mapping[str, str]) -> None:
    kernels = [each for each in outline.everything(texts) if each.name == core.launch.kernel and each.on_device]
    if kernels and all("__vector__" in each.head for each in kernels):
        _warn(
            core, tr("Huawei's manual says not to call SyncAll() in a `__vector__` kernel"),
            tr("declare the kernel `__mix__(0, 1)` in place of `__vector__`."),
            tr("Some of Huawei's own examples do this all the same, so a chip may accept it."),
        )  # fmt: skip

"""A kernel that pyasc wrote is launched with the arguments of the Python one."""

import re
from typing import Any

from ascendlab.wording import tr

_ADDED = ("ffts_addr", "dump_addr")
"""pyasc's launcher passes these by itself. The model needs neither."""


def own_names(parameters: list[str]) -> list[str]:
    """Without the numbers that pyasc puts before them, as in `v1_x`."""
    by_pyasc = any(re.fullmatch(r"v\d+_ffts_addr", name) for name in parameters)
    return [re.sub(r"^v\d+_", "", name) for name in parameters] if by_pyasc else parameters


def completed(text: str, names: list[str], args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The arguments with those that pyasc added, and without the constants that `to_ascend_c` fixed in the text."""
    if "ffts_addr" not in names:
        return args, kwargs
    call = re.match(r"// Written by pyasc .* from \w+\((.*)\)\n(?:// With .*\n)*", text)
    fixed = dict(re.findall(r"// With (\w+) = (.*)", call[0])) if call else {}
    python = call[1].split(", ") if call else []
    given = dict(zip(python, args)) | kwargs
    if fixed and len(given) == len(args) + len(kwargs) and given.keys() == set(python):
        changed = [name for name in fixed if " ".join(str(given[name]).split()) != fixed[name]]
        if not changed:
            args, kwargs = (), {name: value for name, value in given.items() if name not in fixed}
        elif len(args) < len(names) or not hasattr(args[-1], "shape"):  # else that last array is the `ffts_addr`
            name = changed[0]
            message = tr(
                "This C++ was written for {name} = {fixed}: translate it again for {given}.",
                name=name, fixed=fixed[name], given=given[name],
            )  # fmt: skip
            raise ValueError(message)
    return args, {name: None for name in names[len(args) :] if name in _ADDED} | kwargs

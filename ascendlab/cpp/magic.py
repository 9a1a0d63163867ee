"""The `%%ascendc` cell magic, and `%needs_compiler`."""

import argparse
import shlex
from typing import Any, NoReturn

from ascendlab import cpp
from ascendlab.cpp import scan
from ascendlab.launch import Launchable, Run
from ascendlab.wording import commas, tr


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise cpp.CompileError(f"{message}. {self.format_usage().strip()}")


def _parser() -> _Parser:
    parser = _Parser("%%ascendc", add_help=False)
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("-I", dest="include", action="append", default=[], metavar="FOLDER")
    parser.add_argument("--header", metavar="NAME.h", help="keep this cell as a header for later cells to include")
    parser.add_argument("--tiling", metavar="VARIABLE", help="a Python variable with the struct for GET_TILING_DATA")
    parser.add_argument("--timeout", type=float, metavar="SECONDS")
    return parser


class Uncompiled(Launchable):
    """Stands for a kernel whose cell was not compiled. Launching it raises the reason."""

    def __init__(self, name: str, reason: str, error: type[Exception] = cpp.CompileError) -> None:
        self.__name__, self.reason, self._error = name, reason, error

    def launch(self, cores: int, *args: Any, **kwargs: Any) -> Run:
        raise self._error(self.reason)


def register(shell: Any) -> None:
    headers: dict[str, str] = {}

    def ascendc(line: str, cell: str) -> None:
        """Compile the cell as Ascend C, and make a variable of each of its kernels. docs/cpp.md lists the options."""
        text = "\n" + cell  # the magic's own line is line 1
        names = [] if "--header" in line else scan.kernel_names(text)
        for name in names:  # if this cell fails, an older build must not answer to its names
            reason = tr("The cell that defines {name} did not compile. Mend its error, and run it again.", name=name)
            shell.user_ns[name] = Uncompiled(name, reason)
        options = _parser().parse_args(shlex.split(line, comments=True))
        if options.header:
            headers[options.header] = text
            return
        if options.tiling and options.tiling not in shell.user_ns:
            raise cpp.CompileError(
                tr("--tiling names the variable {tiling}, and there is none.", tiling=options.tiling)
            )
        if reason := cpp.why_unavailable():
            shell.user_ns.update({name: Uncompiled(name, reason, cpp.CompilerMissingError) for name in names})
            return print(reason)
        history = shell.history_manager.input_hist_raw if shell.history_manager else [""]
        module = cpp.load(
            text, defines=cpp.parse_defines(options.defines), headers=headers, include=options.include,
            tiling=shell.user_ns.get(options.tiling), timeout=options.timeout,
            label=f"In[{len(history) - 1}]" if cell.strip() in history[-1] else tr("this notebook"),
        )  # fmt: skip
        for name in names:  # one that is only declared, or is under an #if, is no kernel after all
            del shell.user_ns[name]
        shell.user_ns.update({kernel.__name__: kernel for kernel in module})
        kernels = commas([f"{k.__name__}({', '.join(k.signature.parameters)})" for k in module])
        print(tr("Compiled {kernels}", kernels=kernels) if kernels else tr("Compiled no __global__ function"))

    def needs_compiler(line: str) -> None:
        """Without a C++ compiler, say how to get one, and skip every later cell."""
        if reason := cpp.why_unavailable():
            print(reason)
            skipped = tr("Skipped: this needs a C++ compiler. Install one, and restart the kernel.")
            shell.input_transformers_cleanup.append(lambda lines: [f"print({skipped!r})\n"])

    shell.register_magic_function(ascendc, "cell")
    shell.register_magic_function(needs_compiler, "line")

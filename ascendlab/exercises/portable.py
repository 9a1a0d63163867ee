"""Pickle an instructor's values for a Python that cannot import their file.

A function or class of theirs travels as source text, with the variables that it uses and nothing else from the file.
Text, unlike bytecode, suits any version of Python.
"""

import __future__

import ast
import dis
import importlib
import inspect
import io
import linecache
import pickle
import sys
import sysconfig
import textwrap
from functools import reduce
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ascendlab.launch import Kernel
from ascendlab.machine.sites import remember_source
from ascendlab.wording import tr

_INSTALLED = tuple({sysconfig.get_path(part) for part in ("stdlib", "purelib", "platlib")})


class Pickler(pickle.Pickler):
    def __init__(self) -> None:
        self._data = io.BytesIO()
        super().__init__(self._data, 4)
        self.code: dict[str, str] = {}
        """The instructor's own functions and classes that were included, by name."""

    def dumps(self, value: Any) -> bytes:
        try:
            self.dump(value)
        except (pickle.PicklingError, TypeError, AttributeError, OSError) as error:
            raise ValueError(tr("A value cannot be copied to a student's Python ({error}).", error=error)) from None
        return self._data.getvalue()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            if not _is_installed(value.__name__):
                raise ValueError(
                    tr("Students do not have the module {name}. Import single names from it.", name=value.__name__)
                )
            return importlib.import_module, (value.__name__,)
        if not isinstance(value, FunctionType | type | Kernel) or _is_importable(value):
            return NotImplemented
        if isinstance(value, Kernel):
            return Kernel, (value.function, value.options)
        if isinstance(value, type):
            node = ast.parse(textwrap.dedent(inspect.getsource(value)))
            used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)} - {value.__name__}
            scope = {name: each for name, each in vars(sys.modules[value.__module__]).items() if name in used}
            return _class, (self._note(value, node), value.__name__, scope)
        scope = {name: value.__globals__[name] for name in _global_names(value.__code__) if name in value.__globals__}
        scope |= {name: cell.cell_contents for name, cell in zip(value.__code__.co_freevars, value.__closure__ or ())}
        text, state = (
            self._note(value, _bare_definition(value.__code__)),
            (scope, value.__defaults__, value.__kwdefaults__),
        )
        return _function, (text, value.__code__.co_name), state, None, None, _fill

    def _note(self, value: Any, node: ast.AST) -> str:
        text = ast.unparse(node)
        if not _is_installed(value.__module__):
            self.code[value.__qualname__] = f"{self.code.get(value.__qualname__, '')}{text}\n"
        return text


def _is_installed(module: str) -> bool:
    package = module.partition(".")[0]
    if package in ("ascendlab", "numpy", "ml_dtypes") or package in sys.stdlib_module_names:
        return True
    return (getattr(sys.modules.get(package), "__file__", None) or "").startswith(_INSTALLED)


def _is_importable(value: Any) -> bool:
    if not _is_installed(value.__module__):
        return False
    path = value.__qualname__.split(".")
    found = reduce(lambda owner, name: getattr(owner, name, None), path, sys.modules.get(value.__module__))
    return found is value or isinstance(value, type)


def _global_names(code: CodeType) -> list[str]:
    own = [each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    return own + [name for each in code.co_consts if isinstance(each, CodeType) for name in _global_names(each)]


def _bare_definition(code: CodeType) -> ast.AST:
    """Without decorators and defaults, which travel as values. Positions tell lambdas on one line apart."""
    places = {(line, column) for line, _, column, end in code.co_positions() if column != end}
    fitting: list[tuple[int, int, ast.FunctionDef | ast.Lambda]] = []
    for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
        if isinstance(node, ast.FunctionDef | ast.Lambda) and getattr(node, "name", "<lambda>") == code.co_name:
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            parts = {(each.lineno, each.col_offset) for each in ast.walk(node) if isinstance(each, ast.expr)}
            if first == code.co_firstlineno:
                fitting.append((len(places & parts), -len(parts), node))
    if not fitting:
        raise ValueError(tr("The source of {name} cannot be found.", name=code.co_qualname))
    node = max(fitting, key=lambda each: each[:2])[2]
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    if isinstance(node, ast.FunctionDef):
        node.decorator_list = []
    return node


def _function(text: str, name: str) -> Any:
    file, scope = remember_source(tr("the checker"), text), dict[str, Any](__name__="checker")
    if name == "<lambda>":
        return eval(compile(text, file, "eval"), scope)
    exec(compile(text, file, "exec", __future__.annotations.compiler_flag), scope)
    return scope[name]


def _fill(function: FunctionType, state: tuple[Any, ...]) -> None:
    """After the function is made, since its variables may lead back to it."""
    scope, function.__defaults__, function.__kwdefaults__ = state
    function.__globals__.update(scope)


def _class(text: str, name: str, scope: dict[str, Any]) -> Any:
    scope["__name__"] = __name__
    exec(compile(text, remember_source(tr("the checker"), text), "exec"), scope)
    return scope[name]

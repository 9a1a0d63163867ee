"""pyasc's numbers have the methods `v.cast(dtype)` and `v.ceildiv(b)`, and Python's do not.

A kernel that calls either is compiled again with those calls turned into function calls. Its lines stay the same.
So is one with pyasc's `with mm.iterate() as count:`, which is a loop.
"""

import ast
import inspect
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from ascendlab.language.basic.scalars import ceildiv, number

_METHODS: dict[str, Callable[[Any, Any], Any]] = {"cast": number, "ceildiv": ceildiv}


def call(value: Any, method: str, argument: Any) -> Any:
    if isinstance(value, int | float | np.generic):
        return _METHODS[method](value, argument)
    return getattr(value, method)(argument)


class _Rewriter(ast.NodeTransformer):
    changed = False

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        if not (isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS and len(arguments) == 1):
            return node
        if isinstance(arguments[0], ast.Starred):
            return node
        self.changed = True
        helper = ast.parse(f"__import__('sys').modules[{__name__!r}].call", mode="eval").body
        for part in ast.walk(helper):
            ast.copy_location(part, node)
        arguments = [node.func.value, ast.Constant(node.func.attr), *arguments]
        return ast.copy_location(ast.Call(helper, arguments, []), node)

    def visit_With(self, node: ast.With) -> ast.stmt:
        self.generic_visit(node)
        match node.items:
            case [ast.withitem(ast.Call(ast.Attribute(attr="iterate")) as tiles, count)]:
                self.changed = True
                return ast.copy_location(ast.For(count or ast.Name("_", ast.Store()), tiles, node.body, []), node)
        return node


def with_number_methods(function: Callable[..., Any]) -> Callable[..., Any]:
    if not isinstance(function, FunctionType) or {*_METHODS, "iterate"}.isdisjoint(function.__code__.co_names):
        return function
    code, rewriter = function.__code__, _Rewriter()
    try:
        lines, first = inspect.getsourcelines(code)
        indented = lines[0][0].isspace()
        definition: Any = ast.parse(("if 1:\n" if indented else "") + "".join(lines)).body[0]
    except (OSError, SyntaxError):
        return function
    definition = definition.body[0] if indented else definition
    definition = rewriter.visit(ast.increment_lineno(definition, first - 1 - indented))
    if not rewriter.changed or not isinstance(definition, ast.FunctionDef):
        return function
    module: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}): pass")  # so that free variables stay free
    module.body[0].body = [definition]
    outer = _inner(compile(ast.fix_missing_locations(module), code.co_filename, "exec"), "outer")
    new = _inner(outer, code.co_name)
    if new.co_freevars != code.co_freevars:
        return function
    rewritten = FunctionType(new, function.__globals__, function.__name__, function.__defaults__, function.__closure__)
    rewritten.__kwdefaults__ = function.__kwdefaults__
    return rewritten


def _inner(code: CodeType, name: str) -> CodeType:
    return next(each for each in code.co_consts if isinstance(each, CodeType) and each.co_name == name)

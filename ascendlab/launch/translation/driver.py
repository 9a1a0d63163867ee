"""pyasc's translation of one kernel, with checks for what it would accept and get wrong.

Only the forked process imports this.
"""

import ast
import builtins
import inspect
from types import ModuleType
from typing import Any

import asc
from asc.codegen import function_visitor
from asc.codegen.errors import CodegenError
from asc.codegen.function import Function
from asc.codegen.specialization import Specialization
from asc.language.core.ir_value import IRHandle, IRValue, PlainValue
from asc.runtime.compiler import Compiler

from ascendlab.launch.translation import twins
from ascendlab.launch.translation.refusals import Refusal, explained, lacking
from ascendlab.wording import later, tr

_OPTIONS = ("insert_sync", "matmul_cube_only")
"""Those that change the text."""


def translate(kernel: Any, arguments: dict[str, Any], options: dict[str, Any]) -> str:
    """The call, a comment for each of its constants, and the C++. `cpp/translated.py` reads the first two."""
    function_visitor.FunctionVisitor = Visitor  # for the kernel's helpers
    code = kernel.function.__code__
    place = code.co_filename, code.co_firstlineno
    try:
        theirs = twins.function(kernel.function)
        theirs.codegen, place = Visitor, (code.co_filename, theirs.node.lineno)
        twins.check_name(theirs.node.name, later("kernel"))
        fixed = {name: arguments[name] for name in arguments if name in theirs.fn.__annotations__}
        passed = {name: twins.argument(name, value) for name, value in arguments.items() if name not in fixed}
        types = {name: theirs.get_arg_type(value) for name, value in passed.items()}
        constants = {name: asc.ConstExpr(twins.twin(value)) for name, value in fixed.items()}
        module = theirs._run_codegen(Specialization(types, constants), asc.CodegenOptions(capture_exceptions=False))
    except Refusal as refusal:
        raise Refusal(*(*refusal.args, place)[:2]) from None
    compiler = object.__new__(Compiler)  # its constructor looks for Huawei's C++ compiler
    compiler.options = asc.CompileOptions(**{name: options[name] for name in _OPTIONS if name in options})
    compiler.run_passes(module)
    values = "".join(f"// With {name} = {' '.join(str(value).split())}\n" for name, value in fixed.items())
    return f"{theirs.node.name}({', '.join(arguments)})\n{values}{compiler.run_translation(module)}"


class Visitor(function_visitor.FunctionVisitor):
    """Walks a function as pyasc does. Each value becomes its twin, and each refusal gets its line."""

    helpers: dict[str, tuple[Any, ...]] = {}
    """By name, how each was first called."""
    callee: ast.AST | None = None

    def visit(self, node: Any) -> Any:
        is_called = node is not None and node is self.callee
        try:
            value = twins.twin(super().visit(node))
            if is_called and not _may_call(value):
                name = ast.unparse(node)
                raise Refusal(
                    tr("pyasc cannot call `{name}`, which is ordinary Python: use functions and a Struct.", name=name)
                    if isinstance(value, type)
                    else tr(
                        "pyasc cannot call `{name}`, which is ordinary Python: use an @asc.jit helper, or the host.",
                        name=name,
                    )
                )
            return value
        except Exception as error:
            if not hasattr(node, "lineno") or (isinstance(error, Refusal) and len(error.args) == 2):
                raise
            if isinstance(error, Refusal):
                message = str(error)
            elif isinstance(error, CodegenError):
                message = explained(error.error_message)
            else:
                message = explained(f"{type(error).__name__}: {error}")
            raise Refusal(message, (self.location.filename, node.lineno)) from None

    def visit_Call(self, node: ast.Call) -> Any:
        self.callee = node.func
        return super().visit_Call(node)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        try:
            return super().visit_Attribute(node)
        except AttributeError as error:
            raise (lacking(ast.unparse(node)) if str(error).startswith("'module'") else error) from None

    def visit_Constant(self, node: ast.Constant) -> Any:
        """pyasc copies a string into the C++ as it is, where a line break would end it."""
        return node.value.replace("\n", r"\n") if isinstance(node.value, str) else node.value

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        value = super().visit_UnaryOp(node)
        if isinstance(value, IRHandle):  # which no call would take
            raise Refusal(tr("pyasc cannot negate a run-time float: write `0.0 - value`."))
        return value

    # What pyasc would translate into something else

    def visit_While(self, node: ast.While) -> None:
        raise Refusal(tr("pyasc would test this condition only once: write `for i in range(...)`."))

    def parse_iterator(self, node: Any) -> Any:
        function, args, kwargs = super().parse_iterator(node)
        if function is asc.static_range:
            return function, args, kwargs
        if len(args) == 3 and (_is_negated(node.iter.args[2]) or (isinstance(args[2], int) and args[2] < 0)):
            raise Refusal(tr("pyasc would never enter a loop that counts down: count up, and subtract."))
        names = [each for statement in node.body for each in ast.walk(statement) if isinstance(each, ast.Name)]
        values = self.scope.local_vars
        for changed in (each.id for each in names if isinstance(each.ctx, ast.Store)):
            same = [each.id for each in names if each.id != changed and values.get(each.id) is values.get(changed)]
            if same and isinstance(values.get(changed), PlainValue):
                raise Refusal(
                    tr(
                        "`{changed}` starts as `{same}`, so in this loop pyasc would take them for one variable: "
                        "start it as `{same} + 0`.",
                        changed=changed,
                        same=same[0],
                    )
                )
        return function, args, kwargs

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        value = super().visit_BinOp(node)
        if isinstance(value, PlainValue) and isinstance(node.op, ast.FloorDiv | ast.Mod):
            if value.dtype.is_float():
                raise Refusal(tr("pyasc would not round this quotient of floats down: convert them with asc.number."))
            if _is_negated(node.left) or _is_negated(node.right):
                raise Refusal(
                    tr("pyasc would round this negative quotient up, as C does: to round up, use asc.ceildiv.")
                )
        return value

    def apply_binary_method(self, method: str, left: Any, right: Any) -> Any:
        """The first run-time operand gives its type to the other one, and to the result."""
        first, other = (left, right) if isinstance(left, PlainValue) else (right, left)
        if isinstance(first, PlainValue) and first.dtype.is_int():
            if isinstance(other, float) or (isinstance(other, PlainValue) and other.dtype.is_float()):
                raise Refusal(
                    tr(
                        "pyasc would cut the float here to an integer, like the other operand: convert with "
                        "asc.number(n, asc.float32)."
                    )
                )
            if method == "__truediv__":
                raise Refusal(
                    tr(
                        "pyasc would drop the remainder of `/` between integers: write `//`, or convert with "
                        "asc.number(n, asc.float32)."
                    )
                )
        return super().apply_binary_method(method, left, right)

    def call_jit_function(self, helper: Any, args: Any, kwargs: Any) -> Any:
        given = self.get_call_args(helper.fn, *args, **kwargs)
        call = helper, [str(v) if name in helper.fn.__annotations__ else _type_of(v) for name, v in given.items()]
        if any(frame.frame.f_locals.get("helper") is helper for frame in inspect.stack(0)[1:]):
            raise Refusal(tr("pyasc has no recursion, and {name} calls itself.", name=helper.__name__))
        if self.helpers.setdefault(helper.__name__, call) != call:
            raise Refusal(
                tr(
                    "pyasc translates {name} once, and its first call had other types or ConstExpr values: write a "
                    "second helper, under another name.",
                    name=helper.__name__,
                )
            )
        return super().call_jit_function(helper, args, kwargs)


def _may_call(value: Any) -> bool:
    if isinstance(value, Function) or (isinstance(value, type) and issubclass(value, IRValue)) or not callable(value):
        return True
    if inspect.isbuiltin(value) and not isinstance(value.__self__, ModuleType):  # such as a list's `append`
        return True
    return str(getattr(value, "__module__", "")).startswith(("asc.", builtins.__name__))


def _is_negated(node: ast.AST) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub)


def _type_of(value: Any) -> str:
    if isinstance(value, IRValue) and not isinstance(value, PlainValue):
        return f"{type(value).__name__} of {getattr(value, 'dtype', None)}"
    return str(getattr(value, "dtype", None) or {int: "int32", float: "float32", bool: "int1"}.get(type(value)))

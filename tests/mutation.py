"""Break the operators one step at a time, and see what the sanitizer and `compare` make of each mutant.

`python tests/mutation.py` prints the table of docs/architecture.md.
"""

import ast
import copy
import inspect
import textwrap
from collections import Counter
from functools import lru_cache
from unittest import mock

import numpy as np
import oracle
from trace_steps import program_of, strays

import ascendlab as asc
from ascendlab import kernels
from ascendlab.kernels import stages
from ascendlab.language.tensors import tensor_of
from ascendlab.launch import Kernel

OPERATORS = ("add", "cos", "hypot_grad", "layernorm", "rmsnorm", "softmax", "sscal")
ORDERING = {"enque", "free_tensor", "set_flag", "wait_flag", "flag_pair", "pipe_barrier", "copy_in", "copy_out"}
COUNTS = {
    "count",
    "tile",
    "h",
    "length",
    "rows",
    "compared",
    "share",
    "room",
    "tile_rows",
    "scratch_bytes",
    "row_bytes",
}


def called(node):
    return getattr(node.func, "attr", getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""


def names(node, context):
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, context)}


def edits(node):
    """(kind, description, change) for each mutation at a node. `change` edits the same node of a copy."""
    for place, statement in enumerate(body if isinstance(body := getattr(node, "body", None), list) else []):
        if isinstance(statement, ast.Expr) and called(statement.value) in ORDERING:
            kind, text = "flag" if "flag" in called(statement.value) else "queue call", ast.unparse(statement)
            yield kind, f"remove {text}", lambda n, i=place: n.body.__setitem__(i, ast.Pass())
            if place and not names(body[place - 1], ast.Store) & names(statement, ast.Load):
                yield kind, f"move up {text}", lambda n, i=place: n.body.insert(i - 1, n.body.pop(i))
    if called(node) in ("deque", "alloc_tensor"):
        yield "queue call", f"skip {ast.unparse(node)}", skip_queue_call
    if isinstance(node, ast.Call) and called(node) not in ("range", "min"):
        for place, argument in enumerate(node.args):
            is_offset = called(node) == "view" and place == 1
            if is_offset or (names(argument, ast.Load) & COUNTS and isinstance(argument, ast.Name | ast.BinOp)):
                for step in (1, -1, 64):
                    description = f"{step:+} on argument {place} of {ast.unparse(node)}"
                    yield (
                        "offset" if is_offset else "count",
                        description,
                        lambda n, i=place, s=step: n.args.__setitem__(i, plus(n.args[i], s)),
                    )
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        yield "offset", f"+8 in {ast.unparse(node)}", lambda n: setattr(n.slice, "lower", plus(n.slice.lower, 8))
        yield "offset", f"drop offset of {ast.unparse(node)}", lambda n: setattr(n.slice, "lower", ast.Constant(0))


def plus(node, step):
    return ast.BinOp(node, ast.Add(), ast.Constant(step))


def skip_queue_call(node):
    node.args.insert(0, node.func.value)
    node.func = ast.Name("peek", ast.Load())


def peek(queue, dtype):
    """The tensor that the call would have returned, without the call."""
    return tensor_of((queue._fifo or queue._buffers)[0], dtype)


def mutants(module):
    for name, kernel in list(vars(module).items()):
        if isinstance(kernel, Kernel) and kernel.__module__ == module.__name__:
            tree = ast.parse(textwrap.dedent(inspect.getsource(kernel.function)))
            for index, node in enumerate(ast.walk(tree)):
                for kind, description, change in edits(node):
                    changed = copy.deepcopy(tree)
                    change(list(ast.walk(changed))[index])
                    scope = {**vars(module), "peek": peek}
                    exec(compile(ast.fix_missing_locations(changed), "<mutant>", "exec"), scope)
                    yield name, kind, description, scope[name]


def data(*shapes, dtype=np.float32):
    return [np.random.default_rng(seed).standard_normal(shape).astype(dtype) for seed, shape in enumerate(shapes)]


def trials(module, function):
    """(operator, its entry point, arguments, tuning): full tiles, tails and both types, on several cores."""
    original = function.endswith("_original") or function == "flag_pair"
    operator = kernels.add if module is stages else module
    name = operator.__name__.rpartition(".")[2]
    if original:
        shapes = {
            "cos": [512],
            "hypot_grad": [16_008] * 4,
            "sscal": [4 * 11_520 + 25],
            "layernorm": [(16, 16), 16, 16],
        }[name]
        yield operator, operator.run_original, data(*shapes), {"cores": 1 if name == "layernorm" else 2}
        return
    for dtype in (np.float32, np.float16):
        if name in ("layernorm", "rmsnorm"):
            for h in (32, 21):
                yield (
                    operator,
                    operator.run,
                    data((33, h), *[h] * (1 + (name == "layernorm")), dtype=dtype),
                    {"cores": 2, "tile_rows": 8},
                )
        elif name == "softmax":
            shape, tile = ((3, 211), 96) if function == "softmax_long" else ((33, 21), 256)
            yield operator, operator.run, data(shape, dtype=dtype), {"cores": 2, "tile": tile}
        else:
            arrays = data(*[2441] * {"add": 2, "hypot_grad": 4}.get(name, 1), dtype=dtype)
            if name == "hypot_grad":
                arrays[2][1::2] = 0
            yield operator, operator.run, arrays, {"cores": 2, "tile": 512}
            if name == "hypot_grad":  # a tail that is one element longer than a repeat
                yield operator, operator.run, [array[:65] for array in arrays], {"cores": 1}


def outcome(module, function, mutant):
    caller = kernels.add if module is stages else module
    silent = []
    with asc.Device(strict=False, instruction_limit=50_000), mock.patch.dict(vars(caller), {function: mutant}):
        for operator, entry, arrays, tuning in trials(module, function):
            args = [*arrays, 2.5] if operator is kernels.sscal else arrays
            expected = operator.expected(*args)
            run = entry(*args, **tuning)
            if run.findings:
                return "reported"
            comparison = asc.compare(run.outputs, expected, run)
            if not comparison.ok:
                located = any("written" in note for note in comparison.notes)
                return "explained by compare" if located else "unexplained"
            silent.append((run, arrays))
    return "still correct" if all(is_sound(*each) for each in silent) else "unsound"


def is_sound(run, inputs):
    """Whether the oracle finds no race, deadlock or stray access. An operator takes its inputs, then its outputs."""
    outputs = [output for output in run.outputs.values() if not any(np.shares_memory(output, each) for each in inputs)]
    verdict = _verdict(tuple(map(tuple, program_of(run.trace))))
    return not verdict.races and not verdict.stuck and not strays(run.trace, [x.nbytes for x in (*inputs, *outputs)])


@lru_cache(32)
def _verdict(program):
    """Many mutants leave the same steps."""
    return oracle.judge(program, auto_sync=True)


def results():
    """(function, kind, description, outcome) for every mutant."""
    for module in (stages, *(getattr(kernels, name) for name in OPERATORS)):
        for function, kind, description, mutant in mutants(module):
            yield function, kind, description, outcome(module, function, mutant)


OUTCOMES = ("reported", "explained by compare", "still correct")


def table(found):
    counts = Counter((kind, result) for _, kind, _, result in found)
    lines = [f"| Mutated | Mutants | {' | '.join(each.capitalize() for each in OUTCOMES)} |", "|---|" + "--:|" * 4]
    for kinds in (["queue call"], ["flag"], ["count"], ["offset"], ["queue call", "flag", "count", "offset"]):
        row = [sum(counts[kind, result] for kind in kinds) for result in OUTCOMES]
        lines.append(f"| {kinds[0] if len(kinds) == 1 else 'all'} | {sum(row)} | {' | '.join(map(str, row))} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table(list(results())))

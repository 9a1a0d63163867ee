"""The public names and their signatures. `python tests/public_names.py` writes them to public_names.txt."""

import dataclasses
import enum
import inspect
from pathlib import Path

import ascendlab as asc
from ascendlab import classroom, cli, cpp, exercises, kernels, plots, pyasc, tiling, widgets
from ascendlab.analysis.comparison import Comparison, compare
from ascendlab.analysis.timing import Timing

PINNED = Path(__file__).with_suffix(".txt")
MODEL_ONLY = """
    attach detach close run_out take_flag point_at addr array base buffer bypass end lease limit site offset
    amount bits announce replace_current convert enqueue dequeue shape size c_name
    cause signal where tracks serving_us place ids set_aside pipes routes spaces kinds pipes_by_route
""".split()
"""Members that only the package itself uses, or that exist to give an error."""


def signature(function):
    def plain(parameter):
        default = parameter.default
        if isinstance(default, enum.Enum):
            default = default.name
        elif type(default) is object:
            default = ...
        return parameter.replace(annotation=parameter.empty, default=default)

    found = inspect.signature(function)
    return str(inspect.Signature([plain(each) for each in found.parameters.values() if each.name != "self"]))


def lines_of(name, value):
    if not inspect.isclass(value):
        yield name + (signature(value) if inspect.isfunction(value) else "")
    elif issubclass(value, enum.Enum):
        yield f"{name}: {' '.join(value.__members__)}"
    else:
        yield name + (signature(value.__init__) if inspect.isfunction(value.__init__) else "")
        ours = (base for base in value.__mro__ if base.__module__.startswith("ascendlab"))
        fields = {each.name for each in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else set()
        for member in sorted({member for base in ours for member in vars(base)} - fields - set(MODEL_ONLY)):
            found = getattr(value, member, None)
            if not member.startswith("_") and not isinstance(found, asc.Field):
                yield f"{name}.{member}" + (signature(found) if inspect.isfunction(found) else "")


def listing():
    names = {}
    for prefix, module in {"asc": asc, "asc.adv": asc.adv}.items():
        names |= {f"{prefix}.{name}": getattr(module, name) for name in module.__all__}
    for module in (tiling, plots, widgets, exercises, cpp):
        names |= {f"{module.__name__.partition('.')[2]}.{name}": getattr(module, name) for name in module.__all__}
    for operator in kernels.__all__:
        found = vars(getattr(kernels, operator))
        names |= {
            f"kernels.{operator}.{name}": found[name] for name in {"run", "run_original", "expected"} & set(found)
        }
    rules = [(name, each) for name, each in vars(exercises.rules).items() if not name.startswith("_")]
    names |= {f"exercises.rules.{name}": f for name, f in rules if getattr(f, "__module__", "").endswith(".rules")}
    names |= {"pyasc.install": pyasc.install, "classroom.grade": classroom.grade, "asc.compare on the host": compare}
    names |= {"Timing": Timing, "Comparison": Comparison}
    lines = [line for name in sorted(names) for line in lines_of(name, names[name])]
    for command, parser in cli.parser()._subparsers._group_actions[0].choices.items():
        lines += [f"ascendlab {command} {option}" for action in parser._actions for option in action.option_strings]
    return lines


if __name__ == "__main__":
    PINNED.write_text("\n".join(listing()) + "\n", encoding="utf-8")

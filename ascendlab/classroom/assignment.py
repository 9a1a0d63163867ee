"""An instructor's file of exercises, and what students may have of it."""

import ast
import linecache
import re
import sys
from pathlib import Path
from pprint import pformat
from types import ModuleType
from typing import Any

import nbformat
import numpy as np
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from ascendlab import cpp, files, workbook
from ascendlab.exercises import Exercise, homework, portable
from ascendlab.wording import commas, tr

_CHECKER = '''"""The checker of {lesson}: its public cases and hints. Keep it beside the notebook."""

from ascendlab.exercises import homework as _homework

_homework.require({version})
'''


class Assignment:
    def __init__(self, file: Path) -> None:
        self.file, self.name = file, file.stem
        self.checker = re.sub(r"\W|^(?=\d)", "_", file.stem) + "_checker"
        """The module that students import."""
        variables = _run(file)
        self._holders = {name: value for name, value in variables.items() if _exercises_in(value)}
        self._shared = {name: variables[name] for name in variables.get("__all__", ()) if name not in self._holders}
        every = dict.fromkeys(each for value in self._holders.values() for each in _exercises_in(value))
        self.exercises = {each.name: each for each in every}
        if not every:
            raise ValueError(tr("{file} has no variable that holds an Exercise, or a list of them.", file=file))
        if any(isinstance(each, homework.Homework) for each in every):
            raise ValueError(
                tr("{file} is the students' checker. Give your own file, from which it was released.", file=file)
            )
        if len(self.exercises) < len(every):
            raise ValueError(tr("Two exercises in {file} have the same name.", file=file))
        self._carried: set[str] = set()

    def stand_ins(self) -> dict[str, bytes]:
        """What a notebook finds under marking, whether it imports the checker or the instructor's file."""
        return dict.fromkeys((f"{self.checker}.py", self.file.name), self._checker_text(with_cases=False).encode())

    def release(self, out: Path) -> str:
        """Write the students' notebook and checker. Returns a report."""
        if out.resolve() in self.file.resolve().parents:
            message = tr(
                "{out} holds {name}, which has the answers. Choose a folder of its own.", out=out, name=self.file.name
            )
            raise ValueError(message)
        if out.exists() and not out.is_dir():
            raise NotADirectoryError(tr("{out} is a file, and the release needs a folder.", out=out))
        contents = {f"{self.checker}.py": self._checker_text(with_cases=True), f"{self.name}.ipynb": self._notebook()}
        lines = self._try(contents[f"{self.checker}.py"])
        out.mkdir(parents=True, exist_ok=True)
        for name, text in contents.items():
            if kept := files.replace_keeping(out / name, text.encode()):
                lines.append(
                    tr(
                        "The earlier {name} is kept as {kept}. Move it away before you hand the folder out.",
                        name=name, kept=kept,
                    )
                )  # fmt: skip
            lines.append(tr("Wrote {out}.", out=out / name))
        if self._carried:
            lines.append(
                tr(
                    "Students can read this code of yours in the checker: {carried}.",
                    carried=commas(sorted(self._carried)),
                )
            )
        return "\n".join(lines)

    def _try(self, checker: str) -> list[str]:
        """The instructor's answers must pass every case, and the checker as students get it."""
        module, imported, lines = ModuleType(self.checker), dict(homework.IMPORTED), []
        try:
            exec(checker, vars(sys.modules.setdefault(self.checker, module)))
            for name, exercise in self.exercises.items():
                if exercise.is_cpp and (reason := cpp.why_unavailable()):
                    lines.append(tr("Your answer to {name} was not tried. {reason}", name=name, reason=reason))
                    continue
                answer = _reference(exercise)
                for each in (exercise, homework.IMPORTED[name]):
                    if not (verdict := each.judge(answer, exercise.form.screen(answer), 0, hidden=True)).passed:
                        raise ValueError(
                            tr("Nothing was released, since your own answer does not pass.\n{verdict}", verdict=verdict)
                        )
        finally:
            del sys.modules[self.checker]
            homework.IMPORTED.clear()
            homework.IMPORTED.update(imported)
        return lines

    def _notebook(self) -> str:
        imports = ["import numpy as np", "", "import ascendlab as asc", "from ascendlab import exercises, plots", ""]
        imports.append(f"import {self.checker}")
        if self._shared:
            imports.append(f"from {self.checker} import {', '.join(self._shared)}")
        if any(each.is_cpp for each in self.exercises.values()):
            imports.append("%load_ext ascendlab")
        advice = tr(
            "Keep `{checker}.py` beside this notebook, and run the next cell first. Marking may use more cases.",
            checker=self.checker,
        )
        cells = [
            new_markdown_cell(f"# {self.name}\n\n{advice}", id="title"),
            new_code_cell("\n".join(imports), id="imports"),
        ]
        for exercise in self.exercises.values():
            cells += workbook.exercise_cells(exercise, homework=True).values()
        metadata = nbformat.read(workbook.lessons()[0], 4).metadata | {"ascendlab": {"lesson": self.name}}
        return nbformat.writes(new_notebook(cells=cells, metadata=metadata)) + "\n"

    def _checker_text(self, with_cases: bool) -> str:
        """It is built from what is public, so nothing has to be found and taken out."""
        lines = [_CHECKER.format(lesson=self.checker.removesuffix("_checker"), version=homework.FORMAT_VERSION)]
        for name, exercise in self.exercises.items():
            public = {key: getattr(exercise, key) for key in ("title", "task", "hints", "kind", "plot", "auto_sync")}
            public |= {"lesson": exercise.lesson or self.name, "form": vars(exercise.form)}
            packed = self._packed((_public_cases(exercise), list(exercise.budget))) if with_cases else ""
            lines.append(f"_{name}_exercise = _homework.Homework(")
            lines += [f"    {key}={pformat(value, width=110, sort_dicts=False)}," for key, value in public.items()]
            lines.append(f'    packed="""{packed}""",\n)')
        for variable, value in self._holders.items():
            names = ", ".join(f"_{each.name}_exercise" for each in _exercises_in(value))
            lines.append(f"{variable} = {names}" if isinstance(value, Exercise) else f"{variable} = [{names}]")
        if self._shared:
            lines.append(f'globals().update(_homework.unpack("""{self._packed(self._shared)}"""))')
        return "\n".join(lines) + "\n"

    def _packed(self, value: Any) -> str:
        pickler = portable.Pickler()
        data = pickler.dumps(value)
        code = "".join(pickler.code.values())
        for name, exercise in self.exercises.items():
            secret = _expressions(exercise)
            if (
                b"BEGIN SOLUTION" in data
                or exercise.solution.encode() in data
                or (secret and all(each in code for each in secret))
            ):
                message = tr(
                    "The checker would give away the answer to {name}, through a case or a rule. Work the "
                    "expected values out in the function that makes the cases, as in then=returns(value).",
                    name=name,
                )
                raise ValueError(message)
        self._carried |= pickler.code.keys()
        return homework.pack(data)


def _run(file: Path) -> dict[str, Any]:
    """The file's variables. Its module stays loaded, since that is how the source of a class is found."""
    if not file.is_file():
        raise FileNotFoundError(tr("There is no file {file}.", file=file))
    if cause := files.why_unusable(file.read_text(encoding="utf-8", errors="replace")):
        raise ValueError(tr("{file} cannot be run. {cause}", file=file, cause=cause))
    module = sys.modules["<exercises>"] = ModuleType("<exercises>")
    module.__file__ = str(file.resolve())
    linecache.checkcache(module.__file__)
    try:
        exec(compile(file.read_bytes(), module.__file__, "exec"), vars(module))
    except Exception as error:
        raise ValueError(
            tr("{file} cannot be run: {kind}: {error}", file=file, kind=type(error).__name__, error=error)
        ) from None
    if lacking := [name for name in getattr(module, "__all__", ()) if name not in vars(module)]:
        raise ValueError(
            tr("{file} lists {lacking} in __all__, and does not define it.", file=file, lacking=lacking[0])
        )
    return vars(module)


def _reference(exercise: Exercise) -> Any:
    try:
        return exercise.reference
    except Exception as error:
        message = tr(
            "Your answer to {name} cannot be run: {kind}: {error}",
            name=exercise.name, kind=type(error).__name__, error=error,
        )  # fmt: skip
        raise ValueError(message) from None


def _exercises_in(value: Any) -> list[Exercise]:
    return [each for each in (value if isinstance(value, list | tuple) else [value]) if isinstance(each, Exercise)]


def _public_cases(exercise: Exercise) -> list[tuple[str, tuple[Any, ...], dict[str, Any]]]:
    try:
        cases = [case for case in exercise.cases(np.random.default_rng(0)) if not case.hidden]
    except Exception as error:
        message = tr(
            "The cases of {name} cannot be made: {kind}: {error}",
            name=exercise.name, kind=type(error).__name__, error=error,
        )  # fmt: skip
        raise ValueError(message) from None
    if not cases:
        raise ValueError(
            tr("{name} has no case that is not hidden, so students could check nothing.", name=exercise.name)
        )
    return [(case.label, case.args, {"cores": case.cores, "budget": case.budget, "then": case.then}) for case in cases]


def _expressions(exercise: Exercise) -> set[str]:
    """What the answer computes and the starter does not, as `ast.unparse` spells it."""

    def of(text: str) -> set[str]:
        try:
            statements = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
        except SyntaxError:  # it is C++
            return set()
        values = [getattr(node, "value", None) for node in statements]
        return {ast.unparse(each) for each in values if each and not isinstance(each, ast.Name | ast.Constant)}

    return of(exercise.solution) - of(exercise.starter)

"""An exercise: a specification, one source, cases to try, and the check."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ascendlab import cpp
from ascendlab.exercises import sources, trial
from ascendlab.exercises.cases import Case
from ascendlab.exercises.rules import Rule
from ascendlab.exercises.verdict import FAILED, NOT_ATTEMPTED, PASSED, UNCHECKED, Verdict
from ascendlab.launch import Kernel, Launchable
from ascendlab.machine.intervals import kind_of

MAX_POINTS = 10
_WEIGHTS = {"write": (6, 2, 2), "repair": (4, 4, 2), "tune": (2, 2, 6)}
"""Of values, safety and budget. The points of a part that an exercise lacks go to the part before it."""
_FREE_WARNINGS = ("not-portable", "bad-tiling")
_PLOTS = {
    "timeline": ("pipe-race", "deadlock", "flag-misuse"),
    "buffers": (
        "ub-overflow", "no-scratch", "buffer-overrun", "misaligned", "queue-misuse", "use-after-free", "leak",
        "event-limit",
    ),
    "blocks": ("partial-block",),
}  # fmt: skip

Edits = Mapping[str, str]


@dataclass(eq=False, repr=False)
class Exercise:
    """`name` is also the variable that holds the answer. docs/exercises.md has an example of each argument."""

    name: str
    title: str
    task: str
    """In Markdown, with the specification in NumPy."""
    source: str
    """The answer, with its gaps marked as `sources` describes."""
    cases: Callable[[np.random.Generator], Iterable[Case]]
    """Smallest first."""
    hints: Sequence[str] = ()
    explanation: str = ""
    _: KW_ONLY
    kind: str = "write"
    lesson: str = ""
    budget: Sequence[Rule] = ()
    plot: str = "partition"
    """The function of `plots` that shows a wrong value or a missed budget."""
    auto_sync: bool = True
    banned: Sequence[str] = ()
    """Names that would do the learner's work."""
    wrong: Mapping[str, Edits] = field(default_factory=dict)
    """Plausible answers that must fail, as replacements in the answer's text."""
    alternative: Edits = field(default_factory=dict)
    """A different answer that must pass."""

    def __post_init__(self) -> None:
        if self.kind not in _WEIGHTS:
            raise ValueError(f"An exercise's kind is write, repair or tune, not {self.kind!r}.")
        self.task, self.source, self.explanation = (
            textwrap.dedent(text).strip() for text in (self.task, self.source, self.explanation)
        )
        self.hints = [textwrap.dedent(hint).strip() for hint in self.hints]
        self.starter, self.solution = sources.starter(self.source), sources.solved(self.source)
        if self.starter == self.solution or f" {self.name}(" not in self.solution:
            raise ValueError(
                f"The source of {self.name} must define {self.name}, and have a gap between solution markers."
            )
        self.is_cpp = self.source.startswith(sources.CPP_MAGIC)
        self.last: Verdict | None = None
        """The latest verdict in this process."""

    def __repr__(self) -> str:
        return f"<Exercise {self.name}: {self.title}>"

    def answer_from(self, text: str, label: str = "the answer") -> Any:
        return sources.evaluate(text, self.name, label)

    @cached_property
    def reference(self) -> Any:
        """An answer that passes."""
        return self.answer_from(self.solution, self.reference_label)

    @property
    def reference_label(self) -> str:
        return f"the packaged answer to {self.name}"

    @cached_property
    def _is_kernel(self) -> bool:
        return self.is_cpp or bool(self._definition.decorator_list)

    @cached_property
    def _definition(self) -> ast.FunctionDef:
        return next(
            node
            for node in ast.parse(self.solution).body
            if isinstance(node, ast.FunctionDef) and node.name == self.name
        )

    def is_starter(self, answer: Any) -> bool:
        if self.is_cpp:
            text = getattr(getattr(answer, "source", None), "text", "")
            return sources.words_of_cpp(text) == sources.words_of_cpp(self.starter)
        return sources.fingerprint(answer) == sources.fingerprint(self.answer_from(self.starter, "the starter"))

    def check(self, answer: Any, seed: int = 0) -> Verdict:
        """Judge an answer on every case. Whatever the answer does, this returns a verdict."""
        self.last = self._judge(answer, seed)
        return self.last

    def _judge(self, answer: Any, seed: int) -> Verdict:
        if self.is_cpp and not isinstance(answer, Kernel) and (reason := cpp.why_unavailable()):
            return Verdict(self.name, UNCHECKED, message=reason)
        untouched = Verdict(
            self.name, NOT_ATTEMPTED, message="Fill the gap in the cell above, run that cell, and check again."
        )
        if answer is ... or (self.kind == "write" and self.is_starter(answer)):
            return untouched
        if problem := self._unsuitable(answer):
            return Verdict(self.name, FAILED, message=problem)
        try:
            verdict = self._try_cases(answer, seed)
        except trial.Unfinished:
            return untouched
        if not verdict.passed and self.is_starter(answer):
            if verdict.run is None:
                return untouched
            verdict.status, verdict.points = NOT_ATTEMPTED, 0
            verdict.message = f"This is the starter as it came. {verdict.message}"
        return verdict

    def _unsuitable(self, answer: Any) -> str:
        what = "a plain function" if inspect.isfunction(answer) else f"{kind_of(answer)}"
        if self.is_cpp:
            return (
                ""
                if isinstance(answer, Launchable) and not isinstance(answer, Kernel)
                else f"The answer must be a kernel from an %%ascendc cell, not {what}."
            )
        if self._is_kernel and not isinstance(answer, Launchable):
            return f"The answer must be a kernel, a function under @asc.jit, not {what}."
        if not self._is_kernel and (isinstance(answer, Launchable) or not callable(answer)):
            return f"The answer must be a plain function, with no @asc.jit, not {what}."
        names = [parameter.arg for parameter in self._definition.args.args]
        try:
            inspect.signature(getattr(answer, "function", answer)).bind(*names)
        except TypeError:
            if not hasattr(answer, "signature"):  # a C++ kernel says so itself
                return f"The answer must take the arguments ({', '.join(names)})."
        except ValueError:
            pass
        if used := sorted(sources.names_used(answer) & set(self.banned)):
            return f"The answer uses {used[0]}, which would do the work for you."
        return ""

    def _try_cases(self, answer: Any, seed: int) -> Verdict:
        verdict = Verdict(self.name, PASSED, {"values": PASSED})
        count, advice = 0, ""
        for case in self.cases(np.random.default_rng(seed)):
            count += 1
            result = trial.attempt(answer, case, self.auto_sync)
            faults = {"values": result.wrong}
            if run := result.run:
                free = [each for each in run.findings if each.code in _FREE_WARNINGS and each not in run.errors]
                advice = advice or "".join(f"\nThis costs no marks:\n{each}" for each in free[:1])
                first = (run.errors or [each for each in run.findings if each not in free])[:1]
                faults["safety"] = str(first[0]) if first else ""
                if self.budget:
                    applies = case.budget and not result.wrong and not run.errors
                    faults["budget"] = (
                        next(filter(None, (rule(run, case) for rule in self.budget)), "") if applies else ""
                    )
            for part, fault in faults.items():
                verdict.parts[part] = FAILED if fault else verdict.parts.get(part, PASSED)
            if any(faults.values()) and verdict.passed:
                self._explain(verdict, case, result, faults)
            if result.wrong:
                break
        self._score(verdict)
        if verdict.passed:
            verdict.message = f"Right in all {count} cases.{advice}"
        return verdict

    def _explain(self, verdict: Verdict, case: Case, result: trial.Result, faults: dict[str, str]) -> None:
        errors = result.run.errors if result.run else []
        causes = (
            [faults["safety"], result.wrong.partition("\n")[0]]
            if errors
            else [result.wrong, faults.get("safety"), faults.get("budget")]
        )
        verdict.status, verdict.run = FAILED, result.run
        verdict.message = "\n".join([f"The smallest case that fails: {case}.", *filter(None, causes)])
        code = (errors or result.run.findings)[0].code if result.run and result.run.findings else ""
        verdict.plot = next(
            (plot for plot, codes in _PLOTS.items() if code in codes), "partition" if code else self.plot
        )

    def _score(self, verdict: Verdict) -> None:
        """Safety and budget count only once the values pass, and a budget is measured only on a run without errors."""
        parts = verdict.parts
        if parts["values"] == FAILED:
            parts.update({part: UNCHECKED for part, state in parts.items() if state == PASSED})
            return
        if parts.get("safety") == FAILED and parts.get("budget") == PASSED:
            parts["budget"] = UNCHECKED
        earned = True
        for part, weight in zip(("values", "safety", "budget"), _WEIGHTS[self.kind]):
            earned = parts[part] == PASSED if part in parts else earned
            verdict.points += weight * earned

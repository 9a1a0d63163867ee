"""An exercise: a specification, one source, cases to try, and the check."""

import ast
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ascendlab import cpp
from ascendlab.exercises import advice, record, sources, trial
from ascendlab.exercises.cases import Case
from ascendlab.exercises.form import Form, Screening
from ascendlab.exercises.rules import Rule
from ascendlab.exercises.verdict import FAILED, NOT_ATTEMPTED, PASSED, UNCHECKED, Verdict
from ascendlab.launch import Kernel
from ascendlab.wording import ntr, sentences, tr

MAX_POINTS = 10
_WEIGHTS = {"write": (6, 2, 2), "repair": (4, 4, 2), "tune": (2, 2, 6)}
"""Of values, safety and budget. The points of a part that an exercise lacks go to the part before it."""
_FREE_WARNINGS = ("not-portable", "bad-tiling")
_PLOTS = {
    "timeline": ("pipe-race", "deadlock", "flag-misuse"),
    "buffers": (
        "ub-overflow", "no-scratch", "buffer-overrun", "misaligned", "queue-misuse", "use-after-free", "leak",
        "event-limit", "memory-overflow",
    ),
    "blocks": ("partial-block",),
    "fractals": ("layout",),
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
            raise ValueError(tr("An exercise's kind is write, repair or tune, not {kind!r}.", kind=self.kind))
        self.task, self.source, self.explanation = (
            textwrap.dedent(text).strip() for text in (self.task, self.source, self.explanation)
        )
        self.hints = [textwrap.dedent(hint).strip() for hint in self.hints]
        self.starter, self.solution = sources.starter(self.source), sources.solved(self.source)
        if self.starter == self.solution or f" {self.name}(" not in self.solution:
            raise ValueError(
                tr("The source of {name} must define {name}, and have a gap between solution markers.", name=self.name)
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
    def form(self) -> Form:
        is_kernel, parameters = True, []
        for node in [] if self.is_cpp else ast.parse(self.solution).body:
            if isinstance(node, ast.FunctionDef) and node.name == self.name:
                is_kernel, parameters = bool(node.decorator_list), [each.arg for each in node.args.args]
        return Form(self.name, self._starters(), self.is_cpp, is_kernel, parameters, list(self.banned))

    def _starters(self) -> list[str]:
        return [self.starter]

    def is_starter(self, answer: Any) -> bool:
        return self.form.is_starter(answer)

    def check(self, answer: Any, seed: int = 0) -> Verdict:
        """Judge an answer on every case that is not hidden. Whatever the answer does, this returns a verdict."""
        if self.is_cpp and not isinstance(answer, Kernel) and (reason := cpp.why_unavailable()):
            self.last = Verdict(self.name, UNCHECKED, message=reason)
        else:
            self.last = self.judge(answer, self.form.screen(answer), seed, hidden=False)
            record.note(self.name, self.lesson, self.last.status)
        return self.last

    def judge(self, answer: Any, screening: Screening, seed: int, hidden: bool) -> Verdict:
        """This only calls or launches the answer, so the marker can pass a stand-in for one in another process."""
        untouched = Verdict(
            self.name, NOT_ATTEMPTED, message=tr("Fill the gap in the cell above, run that cell, and check again.")
        )
        if screening.is_starter and (self.kind == "write" or screening.problem):
            return untouched
        if screening.problem:
            return Verdict(self.name, FAILED, message=screening.problem)
        try:
            verdict = self._try_cases(answer, self._cases(seed, hidden))
        except trial.Unfinished:
            return untouched
        if not verdict.passed and screening.is_starter:
            if verdict.run is None:
                return untouched
            verdict.status, verdict.points = NOT_ATTEMPTED, 0
            verdict.message = sentences(tr("This is the starter as it came."), verdict.message)
        return verdict

    def _cases(self, seed: int, hidden: bool) -> Iterable[Case]:
        """The hidden ones come last, so that a fault is explained on a public case if one shows it."""
        held_back = []
        for case in self.cases(np.random.default_rng(seed)):
            if case.hidden:
                held_back.append(case)
            else:
                yield case
        yield from held_back if hidden else ()

    def _try_cases(self, answer: Any, cases: Iterable[Case]) -> Verdict:
        verdict = Verdict(self.name, PASSED, {"values": PASSED})
        count, aside, forbidden = 0, "", advice.forbidden(self.form.banned, self.budget)
        for case in cases:
            count += 1
            result = trial.attempt(answer, case, self.auto_sync)
            faults = {"values": result.wrong}
            if run := result.run:
                for each in run.findings:
                    each.hint = advice.allowed(each.hint, forbidden)
                free = [each for each in run.findings if each.code in _FREE_WARNINGS and each not in run.errors]
                if free and not aside and not case.hidden:
                    aside = "\n" + tr("This costs no marks:") + f"\n{free[0]}"
                first = (run.errors or [each for each in run.findings if each not in free])[:1]
                faults["safety"] = advice.of_finding(first[0]) if first else ""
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
            verdict.message = ntr("Right in {n} case.", "Right in all {n} cases.", count) + aside
        return verdict

    def _explain(self, verdict: Verdict, case: Case, result: trial.Result, faults: dict[str, str]) -> None:
        errors = result.run.errors if result.run else []
        causes = (
            [faults["safety"], result.wrong.partition("\n")[0]]
            if errors
            else [advice.of_values(result.wrong), faults.get("safety"), faults.get("budget")]
        )
        verdict.status, verdict.run, verdict.hidden = FAILED, result.run, case.hidden
        verdict.message = "\n".join([tr("The smallest case that fails: {case}.", case=case), *filter(None, causes)])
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

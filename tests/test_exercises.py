import re

import numpy as np
import pytest

import ascendlab as asc
from ascendlab import cpp, exercises
from ascendlab.exercises import advice, sources, trial

CATALOG = exercises.catalog()
EACH = [
    pytest.param(
        exercise,
        id=name,
        marks=pytest.mark.skipif(exercise.is_cpp and bool(cpp.why_unavailable()), reason=cpp.why_unavailable()),
    )
    for name, exercise in CATALOG.items()
]


def test_the_course_has_its_exercises():
    assert len(CATALOG) >= 30 and {each.kind for each in CATALOG.values()} == {"write", "repair", "tune"}
    for each in CATALOG.values():
        assert len(each.hints) == 3 and each.explanation and len(each.wrong) >= 3 and each.alternative, each
        assert "SOLUTION" not in each.starter + each.solution and "#>" not in each.starter + each.solution


@pytest.mark.parametrize("exercise", EACH)
def test_right_answers_pass_on_any_seed(exercise):
    other = exercise.answer_from(sources.edited(exercise.solution, exercise.alternative))
    for answer, seed in ((exercise.reference, 0), (exercise.reference, 12345), (other, 1)):
        verdict = exercise.check(answer, seed)
        assert verdict.passed and verdict.points == 10, verdict


@pytest.mark.parametrize("exercise", EACH)
def test_wrong_answers_fail_with_a_cause_and_a_picture(exercise):
    for why, edits in exercise.wrong.items():
        verdict = exercise.check(exercise.answer_from(sources.edited(exercise.solution, edits)))
        assert verdict.status in ("failed", "not attempted") and verdict.points < 10, why
        assert "smallest case" in verdict.message and "NameError" not in verdict.message, (why, verdict)
        assert verdict.run is None or verdict.picture.axes
        assert "ascendlab/" not in verdict.message, (why, verdict)
        hints = " ".join([*exercise.hints, *re.findall(r"hint: .*", verdict.message)])
        assert not set(re.findall(r"\w+", hints)) & set(advice.forbidden(exercise.banned, exercise.budget)), why
        if verdict.parts["values"] == "failed":
            assert verdict.points == 0


@pytest.mark.parametrize("exercise", EACH)
def test_a_starter_is_not_attempted_whatever_its_comments(exercise):
    comment = "\n\n// mine" if exercise.is_cpp else "\n\n# mine"
    verdict = exercise.check(exercise.answer_from(exercise.starter + comment))
    assert (verdict.status, verdict.points) == ("not attempted", 0)
    assert exercise.kind != "repair" or verdict.run.findings or "wrong" in verdict.message


def spins(x, y):
    while True:
        asc.pipe_barrier(asc.PipeID.PIPE_V)


def raises(x, y):
    raise KeyError("<b>")


def idles(x, y):
    while True:
        pass


def stubborn(x, y):
    while True:
        try:  # noqa: SIM105
            sum(range(1000)) / 0
        except BaseException:
            pass


@pytest.mark.parametrize(
    "answer, words",
    [
        (asc.jit(spins), "instruction-limit"),
        (asc.jit(raises), "raises KeyError"),
        (asc.jit(raises), 'raise KeyError("<b>")'),
        (asc.jit(idles), "still running"),
        (asc.jit(stubborn), "still running"),
        (asc.jit(lambda x, y: exit()), "SystemExit"),
        (asc.jit(lambda x: None), r"arguments (x, y)"),
        (raises, "under @asc.jit"),
        (np.ones(3), "not a ndarray"),
        (None, "not None"),
    ],
)
def test_anything_gets_a_verdict(answer, words, monkeypatch):
    if words == "still running":
        monkeypatch.setattr(trial, "SECONDS", 0.2)
    verdict = exercises.check("copy16", answer)
    assert verdict.status == "failed" and words in verdict.message and "<b>" not in verdict._repr_html_()


def test_a_check_ignores_the_device_around_it():
    with asc.Device(asc.Chip(ub_bytes=32), auto_sync=False):
        assert exercises.check("scale_shift", CATALOG["scale_shift"].reference).passed


def test_right_numbers_with_a_race_earn_only_the_values():
    exercise = CATALOG["copy16"]
    verdict = exercise.check(exercise.answer_from(sources.edited(exercise.solution, exercise.wrong["no barrier"])))
    assert verdict.parts == {"values": "passed", "safety": "failed", "budget": "not checked"} and verdict.points == 6
    assert "pipe-race" in verdict.message and verdict.plot == "timeline"


def test_a_hint_keeps_only_what_the_exercise_allows():
    def hint(name, why):
        exercise = CATALOG[name]
        verdict = exercise.check(exercise.answer_from(sources.edited(exercise.solution, exercise.wrong[why])))
        return re.search(r"hint: (.*)", verdict.message)[1]

    assert "PIPE_ALL" in hint("copy16", "no barrier")
    assert hint("scale_in_place", "no flag going back").endswith("HardEvent.MTE3_MTE2 between the two.")
    names = advice.forbidden(["sync_all"], CATALOG["scale_in_place"].budget)
    for given, kept in {
        "use HardEvent.V_MTE2, or take it from a queue, with alloc_tensor. PIPE_ALL would do.": "use HardEvent.V_MTE2.",
        "call sync_all(), or wait. Then go on.": "Then go on.",
        "各核分开处理，或调用 sync_all()。也可以用 PIPE_ALL。": "各核分开处理。",  # noqa: RUF001
    }.items():
        assert advice.allowed(given, names) == kept


def test_a_finding_in_the_exercises_own_kernel_has_its_cause_and_no_line():
    verdict = exercises.check("largest_tile", lambda buffers, size: 10**6)
    assert "error[ub-overflow]" in verdict.message and "launched with your numbers" in verdict.message
    assert "line" not in verdict.message and "hint" not in verdict.message


@pytest.mark.skipif(bool(cpp.why_unavailable()), reason=cpp.why_unavailable())
@pytest.mark.parametrize(
    "right, slip", [("TILE = 64;", "TILE = 64"), ("uint32_t share)", "uint32_t share"), ("%%ascendc", "%%ascendc --no")]
)
def test_a_check_after_a_cell_that_did_not_compile_says_so(right, slip):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}}))
    asc.load_ipython_extension(shell)
    for earlier in ({}, {"add_cpp": CATALOG["add_cpp"].reference}):
        shell.user_ns.update(earlier)
        magic, _, cell = CATALOG["add_cpp"].solution.replace(right, slip).partition("\n")
        with pytest.raises(cpp.CompileError):
            shell.run_cell_magic("ascendc", magic.removeprefix("%%ascendc"), cell)
        verdict = exercises.check("add_cpp", shell.user_ns["add_cpp"])
        assert verdict.status == "failed" and "defines add_cpp did not compile" in verdict.message
        with pytest.raises(cpp.CompileError, match="did not compile"):
            shell.user_ns["add_cpp"][1]()


def test_hints_answers_and_progress():
    assert "Hint 2 of 3" in str(exercises.hint("copy16", 2)) and "hints 1 to 3" in str(exercises.hint("copy16", 4))
    assert CATALOG["copy16"].solution in str(exercises.answer("copy16"))
    exercises.check("copy16", CATALOG["copy16"].reference), exercises.check("scale_shift", None)
    assert "1 of 2 passed" in str(exercises.progress("01_one_tile"))
    with pytest.raises(ValueError, match="no exercise 'copy'"):
        exercises.check("copy", None)


@pytest.mark.parametrize("name", ["magnitudes", "scale_and_average", "relu_cpp"])
def test_the_cell_for_nbgrader_runs_as_the_answer(name):
    if CATALOG[name].is_cpp and cpp.why_unavailable():
        pytest.skip(cpp.why_unavailable())
    assert CATALOG[name].check(CATALOG[name].answer_from(sources.for_nbgrader(CATALOG[name].source))).passed

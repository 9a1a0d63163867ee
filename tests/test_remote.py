"""An answer that is judged from outside its process gets the verdict that it gets in the notebook."""

import os
import pickle

import pytest
from test_exercises import EACH

import ascendlab as asc
from ascendlab import exercises
from ascendlab.classroom import inside, wire
from ascendlab.classroom.remote import Remote
from ascendlab.exercises import Case, Exercise, Wrong, sources
from ascendlab.launch import Launchable, Run


def from_outside(exercise, answer, requests=None):
    server = inside.Server({exercise.name: answer})

    def send(request):
        (requests if requests is not None else []).append(request)
        return server.reply(request)

    stand_in, screening, _ = Remote(send).answer(exercise.form, "unused label", False)
    return exercise.judge(stand_in, screening, 0, hidden=True)


@pytest.mark.parametrize("exercise", EACH)
def test_both_sides_agree(exercise):
    wrong = exercise.answer_from(sources.edited(exercise.solution, next(iter(exercise.wrong.values()))))
    verdict, local = from_outside(exercise, wrong), exercise.check(wrong)
    assert (repr(verdict), verdict.points) == (repr(local), local.points)


def test_only_inputs_go_to_the_student():
    exercise, requests = exercises.catalog()["scale_shift"], []
    assert from_outside(exercise, exercise.reference, requests).points == 10
    sent, cases = b"".join(requests), list(exercise._cases(0, hidden=True))
    assert all(case.args[0].tobytes() in sent and case.args[1].expected.tobytes() not in sent for case in cases)
    assert exercise.solution.encode() not in sent


def test_a_run_that_claims_no_arrays_earns_nothing():
    class Forged(Launchable):
        signature = None

        def launch(self, cores, *args):
            return asc.jit(lambda: None)[1]()

    assert isinstance(Forged()[1](), Run) and from_outside(exercises.catalog()["copy16"], Forged()).points == 0


def test_a_reply_cannot_name_a_function_outside_the_model():
    for data in (pickle.dumps(os.getcwd), b"\x80\4cascendlab.machine.sites\nos.getcwd\n.", b"cbuiltins\neval\n."):
        with pytest.raises(pickle.UnpicklingError, match="not data"):
            wire.loads(data, None)


@pytest.mark.parametrize(
    "body, judge",
    [
        ("return (i for i in range(n))", lambda got: list(got) == [0, 1]),
        ("return __import__('collections').namedtuple('T', 'a b')(n, 1)", lambda got: (got.a, got) == (2, (2, 1))),
        ("return __import__('types').SimpleNamespace(tile=n)", lambda got: got.tile == 2 and not hasattr(got, "x")),
        ("return lambda m: m * n", lambda got: got(4) == 8),
        ("return asc.jit(lambda: None)", lambda got: len(got[3]().trace.cores) == 3),
        ("return {'a': np.arange(n), 'b': np.int8(n)}", lambda got: got["a"].tolist() == [0, 1] and got["b"] == 2),
    ],
)
def test_a_host_function_may_return_anything(body, judge):
    def then(got):
        if not judge(got):
            raise Wrong("no")

    source = f"def plan(n):\n    ### BEGIN SOLUTION\n    {body}\n    ### END SOLUTION"
    exercise = Exercise("plan", "", "", source, lambda rng: [Case("2", 2, then=then)])
    assert from_outside(exercise, exercise.reference).passed

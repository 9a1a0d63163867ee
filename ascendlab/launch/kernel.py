"""`jit`, and the launch `kernel[cores](...)`."""

import functools
import inspect
import operator
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from enum import Enum
from types import MethodType
from typing import Any, overload

import numpy as np

from ascendlab.analysis import run_ahead
from ascendlab.language.adv.matmul.registration import cube_only
from ascendlab.language.pipe import alive
from ascendlab.language.pools import insert_sync
from ascendlab.launch import methods
from ascendlab.launch.arguments import Allocations, for_kernel, own_copy
from ascendlab.launch.device import Device
from ascendlab.launch.run import KernelError, Run
from ascendlab.machine.collector import collector_paused
from ascendlab.machine.core import Core, current
from ascendlab.machine.errors import Leave, Retype, users_frames
from ascendlab.machine.grid import Grid
from ascendlab.machine.hardware import MAX_CORES, TASKS, UNTYPED, Task
from ascendlab.wording import tr

_OPTIONS = set(
    "kernel_type opt_level auto_sync auto_sync_log insert_sync verify_sync always_compile debug strip_loc "
    "run_passes print_ir_before_all bisheng_options matmul_cube_only capture_exceptions ir_multithreading".split()
)
"""pyasc's compile options. Only the kernel's type, `matmul_cube_only` and the two for sync change anything here."""
KernelType = Enum("KernelType", list(TASKS), start=0)  # type: ignore[misc]


def core_count(cores: Any) -> int:
    try:
        count = int(cores) if isinstance(cores, float) and cores.is_integer() else operator.index(cores)
    except TypeError:
        if isinstance(cores, float):
            raise TypeError(
                tr("The number of cores must be a whole number, not {cores!r}: divide with //.", cores=cores)
            ) from None
        raise TypeError(tr("The number of cores must be a whole number, not {cores!r}.", cores=cores)) from None
    if not 1 <= count <= MAX_CORES:
        raise ValueError(tr("A launch has 1 to {max_cores:,} cores, not {count:,}.", max_cores=MAX_CORES, count=count))
    return count


def _one_blas_thread() -> AbstractContextManager[Any]:
    """An Mmad is too small to share out, and on a busy machine BLAS's threads made it fifty times slower."""
    return _blas().limit(limits=1)


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def run_on_grid(
    name: str, cores: int, allocations: Allocations, device: Device, body: Callable[[Core], None], task: Task = UNTYPED
) -> Run:
    grid = Grid(
        name, task, cores, allocations.infos, allocations.gm, device.chip,
        auto_sync=device.auto_sync, warm=device.warm, limit=device.instruction_limit,
    )  # fmt: skip

    def run_core(core: Core) -> None:
        with suppress(Leave):
            body(core)
        if pipe := alive.get():
            pipe.close(core)

    try:
        with collector_paused(), _one_blas_thread() if task.cubes else nullcontext():
            findings = grid.run(run_core)
    except Retype as retype:
        for array, before in zip(allocations.gm, grid.trace.inputs or ()):
            if array.flags.writeable:
                array[:] = np.frombuffer(before, np.uint8)
        return run_on_grid(name, cores, allocations, device, body, retype.args[0])
    finally:
        allocations.write_back()
    run_ahead.judge(grid.trace, grid.doubts)
    return Run(grid.trace, findings, allocations.outputs())


class Launchable:
    """Something that `[cores](...)` launches: a Python kernel or a C++ one."""

    __name__: str

    def launch(self, cores: int, *args: Any, **kwargs: Any) -> Run:
        raise NotImplementedError

    def __getitem__(self, config: Any) -> Callable[..., Run]:
        """`kernel[cores]`, or as in pyasc `kernel[cores, stream]`."""
        cores = core_count(config[0] if isinstance(config, tuple) and 1 <= len(config) <= 2 else config)

        def launch(*args: Any, **kwargs: Any) -> Run:
            __tracebackhide__ = True
            try:
                if current.get():
                    raise RuntimeError(
                        tr("A kernel cannot launch another: call {name}(...) without [cores].", name=self.__name__)
                    )
                run = self.launch(cores, *args, **kwargs)
                Device.announce(run)
                if run.errors and Device.current().strict:
                    raise KernelError(run)
                return run
            except Exception as error:
                error.__traceback__ = users_frames(error.__traceback__)
                raise  # a bare raise adds no frame of its own

        return launch

    def __iter__(self) -> None:
        raise TypeError(tr("A kernel is not a sequence."))


class Kernel(Launchable):
    """A function that runs on the model. Inside a kernel it can be called as an ordinary helper."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        if not callable(function):
            raise TypeError(tr("asc.jit decorates a function, not {function!r}.", function=function))
        self.__name__ = type(function).__name__
        functools.update_wrapper(self, function, updated=())
        self.function, self.options = function, _checked(options)

    @functools.cached_property
    def _runnable(self) -> Callable[..., Any]:
        return methods.with_number_methods(self.function)

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def __get__(self, instance: object, owner: type | None = None) -> "Kernel":
        if instance is None:
            return self
        bound = object.__new__(Kernel)
        vars(bound).update(
            vars(self), function=MethodType(self.function, instance), _runnable=MethodType(self._runnable, instance)
        )
        vars(bound).pop("_signature", None)
        return bound

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if current.get() is None:
            raise RuntimeError(
                tr("A kernel is launched with a number of cores: write {name}[cores](...).", name=self.__name__)
            )
        return self._runnable(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<kernel {self.__name__}>"

    def __reduce__(self) -> str:
        return self.__qualname__  # type: ignore[attr-defined]

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[inspect.BoundArguments, dict[str, Any]]:
        """The arguments, and the options. Those are taken out of `kwargs`."""
        signature = self._signature
        given = {name: kwargs.pop(name) for name in _OPTIONS & (kwargs.keys() - signature.parameters.keys())}
        options = self.options | _checked(given)
        try:
            return signature.bind(*args, **kwargs), options
        except TypeError as error:
            raise TypeError(
                tr(
                    "{name}({parameters}) cannot be launched so: {error}.",
                    name=self.__name__, parameters=", ".join(signature.parameters), error=error,
                )
            ) from None  # fmt: skip

    def to_ascend_c(self, *args: Any, **kwargs: Any) -> str:
        """The Ascend C that Huawei's pyasc writes for a launch with these arguments. `cpp.load` accepts it.

        Only their types matter, and the values of `ConstExpr` parameters. Nothing is run.
        """
        from ascendlab.launch.translation import translate

        bound, options = self._bind(args, kwargs)
        bound.apply_defaults()
        return translate(self, bound.arguments, options)

    def launch(self, cores: int, *args: Any, **kwargs: Any) -> Run:
        signature, options, device = self._signature, self._bind(args, kwargs)[1], Device.current()
        if not options.get("auto_sync", True):
            device = device.but(auto_sync=False)
        allocations = Allocations()
        constant = {name for name, each in signature.parameters.items() if "ConstExpr" in str(each.annotation)}
        positional = zip(_names(signature, len(args)), args)
        values = [for_kernel(allocations, name, value, name in constant) for name, value in positional]
        named = {name: for_kernel(allocations, name, value, name in constant) for name, value in kwargs.items()}
        function = self._runnable
        if isinstance(function, MethodType):  # `self` is an argument like any other
            values.insert(0, function.__self__)
            function = function.__func__

        def body(core: Core) -> None:
            if hasattr(function, "__code__"):
                code = core.sites.kernel = function.__code__
                core.site = core.sites.at(code.co_filename, code.co_firstlineno)
            cube_only.set(bool(options.get("matmul_cube_only")))
            if options.get("insert_sync") is not None:
                insert_sync(core, options["insert_sync"])
            result = function(*map(own_copy, values), **{name: own_copy(value) for name, value in named.items()})
            if inspect.isgenerator(result) or inspect.iscoroutine(result):
                result.close()
                raise TypeError(tr("{name} must be a plain function, with no yield and no async.", name=self.__name__))

        return run_on_grid(self.__name__, cores, allocations, device, body, _task(options))


def _names(signature: inspect.Signature, count: int) -> list[str]:
    """A name for each positional argument."""
    names: list[str] = []
    for name, parameter in signature.parameters.items():
        names += [f"{name}[{i}]" for i in range(count)] if parameter.kind is parameter.VAR_POSITIONAL else [name]
    return names


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    if unknown := sorted(options.keys() - _OPTIONS):
        raise TypeError(tr("asc.jit has no option {unknown!r}.", unknown=unknown[0]))
    _task(options)
    return options


def _task(options: dict[str, Any]) -> Task:
    kind = options.get("kernel_type") or ("AIC_ONLY" if options.get("matmul_cube_only") else None)
    if kind is None:
        return UNTYPED
    if (name := getattr(kind, "name", kind)) not in list(TASKS):
        raise ValueError(
            tr("kernel_type is one of asc.KernelType's {tasks}, not {kind!r}.", tasks=", ".join(TASKS), kind=kind)
        )
    return TASKS[name]


@overload
def jit(fn: Callable[..., Any], **options: Any) -> Kernel: ...
@overload
def jit(fn: None = None, **options: Any) -> Callable[[Callable[..., Any]], Kernel]: ...
def jit(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Make a kernel or a helper of a function: `@asc.jit`, or `@asc.jit(auto_sync=False)`."""
    return Kernel(fn, options) if fn is not None else functools.partial(Kernel, options=_checked(options))

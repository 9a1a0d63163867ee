"""Run programs written for pyasc, Huawei's Python front end, without editing them."""

import sys
from enum import Enum
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

from ascendlab import tiling
from ascendlab.language import adv, unmodelled
from ascendlab.launch import Device, KernelType, jit
from ascendlab.machine import dtypes
from ascendlab.machine.errors import NotModelledError
from ascendlab.wording import tr

Backend = Enum("Backend", {"Model": "Model", "NPU": "NPU"})
Platform = Enum(  # type: ignore[misc]
    "Platform",
    {name: name.replace("B4_1", "B4-1") for name in (
        *(f"Ascend910B{kind}" for kind in ("1", "2", "2C", "3", "4", "4_1")),
        *(f"Ascend910_{kind}" for kind in (9362, 9372, 9381, 9382, 9391, 9392)),
    )},
)  # fmt: skip
DeviceModuleType = Enum("DeviceModuleType", {"RT_MODULE_TYPE_AICORE": 4, "RT_MODULE_TYPE_VECTOR_CORE": 7})
DeviceInfoType = Enum("DeviceInfoType", {"INFO_TYPE_CORE_NUM": 3})


def set_platform(backend: Any, soc_version: Any = None, device_id: int | None = None, check: bool = True) -> None:
    """Choose the chip of later launches. Both backends mean the model: nothing runs on an NPU."""
    Backend(backend)
    if soc_version is not None:
        name = Platform(soc_version).value
        if "910B" not in name:
            raise NotModelledError(tr("{name} is not modelled: choose one of the Ascend910B chips.", name=name))
        Device.current().but(chip=name).replace_current()


def device_info(module_type: Any, info_type: Any, device_id: int | None = None) -> int:
    """The number of vector cores, or of AI cores, each of which has two."""
    DeviceInfoType(info_type)
    cores = Device.current().chip.vector_cores
    return cores if DeviceModuleType(module_type) == DeviceModuleType.RT_MODULE_TYPE_VECTOR_CORE else cores // 2


def _nothing(*_: Any, **__: Any) -> None:
    """The model has no streams or devices to manage: a launch has finished when it returns."""


def _module(name: str, members: dict[str, Any]) -> ModuleType:
    def missing(attribute: str) -> Any:
        if attribute.startswith("__") or attribute in unmodelled.REASONS or not name.startswith("asc.lib"):
            raise unmodelled.missing(name, attribute, list(members))
        raise NotModelledError(
            tr("{name}.{attribute} is not modelled: it needs Huawei's toolkit.", name=name, attribute=attribute)
        )

    module = ModuleType(name)
    spec = ModuleSpec(name, None, is_package=True)
    vars(module).update(members, __path__=[], __spec__=spec, __all__=list(members), __getattr__=missing)
    return module


def _host(language: dict[str, Any]) -> dict[str, Any]:
    """Matmul's host tiling. Its platform is the chip, and its types are the kernel language's."""

    def platform(*_: Any) -> Any:
        return Device.current().chip

    older = {"DT_FLOAT": dtypes.float32, "DT_BF16": dtypes.bfloat16}
    types = {f"DT_{each.name.upper()}": each for each in language.values() if isinstance(each, dtypes.DataType)}
    return {
        **{name: getattr(tiling, name) for name in tiling.__all__ if "Mat" in name or name == "DequantType"},
        **{name: language[name] for name in ("TPosition", "CubeFormat", "ScheduleType")},
        "DataType": SimpleNamespace(**types, **older), "MatrixMadType": Enum("MatrixMadType", "NORMAL HF32"),
        "get_ascendc_platform": platform, "PlatformAscendCManager": SimpleNamespace(get_instance=platform),
        "MatmulConfigParams": _nothing,
    }  # fmt: skip


def install() -> None:
    """Make `import asc`, and pyasc's runtime, struct and dtype modules, resolve to ascendlab in this process."""
    present = sys.modules.get("asc")
    if present is not None:
        if getattr(present, "jit", None) is jit:
            return
        raise RuntimeError(
            tr("Another package called asc has been imported already: call install() before `import asc`.")
        )
    package = sys.modules["ascendlab"]
    language = {name: getattr(package, name) for name in [*package.__all__, "property"]}
    types = {name: value for name, value in language.items() if isinstance(value, dtypes.DataType)}
    library = {name: getattr(adv, name) for name in adv.__all__}
    support = {"DeviceModuleType": DeviceModuleType, "DeviceInfoType": DeviceInfoType}
    runtime = {
        **support, "device_info": device_info, "current_device": lambda: 0, "device_count": lambda: 1,
        "is_model": lambda: True, "get_soc_version": lambda: Platform(f"Ascend{Device.current().chip.name}"),
        **dict.fromkeys(("current_stream", "create_stream", "destroy_stream", "synchronize", "set_device"), _nothing),
    }  # fmt: skip
    parts = "basic fwk core core.struct core.enums core.types core.tensor core.constexpr core.ops".split()
    config = {"set_platform": set_platform, "Backend": Backend, "Platform": Platform, "KernelType": KernelType}
    contents: dict[str, dict[str, Any]] = {
        "asc": language, "asc.adv": library, "asc.language": language,
        **{f"asc.language.{part}": language for part in parts},
        "asc.language.core.dtype": {**types, "DataType": dtypes.DataType, "KnownTypes": type("KnownTypes", (), types)},
        "asc.language.adv": library, "asc.language.adv.tiling": library, "asc.runtime": {},
        "asc.runtime.jit": {"jit": jit}, "asc.runtime.config": config, "asc.lib": {}, "asc.lib.runtime": runtime,
        "asc.lib.runtime.support": support, "asc.lib.host": _host(language),
    }  # fmt: skip
    for name, members in contents.items():
        sys.modules[name] = _module(name, members)
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, sys.modules[name])

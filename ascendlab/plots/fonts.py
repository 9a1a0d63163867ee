"""The fonts of a figure: matplotlib's own DejaVu, and for Chinese names whatever this machine has."""

from functools import cache

from matplotlib import font_manager

_CHINESE = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "SimHei", "WenQuanYi Zen Hei")


@cache
def _chinese() -> tuple[str, ...]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return tuple(name for name in _CHINESE if name in installed)[:1]


def families(text: str, mono: bool = False) -> tuple[str, ...]:
    """Best first."""
    own = ("DejaVu Sans Mono" if mono else "DejaVu Sans",)
    return (*_chinese(), *own) if any(ord(letter) > 0x2E80 for letter in text) else own

"""The fonts of a figure: matplotlib's own DejaVu, and for Chinese names whatever this machine has."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from matplotlib import font_manager

from ascendlab import wording

_CHINESE = (
    "Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Source Han Sans CN", "Noto Sans CJK JP", "PingFang SC",
    "Hiragino Sans GB", "Heiti SC", "Microsoft YaHei", "SimHei", "SimSun", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei",
    "Arial Unicode MS",
)  # fmt: skip


@cache
def _chinese() -> tuple[str, ...]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return tuple(name for name in _CHINESE if name in installed)[:1]


@contextmanager
def legible() -> Iterator[None]:
    """Without a Chinese font, what is drawn in here has English labels."""
    language = wording.language()
    with wording.speaking(language if language == wording.ENGLISH or _chinese() else wording.ENGLISH):
        yield


def families(text: str, mono: bool = False) -> tuple[str, ...]:
    """Best first."""
    own = ("DejaVu Sans Mono" if mono else "DejaVu Sans",)
    return (*_chinese(), *own) if any(ord(letter) > 0x2E80 for letter in text) else own

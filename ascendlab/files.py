"""Files that are never left half written, and the commonest ways in which one is not what it should be."""

import os
import re
from itertools import count
from pathlib import Path

from ascendlab.wording import tr


def why_unusable(text: str) -> str:
    """A sentence, if `text` is what a failed download or the wrong kind of saving leaves, and otherwise ""."""
    if not text.strip("\ufeff \t\r\n"):
        return tr("It is empty.")
    if re.match(r"\ufeff?\s*<", text):
        return tr("It is a web page. Download the file itself, and not the page that shows it.")
    if re.match(r"(?s).{0,3}\0.\0", text):
        return tr("It is in UTF-16. Save it as UTF-8.")
    return ""


def write_whole(path: Path, content: bytes) -> None:
    """The file has its old content until it has all of the new."""
    draft = path.with_name(f".{os.getpid()}.part")
    try:
        draft.write_bytes(content)
        os.replace(draft, path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def free_name(path: Path, mark: str) -> Path:
    """For 04_cos.ipynb and the mark ".old", the first of 04_cos.old1.ipynb, 04_cos.old2.ipynb, ... that is free."""
    names = (path.with_stem(f"{path.stem}{mark}{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def replace_keeping(path: Path, content: bytes) -> Path | None:
    """Write the file. If it held something else, that is kept under the name which this returns."""
    old = path.read_bytes() if path.exists() else content
    kept = None if old == content else free_name(path, ".old")
    if kept:
        write_whole(kept, old)
    write_whole(path, content)
    return kept

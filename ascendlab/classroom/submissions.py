"""List the files in a folder or a zip of submissions, and read them when asked. Nothing there is changed."""

import os
import re
import tempfile
import unicodedata
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from ascendlab.wording import tr

MOST_FILE_BYTES = 50 * 2**20
MOST_ZIP_BYTES = 2 * 2**30
"""What a zip may say that it unpacks to."""
HELPERS = (".py", ".h", ".asc")
"""Files beside a notebook that it may import or include."""
NOTEBOOKS = (".ipynb", ".ipynb.json", ".ipynb.txt")
ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".tar.gz", ".tgz")
_JUNK = ("__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini")


@dataclass(eq=False)
class File:
    parts: tuple[str, ...]
    """Its path within the submissions, where a zip counts as a folder. That of a folder ends in ""."""
    read: Callable[[], bytes] = bytes
    """Raises ValueError, with the cause, if the file cannot be used."""
    unopened: bool = False
    """Whether it is an archive or a folder that could not be opened."""
    on_disk: Path | None = None

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def path(self) -> str:
        return "/".join(self.parts)

    def has_suffix(self, *suffixes: str) -> bool:
        return self.name.lower().endswith(suffixes)

    @property
    def is_notebook(self) -> bool:
        """What could not be opened stands for the notebooks in it."""
        return self.unopened or self.has_suffix(*NOTEBOOKS)


def decode(data: bytes) -> str:
    """Text as editors and archivers on any system write it."""
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return data.decode("utf-16", errors="replace")
    for encoding in ("utf-8-sig", "gb18030"):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            pass
    return data.decode("latin-1")


def _name(raw: bytes) -> str:
    return unicodedata.normalize("NFC", decode(raw))


def _is_junk(part: str) -> bool:
    return part in _JUNK or (part.startswith(".") and part != "..")


def _refuse(cause: str) -> bytes:
    raise ValueError(cause)


def _unopened(parts: tuple[str, ...], cause: str) -> File:
    return File(parts, partial(_refuse, cause), unopened=True)


def _read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise ValueError(tr("It is not an ordinary file."))
        if path.stat().st_size > MOST_FILE_BYTES:
            raise ValueError(tr("It is larger than {size} MB.", size=MOST_FILE_BYTES >> 20))
        return path.read_bytes()
    except OSError as error:
        raise ValueError(tr("It cannot be opened: {cause}.", cause=error.strerror)) from None


@lru_cache(maxsize=8)
def _archive(path: Path) -> zipfile.ZipFile:
    """Only a few stay open, since a class may have more zips than a process may have files."""
    return zipfile.ZipFile(path)


def _read_member(path: Path, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MOST_FILE_BYTES:
        raise ValueError(tr("It would unpack to more than {size} MB.", size=MOST_FILE_BYTES >> 20))
    try:
        with _archive(path).open(member) as stream:
            return stream.read(MOST_FILE_BYTES)
    except Exception as error:  # each kind of damage and of compression has its own exception
        raise ValueError(tr("It cannot be unpacked ({error}).", error=error)) from None


def _in_zip(path: Path) -> list[File]:
    try:
        members = _archive(path).infolist()
    except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
        raise ValueError(tr("It is not a readable zip ({error}).", error=error)) from None
    if sum(member.file_size for member in members) > MOST_ZIP_BYTES:
        raise ValueError(tr("It would unpack to more than {size} GB.", size=MOST_ZIP_BYTES >> 30))
    files = []
    for member in members:
        encoding = "utf-8" if member.flag_bits & 0x800 else "cp437"
        name = _name(member.filename.encode(encoding, errors="replace")).replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if ".." in parts or re.match(r"/|\w:", name):
            outside = partial(_refuse, tr("Its name in the zip, {name}, would unpack outside its folder.", name=name))
            files.append(File(tuple(part for part in parts if part != "..")[-2:] or ("unnamed",), outside))
        elif parts and not any(map(_is_junk, parts)):
            files.append(File((*parts, "") if name.endswith("/") else parts, partial(_read_member, path, member)))
    return files


def _in_folder(folder: Path, above: tuple[str, ...], skip: Collection[Path]) -> Iterator[File]:
    for entry in sorted(folder.iterdir()):
        if _is_junk(entry.name) or Path(os.path.realpath(entry)) in skip:
            continue
        parts = (*above, _name(os.fsencode(entry.name)))
        if not os.path.isdir(entry):
            yield File(parts, partial(_read_file, entry), on_disk=entry)
        elif above and entry.is_symlink():
            yield _unopened((*parts, ""), tr("It is a link to another folder."))
        else:
            try:  # a student who handed in an empty folder is still a student
                yield from [File((*parts, "")), *_in_folder(entry, parts, skip)]
            except OSError as error:
                yield _unopened((*parts, ""), tr("The folder cannot be opened: {cause}.", cause=error.strerror))


def _with_zips_opened(files: list[File], scratch: str, depth: int = 2) -> Iterator[File]:
    """A course site's zip may hold the students' own. Those are copied to `scratch`, so that none stays in memory."""
    for file in files:
        if not file.has_suffix(*ARCHIVES):
            yield file
            continue
        try:
            if not file.has_suffix(".zip"):
                raise ValueError(tr("Only zips are opened."))
            if not depth:
                raise ValueError(tr("It is a zip within a zip."))
            if not (path := file.on_disk):
                (path := Path(tempfile.mkdtemp(dir=scratch), "inner.zip")).write_bytes(file.read())
            elif not os.path.isfile(path):
                raise ValueError(tr("It is not an ordinary file."))
            inside = _in_zip(path)
        except ValueError as error:
            yield _unopened(file.parts, str(error))
            continue
        folder = (*file.parts[:-1], file.name[:-4])
        yield File((*folder, ""))
        yield from (replace(each, parts=folder + each.parts) for each in _with_zips_opened(inside, scratch, depth - 1))


@contextmanager
def opened(source: Path, skip: Collection[Path] = ()) -> Iterator[list[File]]:
    """The files can be read until the block ends. `skip` has the marker's own files, in case they lie in `source`."""
    with tempfile.TemporaryDirectory(prefix="ascendlab-", ignore_cleanup_errors=True) as scratch:
        try:
            yield list(_with_zips_opened(_at_the_top(source, skip), scratch))
        finally:
            _archive.cache_clear()


def _at_the_top(source: Path, skip: Collection[Path]) -> list[File]:
    if source.is_dir():
        return list(_in_folder(source, (), skip))
    if not source.is_file():
        raise FileNotFoundError(tr("There is no folder or zip {source}.", source=source))
    if source.name.lower().endswith(NOTEBOOKS):
        return [File((source.name,), partial(_read_file, source))]
    try:
        return _in_zip(source)
    except ValueError as error:
        raise ValueError(tr("{source} cannot be marked. {error}", source=source, error=error)) from None

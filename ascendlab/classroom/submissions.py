"""Find each student's files in a folder or a zip. Nothing is unpacked or changed."""

import io
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

MOST_FILE_BYTES = 50 * 2**20
MOST_ZIP_BYTES = 2 * 2**30
"""What a zip may say that it unpacks to."""
HELPERS = (".py", ".h", ".asc")
"""Files beside a notebook that it may import or include."""
_ARCHIVES = (".zip", ".rar", ".7z", ".tar", ".tar.gz", ".tgz")
_JUNK = ("__MACOSX", "__pycache__")


@dataclass
class File:
    parts: tuple[str, ...]
    read: Callable[[], bytes]
    """Raises ValueError, with the cause, if the file cannot be used."""

    @property
    def name(self) -> str:
        return self.parts[-1]

    def has_suffix(self, *suffixes: str) -> bool:
        return self.name.lower().endswith(suffixes)

    @property
    def is_notebook(self) -> bool:
        """An archive that has not been opened stands for the notebooks in it."""
        return self.has_suffix(".ipynb", ".ipynb.json", ".ipynb.txt", *_ARCHIVES)


@dataclass
class Submission:
    student: str
    files: list[File] = field(default_factory=list)

    @property
    def notebooks(self) -> list[File]:
        return [file for file in self.files if file.is_notebook]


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


def _read_file(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise ValueError("it is not an ordinary file")
        if path.stat().st_size > MOST_FILE_BYTES:
            raise ValueError(f"it is larger than {MOST_FILE_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(error.strerror) from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MOST_FILE_BYTES:
        raise ValueError(f"it would unpack to more than {MOST_FILE_BYTES >> 20} MB")
    try:
        with archive.open(member) as stream:
            return stream.read(MOST_FILE_BYTES)
    except Exception as error:  # each kind of damage and of compression has its own exception
        raise ValueError(f"it cannot be unpacked ({error})") from None


def _in_zip(source: Path | io.BytesIO) -> list[File]:
    try:
        archive = zipfile.ZipFile(source)
    except (zipfile.BadZipFile, OSError, NotImplementedError) as error:
        raise ValueError(f"it is not a readable zip ({error})") from None
    if sum(member.file_size for member in archive.infolist()) > MOST_ZIP_BYTES:
        raise ValueError(f"it would unpack to more than {MOST_ZIP_BYTES >> 30} GB")
    files = []
    for member in archive.infolist():
        name = _name(
            member.filename.encode("utf-8" if member.flag_bits & 0x800 else "cp437", errors="replace")
        ).replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if ".." in parts or re.match(r"/|\w:", name):
            outside = partial(_refuse, f"its name in the zip, {name}, would unpack outside its folder")
            files.append(File(tuple(part for part in parts if part != "..")[-2:] or ("unnamed",), outside))
        elif parts and not any(map(_is_junk, parts)):
            files.append(File((*parts, "") if name.endswith("/") else parts, partial(_read_member, archive, member)))
    return files


def _in_folder(root: Path, skip: Path) -> Iterator[File]:
    for entry in sorted(root.iterdir()):
        if _is_junk(entry.name) or entry.resolve() == skip:
            continue
        top = _name(os.fsencode(entry.name))
        yield File((top, ""), bytes) if entry.is_dir() else File((top,), partial(_read_file, entry))
        for folder, subfolders, names in os.walk(entry):
            subfolders[:] = sorted(
                name for name in subfolders if not _is_junk(name) and Path(folder, name).resolve() != skip
            )
            parts = tuple(_name(os.fsencode(part)) for part in Path(folder).relative_to(root).parts)
            yield File((*parts, ""), bytes)  # a student who handed in nothing is still a student
            for name in (name for name in sorted(names) if not _is_junk(name)):
                yield File((*parts, _name(os.fsencode(name))), partial(_read_file, Path(folder, name)))


def _with_zips_opened(files: list[File], depth: int = 2) -> list[File]:
    """A zip counts as a folder of its name. A course site's may hold the students' own."""
    opened = []
    for file in files:
        if not file.has_suffix(*_ARCHIVES):
            opened.append(file)
            continue
        try:
            if not file.has_suffix(".zip"):
                raise ValueError("only zips are opened")
            if not depth:
                raise ValueError("it is a zip within a zip")
            inside = _with_zips_opened(_in_zip(io.BytesIO(file.read())), depth - 1)
        except ValueError as error:
            opened.append(File(file.parts, partial(_refuse, str(error))))
            continue
        folder = (*file.parts[:-1], file.name[:-4])
        opened += [File((*folder, ""), bytes), *(File(folder + each.parts, each.read) for each in inside)]
    return opened


def _owner(name: str, lessons: Sequence[str]) -> str:
    """Whose a loose file is, by its name, or "" if that gives only a lesson."""
    if canvas := re.match(r"(.+?)_(?:LATE_|late_)?(\d+)_\d{3,}_.", name):  # the student's id, then the file's
        return f"{canvas[1]}_{canvas[2]}"
    rest = re.sub("|".join(map(re.escape, lessons)), "", _stem(name), flags=re.I)
    return re.sub(r"\(\d+\)$", "", rest).strip(" _-.")


def _stem(name: str) -> str:
    return re.sub(rf"(?i)(\.ipynb(\.\w+)?|{'|'.join(map(re.escape, _ARCHIVES))})$", "", name)


def _unwrapped(files: list[File], lessons: Sequence[str], zipped: bool) -> list[File]:
    """A course site often puts the whole class in one folder, which must not be taken for one student."""
    if len({file.parts[0] for file in files if len(file.parts) > 1 or file.is_notebook}) != 1:
        return files
    inside = [File(file.parts[1:], file.read) for file in files if file.parts[1:] not in ((), ("",))]
    notebooks = [file for file in inside if file.is_notebook]
    loose = {_owner(file.name, lessons) for file in notebooks if len(file.parts) == 1}
    if not notebooks or "" in loose or (loose and not zipped):
        return files
    if len(loose | {file.parts[0] for file in notebooks if len(file.parts) > 1}) == 1:
        deeper = _unwrapped(inside, lessons, zipped)
        return deeper if deeper is not inside or (zipped and not loose) else files
    names = [file.name for file in notebooks]
    by_week = len(set(names)) == len(names) and not any(_owner(name, lessons) for name in names)
    return files if by_week and not zipped else inside


def find(source: Path, lessons: Sequence[str], skip: Path) -> list[Submission]:
    """By student's name. `skip` is where the feedback goes, in case that lies inside `source`."""
    if source.is_dir():
        files = list(_in_folder(source, skip))
    elif not source.is_file():
        raise FileNotFoundError(f"There is no folder or zip {source}.")
    elif source.suffix.lower() == ".ipynb":
        files = [File((source.name,), partial(_read_file, source))]
    else:
        try:
            files = _in_zip(source)
        except ValueError as error:
            raise ValueError(f"{source} cannot be marked: {error}.") from None
    students: dict[str, Submission] = {}
    zipped = source.is_file() or all(file.has_suffix(".zip") for file in files if file.is_notebook)
    for file in _unwrapped(_with_zips_opened(files), lessons, zipped):
        if len(file.parts) > 1 or file.is_notebook:
            student = file.parts[0] if len(file.parts) > 1 else _owner(file.name, lessons) or _stem(file.name)
            students.setdefault(student, Submission(student)).files.append(file)
    return [students[name] for name in sorted(students)]

"""Whose each file is when there is no roster. Where a layout can be read in two ways, marking stops."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ascendlab.classroom.names import Exported, Names, exported, stem, without_copy_marks
from ascendlab.classroom.students import Class, Student
from ascendlab.classroom.submissions import File
from ascendlab.wording import commas, tr

_DOCUMENTS = (".pdf", ".doc", ".docx", ".html", ".htm", ".odt", ".pages")
"""What students hand in instead of a notebook."""
_SECTION = re.compile(r"(?i)(sec|section|class)[ _-]?(\d{1,2}|[a-z])|.*班")
_YEAR = r"20\d\d"
_MOST_DOUBTS = 5

Exercises = Callable[[File], list[str]]
"""Gives the names of the exercises in a notebook."""


@dataclass
class _Entry:
    """A file, with its path from the folder that holds the class."""

    file: File
    parts: tuple[str, ...]

    @property
    def loose(self) -> bool:
        return len(self.parts) == 1

    @property
    def site(self) -> Exported | None:
        return exported(self.parts[0])

    @property
    def stems(self) -> list[str]:
        return [*self.parts[:-1], stem(self.parts[-1])]


def sort(source: Path, files: list[File], names: Names, exercises: Exercises) -> Class:
    """Raises ValueError, with both readings, if the files could belong to other students as well."""
    wrappers = _wrappers(files, names, zipped=source.is_file() or not any(file.on_disk for file in _notebooks(files)))
    entries = []
    for file in files:
        depth = max(depth for depth in range(len(file.parts)) if file.parts[:depth] in wrappers)
        if file.parts[depth:] != ("",) or file.unopened:
            entries.append(_Entry(file, file.parts[depth:]))
    layout = _Layout(names, exercises, source.resolve().stem)
    strays = layout.place(entries)
    if doubts := list(layout.doubts()):
        more = (
            [tr("There are {count} more such doubts.", count=len(doubts) - _MOST_DOUBTS)]
            if doubts[_MOST_DOUBTS:]
            else []
        )
        advice = tr("Give a CSV of the class's ids and names with --roster FILE, or give each student one folder.")
        opening = tr("Nothing was marked, since it is not clear who the students are.")
        raise ValueError("\n".join([opening, *doubts[:_MOST_DOUBTS], *more, advice]))
    students = [_student(label, layout.groups[label]) for label in sorted(layout.groups)]
    return Class(students, dict.fromkeys(strays, tr("It is not a notebook, and is in no student's folder.")))


def _notebooks(files: Iterable[File]) -> list[File]:
    return [file for file in files if file.is_notebook]


def _student(label: str, entries: list[_Entry]) -> Student:
    site = entries[0].site
    number, name = (site.number, site.name) if site and label == _site_label(site) else ("", label)
    return Student(label, label if label.isdecimal() else number, name, [each.file for each in entries])


def _site_label(site: Exported) -> str:
    return f"{site.name}_{site.number}"


def _wrappers(files: list[File], names: Names, zipped: bool) -> set[tuple[str, ...]]:
    """The folders that hold students and are none: the one around the whole class, and each export of a course site."""
    exports: dict[tuple[str, ...], list[Exported]] = defaultdict(list)
    for file in files:
        if found := next(((at, site) for at, part in enumerate(file.parts) if (site := exported(part))), None):
            exports[file.parts[: found[0]]].append(found[1])
    sure = any(
        not folder or sites[0].site == "Moodle" or len({site.name for site in sites if names.telling(site.name)}) > 1
        for folder, sites in exports.items()
    )
    folders = [_around_the_class(files, names, zipped), *(exports if sure else ())]
    return {folder[:depth] for folder in folders for depth in range(len(folder) + 1)}


def _around_the_class(files: list[File], names: Names, zipped: bool) -> tuple[str, ...]:
    notebooks = [file.parts for file in _notebooks(files)]
    common = tuple(os.path.commonprefix([parts[:-1] for parts in notebooks]))
    loose = {names.telling(stem(parts[-1])) for parts in notebooks if len(parts) == len(common) + 1}
    folders = {names.telling(parts[len(common)]) for parts in notebooks if len(parts) > len(common) + 1}
    named = [depth for depth, part in enumerate(common) if names.telling(part)]
    several = len((loose | folders) - {()}) > 1 and () not in loose
    file_names = [parts[-1] for parts in notebooks]
    each_lesson_once = len(set(file_names)) == len(file_names) and not any(map(names.owner, file_names))
    if several and (zipped or not named or not (loose or each_lesson_once)):
        depth = len(common)
    elif named:  # the notebooks are one student's
        depth = named[-1] if zipped else named[0]
    else:
        depth = len(common) if zipped and any(loose) else 0
    for file in files:  # a folder beside it is a student without a notebook
        if (shared := len(os.path.commonprefix([file.parts[:-1], common]))) < len(file.parts) - 1:
            depth = min(depth, shared)
    return common[:depth]


def _in_one_export(entries: list[_Entry]) -> bool:
    return len({each.file.parts[: -len(each.parts)] for each in entries}) == 1


def _doubt(paths: Sequence[str], one: str, several: Iterable[str]) -> str:
    return tr(
        "{first} and {last} can be read in two ways.\n  As the work of one student: {one}.\n  As the work "
        "of different students: {several}.",
        first=paths[0], last=paths[-1], one=one, several=commas(list(dict.fromkeys(several))[:8]),
    )  # fmt: skip


class _Layout:
    def __init__(self, names: Names, exercises: Exercises, source_name: str) -> None:
        self._names, self._exercises, self._source_name = names, exercises, source_name
        self.groups: dict[str, list[_Entry]] = defaultdict(list)
        """By student."""

    def place(self, entries: list[_Entry]) -> list[File]:
        """Fills `groups`, and returns the files that are nobody's."""
        names, strays = self._names, []
        notebooks = [each for each in entries if each.file.is_notebook]
        lessons = {
            without_copy_marks(stem(each.parts[0]))
            for each in notebooks
            if each.loose and not names.owner(each.parts[0])
        }
        one_workbook = len(lessons) == len(notebooks) > 1
        folders = {each.parts[0] for each in entries if not each.loose}
        others = []
        for entry in entries:
            top = entry.parts[0]
            if site := entry.site:
                self.groups[_site_label(site)].append(entry)
            elif one_workbook:
                self.groups[self._source_name].append(entry)
            elif not entry.loose:
                self.groups[top].append(entry)
            elif entry.file.is_notebook:
                self.groups[stem(top) if stem(top) in folders else names.owner(top) or stem(top)].append(entry)
            else:
                others.append(entry)
        alike = {names.telling(label): label for label in self.groups}
        for entry in others:
            owner = names.owner(entry.parts[0])
            if (words := names.telling(owner)) and (owner in self.groups or words in alike):
                self.groups[owner if owner in self.groups else alike[words]].append(entry)
            elif words and entry.file.has_suffix(*_DOCUMENTS) and owner.lower() not in ("index", "readme"):
                self.groups[owner].append(entry)
            else:
                strays.append(entry.file)
        return strays

    def doubts(self) -> Iterator[str]:
        yield from self._exports_of_several()
        yield from self._folders_of_several()
        yield from self._one_student_twice()

    def _rivals(self, entries: list[_Entry], owner: Callable[[_Entry], object]) -> list[_Entry]:
        """Two notebooks with an exercise in common, that seem to have different owners."""
        first: dict[str, _Entry] = {}
        for entry in (each for each in entries if each.file.is_notebook and owner(each)):
            for name in self._exercises(entry.file):
                if owner(first.setdefault(name, entry)) != owner(entry):
                    return [first[name], entry]
        return []

    def _exports_of_several(self) -> Iterator[str]:
        """hw1_2024_1001_x and hw1_2024_1002_y have the form of two uploads to Canvas by one student."""

        def own_name(entry: _Entry) -> tuple[str, ...]:
            return self._names.telling(stem(entry.site.rest)) if entry.site else ()

        canvas = {label: group for label, group in self.groups.items() if (site := group[0].site) and site.upload}
        rivals = {label: self._rivals(group, own_name) for label, group in canvas.items()}
        usual = 2 * sum(map(bool, rivals.values())) > len(rivals)  # few students upload under two names
        for label, group in canvas.items():
            uploads = {each.site.upload: each for each in group if each.site}
            if len(uploads) == 1:
                continue
            sites = [each.site for each in uploads.values() if each.site]
            is_a_name, is_a_year = self._names.telling(sites[0].name), re.fullmatch(_YEAR, sites[0].number)
            repeated = len({site.rest for site in sites}) < len(sites) and _in_one_export(group)  # Canvas would add -1
            has_digits = re.search(r"\d", sites[0].name)
            if not is_a_name and not any(each.loose for each in group):  # a folder or a zip for each student
                for entry in self.groups.pop(label):
                    self.groups[entry.parts[0]].append(entry)
            elif not is_a_name or is_a_year or repeated or (rivals[label] and (usual or has_digits)):
                yield _doubt([each.file.path for each in uploads.values()], label, (each.stems[0] for each in group))

    def _folders_of_several(self) -> Iterator[str]:
        """A folder may be a section of the class."""
        for label, group in self.groups.items():
            own = set(self._names.telling(label))

            def inner(entry: _Entry, own: set[str] = own) -> str:
                """The first name within the folder that could be another person's."""
                found = ((part, set(self._names.telling(part))) for part in entry.stems[1:])
                return next((part for part, words in found if words and words != own), "")

            inside = [each for each in group if not each.site and each.file.is_notebook and inner(each)]
            shown = self._rivals(inside, lambda entry: self._names.telling("/".join(entry.stems[1:])))
            subfolders = {
                words: each
                for each in inside
                if (words := self._names.telling("/".join(each.parts[1:-1]))) and self._exercises(each.file)
            }
            if shown := shown or (list(subfolders.values()) if len(subfolders) > 1 else []):
                yield _doubt([each.file.path for each in shown], label, map(inner, inside))
            elif inside and _SECTION.fullmatch(label):
                path, name = inside[0].file.path, inner(inside[0])
                yield tr(
                    "{path} can be read in two ways: as the work of {label}, or of {name}.",
                    path=path, label=label, name=name,
                )  # fmt: skip

    def _one_student_twice(self) -> Iterator[str]:
        """Such as ana and Ana_final, a zip that was downloaded twice, or a student whose name changed on the site."""
        alike: dict[tuple[str, object], list[str]] = defaultdict(list)
        loose = {
            self._names.telling(label) for label, group in self.groups.items() if any(each.loose for each in group)
        }
        for label, group in self.groups.items():
            if not (site := group[0].site):
                alike["copy", without_copy_marks(label)].append(label)
                if (words := self._names.telling(label)) and words in loose:
                    alike["words", words].append(label)
                if group[0].loose and (base := re.sub(r"[ _-]\d$", "", label)) != label and base in self.groups:
                    alike["numbered", label] += [base, label]
            elif not site.upload:
                alike["name", site.name].append(label)
            elif label == _site_label(site) and not re.fullmatch(_YEAR, site.number):
                alike["number", site.number].append(label)
        for (kind, _), labels in alike.items():
            firsts = [next((each for each in self.groups[label] if each.file.is_notebook), None) for label in labels]
            shown = [each for each in firsts if each]
            namesakes = kind == "name" and _in_one_export(shown)
            nameless = all(each.loose and not self._names.owner(each.parts[0]) for each in shown)
            if len(shown) > 1 and not namesakes and not nameless:
                yield _doubt([each.file.path for each in shown], labels[0], labels)

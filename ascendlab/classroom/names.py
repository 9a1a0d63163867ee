"""What a file's name says about whose it is, once lessons, copy marks and everyday words are taken out."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ascendlab.classroom.submissions import ARCHIVES, NOTEBOOKS

_EVERYDAY = """
    answer answers ascend ascendlab assignment attempt autosave backup bak checkpoint class code copy corrected course
    done download downloads draft ex exercise exercises export files final fixed homework hw ipynb lab last late latest
    lesson lessons my new notebook notebooks old original part report resubmission resubmit revised scratch sec section
    solution solutions solved src submission submissions submitted task term try untitled updated v ver version week
    work workbook
""".split()
_NUMBERED = rf"(?<![^\W\d_])(?:{'|'.join(_EVERYDAY)})[ _-]?\d{{1,2}}(?!\d)"
_DATE = r"(?<!\d)20\d\d-\d\d-\d\d(?:[ _t-]\d\d(?:[-.:]?\d\d){1,2})?(?!\d)"
_IN_CHINESE = r"第[\d一二三四五六七八九十]+[次周课章]|的?(?:作业|实验|报告)|最终版|修改版|副本|(?<!\d)\d{0,2}班"
_NOISE = re.compile("|".join([_NUMBERED, _DATE, _IN_CHINESE, r"\(\d{1,2}\)"]))
_WORD = re.compile(r"\d+|[\u3400-\u9fff]+|[^\W\d_\u3400-\u9fff]+")
_COPY_MARKS = re.compile(r"(?i)(?: ?\(\d{1,2}\)|-Copy\d+| - (?:Copy|副本)| copy(?: \d+)?|\.old\d+)+$")
_SUFFIX = re.compile(rf"(?i)(?:{'|'.join(map(re.escape, NOTEBOOKS + ARCHIVES))}|\.[a-z]{{1,5}})$")
_SITES = {
    "Moodle": r"(?P<name>.+?)_(?P<number>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<rest>.*)",
    "Canvas": r"(?P<name>.+?)_(?:LATE_|late_)?(?P<number>\d+)_(?P<upload>\d{3,})_(?P<rest>.+)",
}


class Exported(NamedTuple):
    """A name as a course site exports it."""

    site: str
    name: str
    number: str
    """The site's own number for the student."""
    rest: str
    """What the student called the file."""
    upload: str = ""
    """Canvas's number for the file."""


def exported(name: str) -> Exported | None:
    for site, pattern in _SITES.items():
        if found := re.fullmatch(pattern, name):
            return Exported(site, **found.groupdict())
    return None


def stem(name: str) -> str:
    return _SUFFIX.sub("", name)


def without_copy_marks(name: str) -> str:
    return _COPY_MARKS.sub("", name) or name


def words(text: str) -> list[str]:
    """Its runs of digits, of letters and of Chinese, without case or accents."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return _WORD.findall(plain.casefold())


class Names:
    """Reads names in which those of `lessons` may stand."""

    def __init__(self, lessons: Sequence[str]) -> None:
        spellings = [re.escape(each).replace("_", "[ _-]") for each in sorted(lessons, key=len, reverse=True)]
        self._lesson = re.compile(rf"(?i)(?:{'|'.join(spellings) or '(?!)'})(?:-\d$)?")  # a second upload gets -1
        self._everyday = {*_EVERYDAY, *(word for each in lessons for word in words(each) if word.isalpha())}

    def owner(self, file_name: str) -> str:
        """Whom a loose file is named after, or "" if its name gives only a lesson."""
        return self._lesson.sub("", without_copy_marks(stem(file_name))).strip(" _-.")

    def clues(self, text: str) -> list[str]:
        """The words that could be an id or a name: no lesson, date or "week 2"."""
        return words(_NOISE.sub(" ", self._lesson.sub(" ", unicodedata.normalize("NFKC", text).casefold())))

    def telling(self, text: str) -> tuple[str, ...]:
        """The clues that are not everyday words either."""
        return tuple(word for word in self.clues(text) if word not in self._everyday)

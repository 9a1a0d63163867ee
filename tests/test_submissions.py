"""Whose each file is, in the layouts that course sites and students make."""

import io
import os
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from ascendlab.classroom import layouts, roster, submissions
from ascendlab.classroom.names import Names

COS, TILES = "04_cos.ipynb", "03_tiles.ipynb"


def zipped(names):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in names:
            archive.writestr(name, zipped([COS]) if name.endswith(".zip") else "{}")
    return data.getvalue()


def students_of(tmp_path, names, form, listed=""):
    """How many notebooks each has. The files that are nobody's are under None."""
    source = tmp_path / "in"
    files = {name: zipped([COS]) if name.endswith(".zip") else b"{}" for name in names}
    for name, content in (files if form == "folder" else {"course.zip": zipped(names)}).items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(content)
    source = source / "course.zip" if form == "zip" else source
    with submissions.opened(source) as found:
        if listed:
            (tmp_path / "roster.csv").write_text(listed, encoding="utf-8")
            everyone = roster.sort(roster.read(tmp_path / "roster.csv"), found, NAMES)
        else:
            everyone = layouts.sort(source, found, NAMES, exercises_in)
    placed = [*everyone.strays, *(file for each in everyone.students for file in each.files)]
    assert sorted(file.path for file in placed if file.name) == sorted(file.path for file in found if file.name)
    counts = {each.label: sum(file.is_notebook for file in each.files) for each in everyone.students}
    strays = [file.name for file in everyone.strays if file.name != "index.html"]
    return counts | ({None: strays} if strays else {})


def exercises_in(file):
    return [] if "scratch" in file.name else ["multiply"] if "tiles" in file.name else ["cos_on_cores"]


NAMES = Names([COS[:-6], TILES[:-6]])
MOODLE = "Ana Lee_7_assignsubmission_file_"
each_form = pytest.mark.parametrize("form", ["folder", "zip", "zip in a folder"])
BOTH = {"ana": 1, "wei": 1}


@each_form
@pytest.mark.parametrize(
    "names, students",
    [
        ([f"ana/{COS}", f"wei/deep/{COS}"], BOTH),
        ([f"hw1/ana/{COS}", f"hw1/wei/{COS}", "index.html"], BOTH),
        ([f"term/hw1/ana/{COS}", f"term/hw1/wei/{COS}", "term/hw1/li/notes.txt"], BOTH | {"li": 0}),
        (["ana.zip", "wei.zip"], BOTH),
        (["hw1/ana.zip", "hw1/wei.zip"], BOTH),
        (["ana.ipynb", "ana (1).ipynb", "wei.rar"], {"ana": 2, "wei": 1}),
        ([f"ana_{COS}", "04_cos - wei (1).ipynb"], BOTH),
        ([f"ana_11_5501_{COS}", f"ana_11_5502_{TILES}", "ana_LATE_12_5503_04_cos-1.ipynb"], {"ana_11": 2, "ana_12": 1}),
        (["ana/homework.ipynb"], {"ana": 1}),
        ([f"ana/{COS}", "ana/scratch.ipynb", f"ana/old/{COS}"], {"ana": 3}),
        (
            [f"ana/v1/{COS}", f"ana/final version/{COS}", "wei/04_cos-Copy1.ipynb", "wei/04_cos-1.ipynb"],
            {"ana": 2, "wei": 2},
        ),
        (["ana.ipynb", "ana-Copy1.ipynb", "ana - 副本.ipynb", "wei.ipynb"], {"ana": 3, "wei": 1}),
        (["ana.ipynb", "ana_report.pdf", "wei.pdf", "notes.txt"], {"ana": 1, "wei": 0, None: ["notes.txt"]}),
        (
            ["ana_11_5501_mine.ipynb", "ana_11_5502_other.ipynb", "ana_11_5503_a.zip", "wei_12_5504_a.pdf"],
            {"ana_11": 3, "wei_12": 0},
        ),
        (
            [f"one/ana_11_5501_{COS}", f"one/wei_12_5502_{COS}", f"two/ana_LATE_11_5503_{COS}"],
            {"ana_11": 2, "wei_12": 1},
        ),
        ([f"{MOODLE}{COS}", f"{MOODLE}04_cos-Copy1.ipynb", f"{MOODLE}mine.ipynb", f"{MOODLE}a.zip"], {"Ana Lee_7": 4}),
        (
            [f"{MOODLE}/{COS}", f"{MOODLE}/a.zip", f"Ana Lee_8_assignsubmission_file_/{COS}"],
            {"Ana Lee_7": 2, "Ana Lee_8": 1},
        ),
        (["hw1_2024_1001_x.zip", "hw1_2024_1002_y.zip"], {"hw1_2024_1001_x": 1, "hw1_2024_1002_y": 1}),
        (["ana_2024_1001_x.ipynb", "wei_2024_1002_x.ipynb"], {"ana_2024": 1, "wei_2024": 1}),
    ],
)
def test_each_student_is_found_once(tmp_path, names, students, form):
    assert students_of(tmp_path, names, form) == students


@pytest.mark.parametrize(
    "names, student",
    [
        ([COS], "04_cos"),
        (["ana.zip"], "ana"),
        ([f"ana/workbook/{COS}"], "ana"),
        ([f"ana/week1/{TILES}", f"ana/week2/{COS}"], "ana"),
        (["ana/04_cos_old.ipynb", "ana/04_cos_final.ipynb"], "ana"),
    ],
)
def test_a_class_of_one_is_not_taken_apart(tmp_path, names, student):
    assert students_of(tmp_path, names, "folder") == {student: len(names)}


def test_a_workbook_is_one_students(tmp_path):
    assert students_of(tmp_path, [COS, TILES], "folder") == {"in": 2}


@each_form
@pytest.mark.parametrize(
    "names, one, several",
    [
        ([f"A/ana/{COS}", f"A/wei/{COS}", f"B/li/{COS}", f"B/bo/{COS}"], "A", "ana, wei"),
        ([f"A/ana/{COS}", f"A/wei/{TILES}", f"B/li/{COS}"], "A", "ana, wei"),
        (["cs1_7_1001_x.zip", "cs1_7_1002_y.zip", "cs1_8_1003_z.zip"], "cs1_7", "cs1_7_1001_x, cs1_7_1002_y"),
        (["mon/ana.ipynb", "mon/wei.ipynb", "tue/li.ipynb"], "mon", "ana, wei"),
        (["late/1001.zip", "late/1002.zip", f"1003/{COS}", f"1004/{COS}"], "late", "1001, 1002"),
        (["hw1_2024_1001_x.ipynb", "hw1_2024_1002_y.ipynb"], "hw1_2024", "hw1_2024_1001_x, hw1_2024_1002_y"),
        ([f"cs_7_1001_{COS}", f"cs_7_1002_{COS}"], "cs_7", "cs_7_1001_04_cos, cs_7_1002_04_cos"),
        (["ana.ipynb", "ana_final.ipynb", "wei.ipynb"], "ana", "ana, ana_final"),
        (["ana (1).zip", "ana.zip", "wei.zip"], "ana (1)", "ana (1), ana"),
        ([f"kim_11_5501_{COS}", f"lee_11_5502_{COS}"], "kim_11", "kim_11, lee_11"),
    ],
)
def test_two_readings_stop_the_marking(tmp_path, names, form, one, several):
    with pytest.raises(ValueError, match="--roster") as raised:
        students_of(tmp_path, names, form)
    assert f"one student: {one}." in str(raised.value) and f"different students: {several}." in str(raised.value)


ROSTER = "id,name\n004,Ana Lee\n1001,张伟\n1002,张伟\n10010,Li\n5501,Li Na\ns7,José Müller\n"


@pytest.mark.parametrize(
    "name, owner",
    [
        (f"A/week 4/1001/{COS}", "1001 张伟"),
        ("hw1_2024_1002_y.ipynb", "1002 张伟"),
        ("计算机1班1002张伟第一次作业.ipynb", "1002 张伟"),
        ("10010.zip", "10010 Li"),
        ("li_na-Copy1.ipynb", "5501 Li Na"),
        (f"LEE, Ana/{COS}", "004 Ana Lee"),
        ("0004.ipynb", "004 Ana Lee"),
        (f"leeana_77_5501_{COS}", "004 Ana Lee"),
        (f"Ana Lee_1001_assignsubmission_file_/{COS}", "004 Ana Lee"),
        ("jose muller.ipynb", "s7 José Müller"),
        ("S7 (4).ipynb", "s7 José Müller"),
        (COS, None),
        ("张伟.ipynb", None),
        ("1001/ana_lee.ipynb", None),
        ("100100.ipynb", None),
        ("lin.ipynb", None),
    ],
)
def test_with_a_roster_a_file_belongs_to_the_id_or_name_in_its_path(tmp_path, name, owner):
    found = students_of(tmp_path, [name], "zip", ROSTER)
    assert len(found.keys() - {None}) == 6 and [label for label, count in found.items() if count] == [owner]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffid,name\r\n007,张伟\r\n".encode(),
        "学号,姓名\r\n007,张伟\r\n,\r\n".encode("gbk"),
        "ID\tName\r\n007\t张伟\r\n".encode("utf-16"),
        'sep=;\nSpring, 2026;;\n\n"Name";"Mail";"Student ID"\n 张伟 ;a@b;"=""007"""\n'.encode(),
    ],
)
def test_a_roster_as_excel_saves_it(tmp_path, content):
    (tmp_path / "roster.csv").write_bytes(content)
    assert [(each.id, each.name) for each in roster.read(tmp_path / "roster.csv")] == [("007", "张伟")]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"id,name\n", "empty"),
        (b"<!DOCTYPE html>", "a web page"),
        (b"PK\3\4", "Save it as CSV"),
        ("id,name\n1,a".encode("utf-16-le"), "UTF-16"),
        ("id,name\n1,Müller".encode("cp1252"), "CSV UTF-8"),
        (b"1,Ana\n", "columns id and name"),
        (b"id,name\n2.02401E+11,Ana\n", "rounded the id on line 2"),
        (b"id,name\n1,Ana\n1,Wei\n", "Lines 2 and 3"),
        (b"id,name\n,Ana\n", "Line 2 has no id"),
        (b"id,name\n1,Lee, Ana\n", "Line 2 has more cells"),
        (b'id,name\n1,"Ana\n2,Wei\n', "never closed"),
    ],
)
def test_a_bad_roster_names_the_cause(tmp_path, content, cause):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        roster.read(tmp_path / "roster.csv")


def test_a_folder_that_cannot_be_opened_stands_for_its_notebooks(tmp_path, monkeypatch):
    def iterdir(folder):
        if folder.name == "wei":
            raise PermissionError(13, "Permission denied")
        return (folder / name for name in os.listdir(folder))

    monkeypatch.setattr(Path, "iterdir", iterdir)
    assert students_of(tmp_path, [f"ana/{COS}", "wei/notes.txt"], "folder") == BOTH


def test_zips_are_not_kept_in_memory(tmp_path):
    with zipfile.ZipFile(tmp_path / "class.zip", "w") as outer:
        for student in range(30):
            with zipfile.ZipFile(data := io.BytesIO(), "w") as inner:
                inner.writestr(COS, bytes(2**20))
            outer.writestr(f"{student}.zip", data.getvalue())
    tracemalloc.start()
    with submissions.opened(tmp_path / "class.zip") as files:
        assert sum(len(file.read()) for file in files) == 30 * 2**20
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20

"""Whose each file is, in the layouts that course sites and students make."""

import io
import zipfile

import pytest

from ascendlab.classroom import submissions

COS, TILES = "04_cos.ipynb", "03_tiles.ipynb"


def zipped(names):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in names:
            archive.writestr(name, zipped([COS]) if name.endswith(".zip") else "{}")
    return data.getvalue()


def students_of(tmp_path, names, form):
    source = tmp_path / "in"
    files = {name: zipped([COS]) if name.endswith(".zip") else b"{}" for name in names}
    for name, content in (files if form == "folder" else {"course.zip": zipped(names)}).items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(content)
    found = submissions.find(source / "course.zip" if form == "zip" else source, [COS[:-6], TILES[:-6]], tmp_path / "x")
    return {each.student: len(each.notebooks) for each in found}


BOTH = {"ana": 1, "wei": 1}


@pytest.mark.parametrize("form", ["folder", "zip", "zip in a folder"])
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

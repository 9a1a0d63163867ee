"""The catalogues are complete, and messages are worded in the language that is on."""

import io
import re

import pytest
from babel.messages import Message

from ascendlab import wording
from ascendlab.cpp.spelling import in_cpp
from ascendlab.machine.intervals import slices
from tools import translations

NAMES = translations.names()


@pytest.mark.parametrize("name", NAMES)
def test_each_message_has_a_current_translation(name):
    stored, advice = translations.stored(name), f"run: make translations NAMES={name}"
    assert {each.id for each in stored} == {each.id for each in translations.template(name)}, advice
    assert not list(translations.lacking(stored)), advice


def test_each_catalogue_belongs_to_a_folder_or_a_lesson():
    assert {path.stem for path in wording.catalogue_path("any", "zh").parent.iterdir()} <= set(NAMES)


@pytest.mark.parametrize(
    "english, chinese, flags, why",
    [
        ("{a} of {b:,}", "{b:,} 中的 {a}", [], ""),
        ("{a} of {b:,}", "", [], "missing"),
        ("{a} of {b:,}", "{b:,} 中的 {a}", ["fuzzy"], "stale"),
        ("{a} of {b:,}", "{b} 中的 {a}", [], "only one language has {b:,} {b}"),
        ("call enque", "调用enque", [], "needs a space"),
        ("Use `x` {", "使用 `x`", ["markdown"], ""),
        ("Use `x`", "使用 `y`", ["markdown"], "only one language has `x` `y`"),
        ("**Predict.** Why?", "**先预测。**为什么？", ["markdown"], "needs a space after bold"),
    ],
)
def test_a_faulty_translation_is_named(english, chinese, flags, why):
    fault = translations.fault(Message(english, chinese, flags=flags))
    assert why in fault and bool(why) == bool(fault)


@pytest.mark.parametrize("source", ['tr(f"{a} b")', 'tr("{a} b")', 'tr("b", a=1)', "plural(2, noun)"])
def test_a_message_that_cannot_be_translated_is_refused(source):
    file = io.StringIO(source)
    file.name = "bad.py"
    with pytest.raises(ValueError, match="bad.py, line 1"):
        list(translations.marked(file, translations.KEYWORDS))


def test_lists_and_counts_follow_the_variable(monkeypatch):
    ranges = [(0, 1), (2, 4), (8, 9), (12, 13)]
    assert slices("y", ranges, 2) == "y[0], y[2:4] and 2 more ranges"
    monkeypatch.setenv("ASCENDLAB_LANGUAGE", "zh_CN.UTF-8")
    assert slices("y", ranges, 2) == "y[0]、y[2:4] 和另外 2 个区间"
    assert wording.sentences("好。", "", "UB 满了。") == "好。UB 满了。"
    with wording.speaking("en"):
        assert wording.either(["a", "b", "c"]) == "a, b or c"
    monkeypatch.setenv("ASCENDLAB_LANGUAGE", "fr")
    with pytest.raises(ValueError, match="no language 'fr'"):
        wording.language()


def test_markdown_is_cut_into_paragraphs_and_code_is_left_alone():
    text = (
        "# Top\n\nOne and\ntwo:\n- an item\n  goes on\n\n```python\nfor each\n\nin all\n```\n\n| ab |\n|:--|\n| `cd` |"
    )
    changed = (
        "# TOP\n\nONE AND TWO:\n- AN ITEM GOES ON\n\n```python\nfor each\n\nin all\n```\n\n| AB |\n|:--|\n| `cd` |"
    )
    assert wording.each_paragraph(text, str.upper) == changed


def test_a_translation_goes_stale_when_its_english_changes(tmp_path, monkeypatch):
    def lacking(source, *lines):
        (tmp_path / "part/file.py").write_text(source)
        catalogue = translations.updated("part")
        assert not list(translations.fill(catalogue, lines))
        translations.save("part", catalogue)
        return list(translations.lacking(translations.stored("part")))

    monkeypatch.setattr(wording, "PACKAGE", tmp_path)
    (tmp_path / "part").mkdir(), (tmp_path / "translations/zh").mkdir(parents=True)
    source = """f'{tr("The queue {a} is full.", a=a)}', ntr("{n} is idle", "{n} are idle", 2)"""
    full, idle = (line.split()[0] for line in lacking(source))
    assert not lacking(source, f"{full} 队列 {{a}} 已满。", f"{idle} {{n}} 个空闲")
    changed, old = lacking(source.replace("is full", "is not full"))
    assert changed.endswith("is not full.") and old == "#  stale: 队列 {a} 已满。"
    assert not lacking(source.replace("is full", "is not full"), changed.split()[0] + " 队列 {a} 未满。")


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith(("machine", "language", "analysis"))])
def test_chinese_is_respelt_for_cpp_as_english_is(name):
    """What stays of Python's names in the Chinese stays in the English too, and the idioms change in both."""

    def python_left(text):
        respelt = in_cpp(re.sub(r"\{[^}]*\}", "0", text))
        return set(re.findall(r"asc\.\w+|\b[a-z]+_\w+|float\d+| \[", respelt))

    for message in translations.stored(name):
        english, chinese = (each if isinstance(each, str) else each[-1] for each in (message.id, message.string))
        assert not english or python_left(english) == python_left(chinese), chinese

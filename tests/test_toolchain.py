"""What is taken for a compiler. Shell scripts stand for those of other systems."""

import os

import pytest

from ascendlab.cpp import toolchain

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are shell scripts")
REAL = "echo 'g++ (Debian 12.2.0-14) 12.2.0'"


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    return install


@pytest.mark.parametrize(
    "platform, script, words",
    [
        ("darwin", "echo 'xcode-select: note: No developer tools were found' >&2; exit 1", "xcode-select --install"),
        ("linux", "", "does not run as a compiler"),
        ("linux", "[ $1 = -dumpmachine ] && echo x86_64-w64-mingw32 || echo 'g++ (GCC) 13'", "builds for Windows"),
        ("win32", REAL, "WSL"),
    ],
)
def test_a_program_that_is_only_called_gxx_is_no_compiler(install, monkeypatch, platform, script, words):
    install("g++", script)
    with monkeypatch.context() as patch:
        patch.setattr(toolchain, "sys", type("sys", (), {"platform": platform}))
        assert words in toolchain.why_unavailable()
    clang = install("clang++", REAL)
    assert platform == "win32" or toolchain.compiler() == [clang]


def test_cxx_keeps_its_backslashes_and_spaces(install, monkeypatch):
    odd = install(r"my tools\g++", REAL)
    for value, command in ((odd, [odd]), (f'"{odd}" -m64', [odd, "-m64"]), (odd.replace(" ", r"\ "), [odd])):
        monkeypatch.setenv("CXX", value)
        assert toolchain.compiler() == command
    for value in (r"C:\msys64\bin\g++.exe", '"open'):
        monkeypatch.setenv("CXX", value)
        assert f"CXX names {value}, which" in toolchain.why_unavailable()

"""What is left out is refused with its own reason, and is never called a slip of the pen."""

import pytest
from helpers import needs_compiler

import ascendlab as asc
from ascendlab import cpp


def test_python_names_have_their_reasons():
    for module, name, words in [
        (asc, "neg", "other chips"),
        (asc.adv, "is_nan", "other chips"),
        (asc, "write_spm_buffer", "the A2 has it"),
    ]:
        with pytest.raises(asc.NotModelledError, match=words):
            getattr(module, name)


@needs_compiler
@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "void f(AscendC::TPipe& p) {\nAscendC::Hypot();\nAscendC::GetFmaMaxMinTmpSize();\n"
            "p.InitSpmBuffer();\nAscendC::Duplicat();}",
            "Hypot[^\n]*other chips.*\n.*TmpSize[^\n]*other chips.*\n.*the A2 has it.*\n.*Did you mean Duplicate",
        ),
        ("aclmdlRI graph;\naclrtEvent event;\nvoid f() { TRACE_START(1); }", "graphs.*\n.*no events.*\n.*run.timing"),
        ('#include "acl/acl_rt_compile.h"', "run-time compilation"),
    ],
)
def test_cpp_names_and_headers_have_their_reasons(text, words):
    with pytest.raises(cpp.CompileError, match=words):
        cpp.load(f'#include "kernel_operator.h"\n{text}\n')


@needs_compiler
def test_the_users_own_names_are_not_taken_for_huaweis():
    with pytest.raises(cpp.CompileError, match=r"(?s)AddTiling.*CopyInWithStride") as error:
        cpp.load("AddTiling tiling;\nvoid f() { CopyInWithStride(); }")
    assert "modelled" not in str(error.value)


@needs_compiler
def test_a_binding_is_not_a_program(tmp_path):
    (file := tmp_path / "add.asc").write_text("#include <torch/extension.h>\n")
    with pytest.raises(cpp.CompileError, match=r"no main function.*PyTorch bindings are left out"):
        cpp.run_program(file)


@needs_compiler
def test_a_refusal_inside_a_program_gives_its_line_once(tmp_path):
    (file := tmp_path / "raw.asc").write_text(
        '#include "kernel_operator.h"\n'
        "__global__ void k() { AscendC::SetSaturationFlag<AscendC::SaturationMode::CAST>(true); }\n"
        "int main() { k<<<1, nullptr, nullptr>>>(); }\n"
    )
    with pytest.raises(asc.NotModelledError) as refusal:
        cpp.run_program(file)
    assert str(refusal.value).count("line 2") == 1

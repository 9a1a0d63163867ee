"""The scalar pipe's counts of the bits of a 64-bit integer."""

from ascendlab.language import catalog, numbers
from ascendlab.machine.core import enter
from ascendlab.wording import tr

_FORM = "<count_value>(uint64_t value_in) -> int64_t"


def _bits(name: str, value: int, bit: int = 0) -> str:
    """Highest first. `bit` is the kind that the call looks for."""
    core = enter()
    if bit not in (0, 1):
        core.halt(
            "bad-parameter",
            tr("{name} looks for bits that are 0 or 1, not {bit}", name=name, bit=bit),
            tr("pass 0 or 1."),
        )
    return f"{numbers.whole(core, value, name) % 2**64:064b}"


@catalog.scalars(_FORM, cpp="GetBitCount ScalarGetCountOfValue")
def scalar_get_count_of_value(value_in: int, count_value: int) -> int:
    """How many of the 64 bits equal `count_value`."""
    return _bits("scalar_get_count_of_value", value_in, count_value).count(f"{count_value:d}")


@catalog.scalars(_FORM, cpp="GetSFFValue ScalarGetSFFValue")
def scalar_get_sff_value(value_in: int, count_value: int) -> int:
    """The place of the lowest bit that equals `count_value`, or -1."""
    return _bits("scalar_get_sff_value", value_in, count_value)[::-1].find(f"{count_value:d}")


@catalog.scalars("(uint64_t value_in) -> int64_t", cpp="CountLeadingZero ScalarCountLeadingZero")
def scalar_count_leading_zero(value_in: int) -> int:
    """The zeros above the highest 1, of 64 bits."""
    return 64 - len(_bits("scalar_count_leading_zero", value_in).lstrip("0"))


@catalog.scalars("(value_in) -> int64_t")
def count_bits_cnt_same_as_sign_bit(value_in: int) -> int:
    """How many bits just below the sign bit equal it, or -1 if all do."""
    bits = _bits("count_bits_cnt_same_as_sign_bit", value_in)
    return max(bits.find("1" if bits[0] == "0" else "0") - 1, -1)

"""The kernel and its line are read from what cuda-gdb says about a core dump."""

import pytest

from nock._cli.run.core_dumps import parse
from nock._cli.run.report import Buffer, Kernel

FAR = "(anonymous namespace)::twice_far_away(int const*, int*, int)"
START = "Opening GPU coredump: core.637\n\nCUDA Exception: Warp Illegal Address\n"
GIVEN = [Buffer(4096, "cuda:0", "train.py:3", None)]


@pytest.mark.parametrize(
    ("name", "rest", "source"),
    [
        (FAR, "  (kernels.cuh:32)", "kernels.cuh:32"),
        ("fill_too_far", "  (train.py:5)", "train.py:5"),
        ("fill_too_far", "", None),
        (FAR, "", None),
    ],
)
def test_the_first_lines_are_enough(name, rest, source):
    answers = f"{START}The exception was triggered at PC 0x7f35a17feb40  {name}{rest}\n"
    finding = parse(answers, [Kernel("fill"), Kernel(name, buffers=GIVEN)])
    assert finding.what == "a kernel faulted with Warp Illegal Address"
    assert finding.kernel == Kernel(name, source, GIVEN)


def test_a_dump_that_cannot_be_read_leaves_the_suspects():
    finding = parse("Opening GPU coredump: core.637\n", [Kernel("fill")])
    assert (finding.kernel, finding.suspects) == (None, [Kernel("fill")])

"""nock's copies of the Arrow and DLPack structs, held against the headers that PyArrow ships."""

import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from support.paths import ROOT

OURS = ROOT / "include/nock"
THEIRS = Path(pa.get_include()) / "arrow/c"


def probes(header):
    """Expressions for each struct's size, member's place and constant in one of our headers."""
    source = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.DOTALL)
    yield from re.findall(r"#define (ARROW_(?:FLAG|DEVICE)_\w+|DLPACK_FLAG_\w+)", source)
    yield from re.findall(r"\b(kDL\w+) =", source)
    for tag, body, alias in re.findall(r"struct (\w*) ?\{(.*?)\} ?(\w*);", source, flags=re.DOTALL):
        name = alias or tag
        yield f"sizeof({name})"
        for declaration in body.split(";")[:-1]:
            member = re.search(r"\(\*(\w+)\)|(\w+)(\[\d\])?$", declaration)
            yield f"offsetof({name}, {member[1] or member[2]})"
            yield f"typeid(decltype({name}::{member[1] or member[2]})).name()"


def evaluate(expressions, headers, folder):
    includes = "".join(f"#include <{h}>\n" for h in [*headers, "cstddef", "iostream", "typeinfo"])
    prints = "".join(f'std::cout << "{each} " << {each} << "\\n";\n' for each in expressions)
    (folder / "probe.cpp").write_text(f"{includes}int main() {{ {prints} }}")
    subprocess.run(["c++", "probe.cpp", "-o", "probe"], cwd=folder, check=True)
    return subprocess.check_output([folder / "probe"], text=True).splitlines()


@pytest.mark.parametrize(
    ("ours", "theirs"), [("arrow_abi.h", "abi.h"), ("dlpack_abi.h", "dlpack_abi.h")]
)
def test_layouts_types_and_guards_agree(ours, theirs, tmp_path):
    # Older releases of PyArrow ship a DLPack header with fewer flags.
    known = (THEIRS / theirs).read_text()
    expressions = [e for e in probes(OURS / ours) if not e.startswith("DLPACK_FLAG") or e in known]
    assert len(expressions) > 50
    # Whichever comes first defines the structs, and the guards must silence the other.
    from_ours = evaluate(expressions, [OURS / ours, THEIRS / theirs], tmp_path)
    assert from_ours == evaluate(expressions, [THEIRS / theirs, OURS / ours], tmp_path)

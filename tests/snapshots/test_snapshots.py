"""Each program here goes through its generator, and each stage is compared with the file in expected/.

The targets and CPUs are pinned, as LLVM's major version is by the build, so the files hold on every machine. After a
change that is meant, rewrite them with `pytest tests/snapshots --update-snapshots`, and review the diff.
"""

import difflib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PROGRAMS = sorted(HERE.glob("*.tdsl"))
AVX2 = ["--target", "x86_64-unknown-linux-gnu", "--cpu", "haswell"]
AVX512 = ["--target", "x86_64-unknown-linux-gnu", "--cpu", "znver4"]
NEON = ["--target", "aarch64-unknown-linux-gnu", "--cpu", "cortex-a76"]
STAGES = {
    "cpp": ["--as", "cpp", *AVX2],
    "ir": ["--as", "ir", *AVX2],
    "avx2.s": ["--as", "asm", *AVX2],
    "avx512.s": ["--as", "asm", *AVX512],
    "aarch64.s": ["--as", "asm", *NEON],
}
MOST_LINES = 300


def kernels_of(assembly):
    """The lowered functions. They come first; the C interface and the runtime follow, and have tests of their own."""
    return assembly[: assembly.rindex("\n", 0, assembly.index("interface.")) + 1]


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_snapshot(tdsl, request, program, stage):
    words = ["emit", tdsl.write(program.name, program.read_text()), "--threads", "1", *STAGES[stage]]
    text = tdsl(*words).stdout
    assert text == tdsl(*words, "--direct").stdout, "the two routes differ"
    if stage.endswith(".s"):
        text = kernels_of(text)
    assert text.count("\n") <= MOST_LINES, "a snapshot must be small enough to review"

    file = HERE / "expected" / f"{program.stem}.{stage}"
    if request.config.getoption("--update-snapshots"):
        file.write_text(text)
    stored = file.read_text() if file.exists() else ""
    if diff := "".join(difflib.unified_diff(stored.splitlines(True), text.splitlines(True), file.name, "now")):
        pytest.fail(f"{diff}\nIf this is meant, run: pytest tests/snapshots --update-snapshots", pytrace=False)

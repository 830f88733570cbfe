"""Printed generators compile, with either compiler, and give the assembly that the direct route gives."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EVERY_CONSTRUCT = Path(__file__).with_name("every_construct.tdsl")
COMPILERS = [
    pytest.param(name, marks=pytest.mark.skipif(not shutil.which(name), reason=f"there is no {name}"))
    for name in ("g++", "clang++-19")
]


def assert_routes_agree(tdsl, file, *words, env=None):
    staged = tdsl("emit", file, "--as", "asm", *words, env=env).stdout
    assert staged
    assert staged == tdsl("emit", file, "--as", "asm", "--direct", *words).stdout


def compile_only(compiler, source, *flags):
    command = [compiler, "-std=c++20", f"-I{ROOT / 'include'}", *flags, "-x", "c++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("compiler", COMPILERS)
def test_every_construct(tdsl, compiler):
    assert_routes_agree(tdsl, EVERY_CONSTRUCT, "--module", "every", env={"CXX": compiler})


def test_a_long_def_is_printed_in_parts(tdsl):
    lines = [f"t{n} = t{n - 1} * 0.5 + t{n // 2}[{n % 4}]" for n in range(1, 130)]
    file = tdsl.write("long.tdsl", "def main(t0: f32[4]) -> (t129, t7) {\n" + "\n".join(lines) + "\n}")
    assert "void main_part_3()" in tdsl("emit", file, "--as", "cpp").stdout
    assert_routes_agree(tdsl, file, "--schedule", "plain")


def test_random_programs(tdsl):
    subprocess.run([tdsl.path.parent / "random_programs", "--count", "8", "--write", tdsl.folder], check=True)
    files = sorted(tdsl.folder.glob("trial_*.tdsl"))
    assert len(files) == 8
    for file in files:
        assert_routes_agree(tdsl, file)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_name_is_taken_for_a_macro(tdsl, compiler):
    macros = re.findall(r"#define (\w+)", compile_only(compiler, "#include <tdsl/tdsl.h>", "-std=gnu++20", "-dM", "-E"))
    assert "EOF" in macros
    body = "".join(f"`{name}` = {before}[::-1]\n" for name, before in zip(macros, ["x", *macros], strict=False))
    file = tdsl.write("macros.tdsl", f"def main(x: f32[2]) -> `{macros[-1]}` {{\n{body}}}")
    compile_only(compiler, tdsl("emit", file, "--as", "cpp").stdout, "-std=gnu++20", "-fsyntax-only")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_deepest_expressions_compile(tdsl, compiler):
    body = [
        "a = x" + " + x" * 1000,
        "b = " + "c ? x : " * 500 + "a",
        "d = " + "if c { relu(x) } else " * 90 + "{ b }",
        "y = " + "abs([" * 45 + "x" + "][0])" * 45 + " + d",
    ]
    file = tdsl.write("deep.tdsl", "def main(x: f32, c: bool) -> y {\n" + "\n".join(body) + "\n}")
    source = tdsl("emit", file, "--as", "cpp").stdout
    assert max(map(len, source.splitlines())) <= 120
    compile_only(compiler, source, "-fsyntax-only")

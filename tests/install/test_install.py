"""The installed tree, after it has been moved. scripts/check-packages covers the .deb and FetchContent."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parent.parent.parent / "examples/c_project"


def run(*words, **options):
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture
def prefix(tdsl):
    run("cmake", "--install", tdsl.path.parent.parent, "--prefix", tdsl.folder / "first")
    return (tdsl.folder / "first").rename(tdsl.folder / "moved")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_c_project_compiles_its_model_and_again_when_the_weights_change(tdsl, prefix, generator):
    source = shutil.copytree(EXAMPLE, tdsl.folder / "my project")
    build = source / "build"
    run("cmake", "-S", source, "-B", build, "-G", generator, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    assert run(build / "app") == "0 xor 0 = 0\n0 xor 1 = 1\n1 xor 0 = 1\n1 xor 1 = 0\n"
    assert "Compiling the model" not in run("cmake", "--build", build)

    weights = source / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + struct.pack("<f", 5))
    run("cmake", "--build", build)
    assert run(build / "app").endswith("1 xor 1 = 7\n")


def test_a_c_project_finds_its_weights_file(tdsl, prefix):
    tdsl.write("net.tdsl", "def main() -> y { y = f32([1, 2]) }")
    tdsl.write("app.c", '#include "net.h"\nint main(void) { return tdsl_net_load_weights(TDSL_NET_WEIGHTS_PATH); }')
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(app C)", "find_package(tdsl REQUIRED)"]
    lines += ["add_executable(app app.c)", "tdsl_add_model(app FILE net.tdsl OPTIONS --weights-file)"]
    tdsl.write("CMakeLists.txt", "\n".join(lines))
    run("cmake", "-S", tdsl.folder, "-B", tdsl.folder / "my build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tdsl.folder / "my build")
    run(tdsl.folder / "my build/app")


def test_a_generator_builds_with_pkg_config_alone(tdsl, prefix):
    command = [prefix / "bin/tdsl", "emit", EXAMPLE / "xor_net.tdsl"]
    run(*command, "--as", "cpp", "-o", tdsl.folder / "gen.cpp")
    packages = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    run("c++", "gen.cpp", *run("pkg-config", "--cflags", "--libs", "tdsl", env=packages).split(), cwd=tdsl.folder)
    assert str(prefix) in run("ldd", tdsl.folder / "a.out")
    assert run(tdsl.folder / "a.out") == run(*command, "--as", "asm", env=tdsl.env)

"""Each system's libraries: run under qemu or wine where that can be done, and else linked and inspected."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
LLVM = Path("/usr/lib/llvm-19/bin")
KERNEL32 = "/usr/x86_64-w64-mingw32/lib/libkernel32.a"
WEIGHTS_FILE = ("--weights-file",)


def run(tdsl, *words, env=None):
    done = subprocess.run(
        list(map(str, words)),
        cwd=tdsl.folder,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, f"{words[0]} ended with {done.returncode}: {done.stderr}"
    return done.stdout


def build(tdsl, triple, *options):
    """Gives the names of the files. The second build must know those of the first for its own."""
    np.save(tdsl.folder / "w.npy", (np.arange(96 * 96, dtype=np.float32) % 5 - 2).reshape(96, 96))
    (tdsl.folder / "empty").touch()
    words = [
        "build",
        shutil.copy(HERE / "system.tdsl", tdsl.folder),
        "-o",
        ".",
        "--direct",
        "--target",
        triple,
        *options,
    ]
    tdsl(*words)
    return [Path(path).name for path in tdsl(*words).stdout.split()]


def compile_caller(tdsl, triple, variant, *options):
    words = ["-O1", "-ffreestanding", "-I.", f"-I{HERE.parents[1] / 'include'}", f'-DVARIANT="{variant}"', *options]
    if (tdsl.folder / "system.weights").exists():
        os.link(tdsl.folder / "system.weights", tdsl.folder / f"gewichte-\u00e4-{variant}")
        words.append(f'-DWEIGHTS="gewichte-\u00e4-{variant}"')
    run(tdsl, "clang-19", f"--target={triple}", *words, "-c", HERE / "system.c", "-o", "caller.o")


def link_for_linux(tdsl, triple, *files):
    run(tdsl, "clang-19", f"--target={triple}", "-fuse-ld=lld", f"-B{LLVM}", "caller.o", *files, "-o", "app")


def needed(tdsl):
    return re.findall(r"NEEDED.*\[(.*)\]", run(tdsl, "readelf", "-d", "libsystem.so"))


@pytest.mark.parametrize(
    ("triple", "emulator", "variants"),
    [
        ("x86_64-linux-gnu", "qemu-x86_64", {"Nehalem": "x86-64", "Haswell": "x86-64-v3"}),
        ("aarch64-linux-gnu", "qemu-aarch64", {"cortex-a72": "generic", "max": "cortex-a76"}),
        ("armv7-linux-gnueabihf", "qemu-arm", {"cortex-a9": "generic", "cortex-a15": "cortex-a7"}),
    ],
)
def test_one_portable_library_runs_on_old_and_new_cpus(tdsl, triple, emulator, variants):
    build(tdsl, triple, *WEIGHTS_FILE)
    toolchain = triple.replace("armv7", "arm")
    for cpu, variant in variants.items():
        compile_caller(tdsl, triple, variant, "-fPIC")
        link_for_linux(tdsl, toolchain, "-static", "libsystem.a", "-lm")
        run(tdsl, emulator, "-cpu", cpu, "app")
    link_for_linux(tdsl, toolchain, "libsystem.so")
    run(tdsl, emulator, "-cpu", cpu, "-L", f"/usr/{toolchain}", "-E", "LD_LIBRARY_PATH=.", "app")


def test_musl(tdsl):
    build(tdsl, "x86_64-linux-musl", "--cpu", "x86-64,haswell")
    compile_caller(tdsl, "x86_64-linux-musl", "x86-64", "-fPIC")
    musl = "/usr/lib/x86_64-linux-musl"
    start = [LLVM / "ld.lld", f"{musl}/crt1.o", "caller.o", f"-L{musl}", "-o", "app"]
    run(tdsl, *start, "libsystem.a", "-static", "-lc")
    run(tdsl, "qemu-x86_64", "-cpu", "Haswell", "-E", "TDSL_VARIANT=x86-64", "app")
    run(tdsl, *start, "libsystem.so", "-lc", f"--dynamic-linker={musl}/libc.so")
    run(tdsl, "qemu-x86_64", "-cpu", "Nehalem", "-E", "LD_LIBRARY_PATH=.", "app")


@pytest.mark.parametrize(
    ("triple", "linux", "variant"),
    [("aarch64-linux-android", "aarch64-linux-gnu", "cortex-a76"), ("armv7a-linux-androideabi", None, None)],
)
def test_android(tdsl, triple, linux, variant):
    build(tdsl, triple)
    assert needed(tdsl) == ["libm.so", "libc.so"]
    assert set(re.findall(r"LOAD.* (0x\w+)", run(tdsl, "readelf", "-lW", "libsystem.so"))) == {"0x4000"}
    # Bionic is not at hand, but the calls are the same as glibc's.
    if linux:
        compile_caller(tdsl, linux, variant)
        link_for_linux(tdsl, linux, "-static", "libsystem.a", "-lm")
        run(tdsl, "qemu-aarch64", "-cpu", "max", "app")


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    env = {"WINEPREFIX": str(tmp_path_factory.mktemp("wine")), "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8"}
    env["WINEDLLOVERRIDES"] = "mscoree,mshtml="
    yield env
    subprocess.run(["wineserver", "-k"], env={**os.environ, **env}, check=False)
    shutil.rmtree(env["WINEPREFIX"], ignore_errors=True)


def test_windows(tdsl, wine):
    # What a toolchain's own libraries would bring.
    for name, function in (("ucrtbase", "exp"), ("ntdll", "__chkstk")):
        exports = tdsl.write("exports.def", f"LIBRARY {name}.dll\nEXPORTS\n{function}\n")
        run(tdsl, LLVM / "llvm-dlltool", "-m", "i386:x86-64", "-d", exports, "-l", f"{name}.lib")
    for abi, options, names in (
        ("gnu", ["--cpu", "x86-64,nehalem"], ["libsystem.a", "system.dll", "libsystem.dll.a"]),
        ("msvc", WEIGHTS_FILE, ["system.lib", "system.dll", "system.dll.lib"]),
    ):
        triple = f"x86_64-pc-windows-{abi}"
        assert build(tdsl, triple, *options)[1:4] == names
        listing = run(tdsl, LLVM / "llvm-objdump", "-p", "system.dll")
        assert set(re.findall(r"DLL Name: (.*)", listing)) <= {"kernel32.dll", "ntdll.dll", "ucrtbase.dll"}
        for library, defines in ((names[0], []), (names[2], ["-DTDSL_SYSTEM_DLL"])):
            variant = "x86-64" if defines else "nehalem" if abi == "gnu" else "x86-64-v3"
            compile_caller(tdsl, triple, variant, *defines)
            words = ["-entry:start", "-subsystem:console", "-nodefaultlib", "-out:app.exe", "caller.o", library]
            words += [KERNEL32, "ucrtbase.lib", "ntdll.lib", "-include:__chkstk"]
            run(tdsl, LLVM / "lld-link", *words, "-alternatename:___chkstk_ms=__chkstk")
            run(tdsl, "wine", "app.exe", env={**wine, "TDSL_VARIANT": variant})


@pytest.mark.parametrize(
    ("triple", "platform", "version"),
    [
        ("arm64-apple-macos", "macos", "11.0"),
        ("x86_64-apple-macos12", "macos", "12.0"),
        ("arm64-apple-ios", "ios", "13.0"),
        ("arm64-apple-ios-simulator", "iossimulator", "14.0"),
    ],
)
def test_apple_libraries_link(tdsl, triple, platform, version):
    assert build(tdsl, triple, *(WEIGHTS_FILE if platform == "ios" else ()))[1:3] == ["libsystem.a", "libsystem.dylib"]
    headers = run(tdsl, LLVM / "llvm-objdump", "--macho", "--private-headers", "libsystem.dylib")
    assert re.search(rf"platform {platform}\s+sdk .*\s+minos {version}", headers)
    assert re.findall(r"name (\S+)", headers.partition("LC_ID_DYLIB")[2]) == [
        "@rpath/libsystem.dylib",
        "/usr/lib/libSystem.B.dylib",
    ]
    declared = set(re.findall(r"\b(tdsl_system_\w+)(?:\(|;)", (tdsl.folder / "system.h").read_text()))
    assert {"_" + name for name in declared} <= set(run(tdsl, LLVM / "llvm-nm", "-gjU", "libsystem.dylib").split())
    # Apple forbids system calls that libSystem does not make.
    assert not re.search(r"\t(svc|syscall)\b", run(tdsl, LLVM / "llvm-objdump", "-d", "libsystem.dylib"))

    compile_caller(tdsl, triple, "")
    target = [
        "-arch",
        triple.partition("-")[0],
        "-platform_version",
        platform.replace("iossim", "ios-sim"),
        version,
        version,
    ]
    run(tdsl, LLVM / "ld64.lld", *target, "-undefined", "dynamic_lookup", "caller.o", "libsystem.a", "-o", "app")
    assert "tdsl" not in run(tdsl, LLVM / "llvm-nm", "-uj", "app")

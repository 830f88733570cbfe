"""Builds a model of one input and one output for a microcontroller, and runs it under QEMU."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

SOURCES = Path(__file__).resolve().parent.parent / "targets"
# Each instruction then takes the same time, so the board's timer counts them.
QEMU = ["qemu-system-arm", "-nographic", "-monitor", "none", "-semihosting", "-icount", "shift=0", "-M"]
LARGER_MICROBIT = ["microbit", "-global", "nrf51-soc.flash-size=524288", "-global", "nrf51-soc.sram-size=262144"]


@dataclass
class Board:
    target: list[str]
    compiler: list[str]
    emulator: list[str]


def cortex_m(triple: str, cpu: str, *machine: str) -> Board:
    abi = "hard" if triple.endswith("hf") else "soft"
    compiler = ["arm-none-eabi-gcc", f"-mcpu={cpu}", f"-mfloat-abi={abi}", "-T", str(SOURCES / "cortex_m.ld"), "-lgcc"]
    return Board(["--target", triple, "--cpu", cpu], compiler, [*QEMU, *machine, "-kernel"])


BOARDS = {
    "M0": cortex_m("thumbv6m-none-eabi", "cortex-m0", *LARGER_MICROBIT),
    "M4": cortex_m("thumbv7em-none-eabihf", "cortex-m4", "mps2-an386"),
    "M55": cortex_m("thumbv8.1m.main-none-eabihf", "cortex-m55", "mps3-an547"),
    "RV32": Board(
        ["--target", "riscv32-none-elf"],
        ["clang-19", "--target=riscv32-none-elf", "-march=rv32imc", "-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"],
        ["qemu-riscv32"],
    ),
}


@dataclass
class Figures:
    """In bytes. The flash is all of the library, used or not. Only Cortex-M has the last two."""

    report: str
    routines: set[str]
    flash: int
    workspace: int
    stack: int = 0
    instructions: int = 0


def output_of(folder: Path, *words: object) -> str:
    command = list(map(str, words))
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} gave {done.returncode}\n{done.stderr}")
    return done.stdout + done.stderr


def run_on(
    name: str, tdsl: Path, model: Path, example: Sequence[NDArray[Any]], folder: Path, *options: object
) -> Figures:
    """`example` is an input and its output. Raises unless the board gives just that."""
    board = BOARDS[name]
    lines = ["#include <stdint.h>", f"typedef {example[1].dtype}_t Output;"]
    for label, values in zip(("kInput", "kExpected"), example, strict=True):
        lines.append(f"static const {values.dtype}_t {label}[] = {{{str(values.ravel().tolist())[1:-1]}}};")
    (folder / "example.h").write_text("\n".join(lines) + "\n")
    report = output_of(folder, tdsl, "build", model, "-o.", "--module=network", "--direct", *board.target, *options)
    files = ["-I.", SOURCES / "measure.c", "libnetwork.a", "-o", "image"]
    output_of(folder, board.compiler[0], "-O1", "-nostdlib", "-Wl,--gc-sections", *files, *board.compiler[1:])
    counts = [int(line, 16) for line in output_of(folder, *board.emulator, "image").split()]

    routines = set(re.findall(r"U (\S+)", output_of(folder, "nm", "--undefined-only", "libnetwork.a")))
    flash = int(output_of(folder, "size", "libnetwork.a").splitlines()[1].split()[0])
    workspace = int(re.findall(r"WORKSPACE_SIZE (\d+)", (folder / "network.h").read_text())[0])
    measured = (counts[0], counts[1] * 2**20 // counts[2]) if counts else ()
    return Figures(report, routines, flash, workspace, *measured)

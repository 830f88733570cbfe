"""Quantised models on emulated microcontrollers, beside TFLite Micro; their memory; and the CMake example."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import quantized
import tflite_models
from boards import BOARDS, output_of, run_on
from tflite_micro.python.tflite_micro.runtime import Interpreter
from tflite_models import Node, bias, constant, like, model_of, tensor, weights

EXAMPLE = Path(__file__).parents[2] / "examples/microcontroller"
# What the compiler's support library may be asked for: no floats, and no division of 64 bits.
INTEGER_ROUTINES = {f"__aeabi_{name}" for name in ("lmul", "llsl", "llsr", "lasr", "uidiv", "idiv", "idivmod")}
# For a Cortex-M4: flash and workspace in KiB, and instructions in millions.
LIMITS = {"kws": (44, 17, 5.2), "vww": (260, 40, 10.7), "resnet8": (100, 36, 19.9), "anomaly": (285, 2, 0.58)}


class Network:
    """Layers of int8, each of which takes the last one's result."""

    def __init__(self, seed, *shape):
        tflite_models.RANDOM.bit_generator.state = np.random.default_rng(seed).bit_generator.state
        self.first = self.last = tensor(np.int8, *shape, scale=0.05)
        self.nodes = []

    def add(self, operator, others, result, kind="", **options):
        self.nodes.append(Node(operator, [self.last, *others], [result], kind, options))
        self.last = result

    def window(self, taps, stride, padding, channels):
        batch, *sides, _ = self.last.value.shape
        shape = batch, *((side - padding * (taps - 1) - 1) // stride + 1 for side in sides), channels
        return shape, {"padding": padding, "strideH": stride, "strideW": stride}

    def conv(self, channels, taps, stride=1, padding=0, activation=1):
        """With no `channels` it is depthwise."""
        x, depth = self.last, self.last.value.shape[-1]
        shape, how = self.window(taps, stride, padding, channels or depth)
        w = weights(x, channels, taps, taps, depth, axis=0) if channels else weights(x, 1, taps, taps, depth, axis=3)
        w.scale *= 8 / (w.value.size / shape[-1]) ** 0.5
        y = tensor(np.int8, *shape, scale=0.05, zero=-100 * activation)
        names = ("CONV_2D", "Conv2D") if channels else ("DEPTHWISE_CONV_2D", "DepthwiseConv2D")
        how |= {"fusedActivationFunction": activation, "depthMultiplier": 1}
        self.add(names[0], [w, bias(x, w, shape[-1])], y, names[1], **how)

    def pool(self, operator, taps, stride):
        shape, how = self.window(taps, stride, 0, self.last.value.shape[-1])
        self.add(operator, [], like(self.last, *shape), "Pool2D", filterHeight=taps, filterWidth=taps, **how)

    def dense(self, rows, columns):
        x = self.last
        w = weights(x, columns, x.value.size // rows)
        y = tensor(np.int8, rows, columns, scale=x.scale * w.scale[0] * 60 * w.value.shape[1] ** 0.5, zero=3)
        self.add("FULLY_CONNECTED", [w, bias(x, w, columns)], y, "FullyConnected")

    def save(self, folder):
        """Gives the file, and an input with the output that TFLite Micro gives."""
        model = model_of("network", ([self.first], self.nodes, [self.last])).model
        (folder / "network.tflite").write_bytes(model)
        oracle = Interpreter.from_bytes(model, arena_size=1 << 20)
        oracle.set_input(self.first.value, 0)
        oracle.invoke()
        assert len(np.unique(oracle.get_output(0))) > 8
        return folder / "network.tflite", (self.first.value, oracle.get_output(0))


def random_network(seed):
    random = np.random.default_rng(seed)
    net = Network(seed, 1 + seed % 3 // 2, *random.integers(9, 24, 2), random.choice([1, 3, 4]))
    for kind in random.permutation(6):
        width, taps = random.choice([3, 5, 8, 12, 16, 22, 32]), random.choice([2, 3, 3, 5])
        sides = min(net.last.value.shape[1:3])
        stride, padding = random.integers(1, 3 if sides > 6 else 2), random.integers(2 if sides > taps + 4 else 1)
        before = net.last
        if kind < 3:
            net.conv([width, 0, width][kind], 1 if kind == 2 else taps, stride, padding, random.integers(2))
        elif kind == 3:
            net.pool(random.choice(["MAX_POOL_2D", "AVERAGE_POOL_2D"]), taps, stride)
        elif kind == 4:
            net.conv(before.value.shape[-1], 3, activation=0)
            net.add("ADD", [before], tensor(np.int8, *before.value.shape, scale=0.07, zero=-9), "Add")
        else:
            net.add(
                "PAD",
                [constant([[0, 0], [1, 0], [0, 1], [0, 0]])],
                like(before, *before.value.shape + np.int64([0, 1, 1, 0])),
            )
    net.dense(net.last.value.shape[1] if seed % 2 else 1, 37)
    return net


def expanding_network():
    """Its middle tensor, of 36,864 bytes, is far larger than the others."""
    net = Network(0, 1, 24, 24, 4)
    net.conv(64, 1)
    net.conv(0, 3, stride=2)
    net.conv(4, 1)
    return net


@pytest.mark.parametrize(("seed", "board"), list(enumerate(list(BOARDS) * 3)))
def test_a_random_network_gives_the_same_bytes(tdsl, seed, board):
    took = run_on(board, tdsl.path, *random_network(seed).save(tdsl.folder), tdsl.folder, "--verify")
    assert took.routines <= INTEGER_ROUTINES


@pytest.mark.parametrize(("seed", "board"), [(16, "M55"), (17, "M4"), (18, "M0")])
def test_a_network_that_is_quantised_in_floats_gives_the_same_bytes(tdsl, seed, board):
    network = quantized.Network([seed, 77])
    run_on(board, tdsl.path, network.save(tdsl.folder), (network.input, network.output), tdsl.folder, "--verify")


@pytest.mark.parametrize("name", LIMITS)
def test_a_trained_model_gives_the_same_bytes_within_its_limits(tdsl, shared, name):
    folder = shared / "next/tflite" / name
    example = [np.load(folder / "goal" / side / "0.npy") for side in ("in", "out")]
    took = {board: run_on(board, tdsl.path, folder / "model.tflite", example, tdsl.folder) for board in BOARDS}
    assert all(each.routines <= INTEGER_ROUTINES for each in took.values())
    m4 = took["M4"]
    np.testing.assert_array_less([m4.flash / 1024, m4.workspace / 1024, m4.instructions / 1e6], LIMITS[name])
    assert took["M55"].instructions <= m4.instructions / 3


def test_the_report_covers_the_flash_and_the_stack_that_are_used(tdsl):
    took = run_on("M4", tdsl.path, *expanding_network().save(tdsl.folder), tdsl.folder)
    sizes = {
        name: float(number) * (1000 if unit == "kB" else 1)
        for name, number, unit in re.findall(r"(flash|RAM|stack) ([\d.]+) (kB|bytes)", took.report)
    }
    assert sizes["flash"] == pytest.approx(took.flash, rel=0.02)
    assert sizes["RAM"] == pytest.approx(took.workspace, rel=0.01)
    assert took.stack <= sizes["stack"] < 2 * took.stack


def test_a_budget_is_met_or_refused_with_the_least_that_can_be(tdsl):
    model, example = expanding_network().save(tdsl.folder)
    assert run_on("M4", tdsl.path, model, example, tdsl.folder).workspace > 36864
    refusal = tdsl("build", model, "-o", "none", "--direct", "--ram", 100, *BOARDS["M4"].target, status=1).stderr
    assert "the most is needed around" in refusal
    assert not (tdsl.folder / "none").exists()
    least = int(re.findall(r"can reach is (\d+) bytes", refusal)[0])
    assert run_on("M4", tdsl.path, model, example, tdsl.folder, "--ram", least).workspace == least < 36864 / 3


def test_a_budget_holds_on_this_machine_and_by_both_routes(tdsl):
    model, (given, wanted) = expanding_network().save(tdsl.folder)
    np.testing.assert_array_equal(*tdsl.run(model, {"t0": given}, "--ram", 20000, "--direct").values(), wanted)
    header = tdsl("emit", model, "--as", "header", "--ram", 20000).stdout
    assert header == tdsl("emit", model, "--as", "header", "--ram", 20000, "--direct").stdout
    assert int(re.findall(r"WORKSPACE_SIZE (\d+)", header)[0]) <= 20000
    assert re.search(r"T\d+_SCALE 5.00000007e-02f\n#define TDSL_NETWORK_T\d+_ZERO_POINT \(-100\)", header)


def test_a_budget_needs_fixed_sizes(tdsl):
    file = tdsl.write("open.tdsl", "def main(x: f32[N, N]) -> y { y = matmul(matmul(x, x), x) }")
    assert "--dim" in tdsl("build", file, "-o", ".", "--direct", "--ram", 4096, status=1).stderr


@pytest.mark.parametrize("abi", ["soft", "hard"])
def test_the_cmake_example_runs_on_a_board(tdsl, abi):
    output_of(tdsl.folder, "cmake", "--install", tdsl.path.parents[1], "--prefix", "installed")
    source = shutil.copytree(EXAMPLE, tdsl.folder / "firmware")
    options = ["--toolchain=cortex-m4.cmake", f"-DFLOAT_ABI={abi}", f"-DCMAKE_PREFIX_PATH={tdsl.folder}/installed"]
    output_of(source, "cmake", "-B", "build", "-G", "Ninja", *options)
    output_of(source, "cmake", "--build", "build")
    assert (
        output_of(source, *BOARDS["M4"].emulator, "build/firmware")
        == "0 xor 0 = 0\n0 xor 1 = 1\n1 xor 0 = 1\n1 xor 1 = 0\n"
    )
    assert ("VFP registers" in output_of(source, "readelf", "-A", "build/firmware")) == (abi == "hard")

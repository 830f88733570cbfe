"""Code for several CPUs in one library, over one copy of the weights."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from noise import RANDOM
from numpy.lib.stride_tricks import sliding_window_view
from quantized import Network

FLAGS = set(Path("/proc/cpuinfo").read_text().split())
NEEDS = {"sapphirerapids": "amx_int8", "cascadelake": "avx512_vnni", "alderlake": "avx_vnni", "x86-64-v3": "avx2"}
HERE = [cpu for cpu, flag in NEEDS.items() if flag in FLAGS] + ["x86-64"]
PORTABLE = ("--direct", "--cpu", "portable")
TWO = ("--direct", "--cpu", "x86-64,nehalem")
ADD = "def main(x: f32[3]) -> y { y = x + 1 }"

pytestmark = pytest.mark.skipif("sse2" not in FLAGS, reason="the CPUs named here are x86's")


def each_variant(tdsl, file, arrays, *words):
    return [tdsl.run(file, arrays, *PORTABLE, *words, env={"TDSL_VARIANT": cpu}) for cpu in HERE]


@pytest.mark.parametrize("dtype", ["f32", "i8"])
def test_all_variants_read_one_copy_of_the_weights(tdsl, dtype):
    shapes = {"a": (70, 36, 3, 3), "b": (130, 70, 1, 1), "c": (130 * 25, 90)}
    weights = {name: RANDOM.integers(-2, 3, shape) for name, shape in shapes.items()}
    for name, values in weights.items():
        np.save(tdsl.folder / f"{name}.npy", values.astype(np.float32 if dtype == "f32" else np.int8))
    wide, narrow = ("f32", "f32") if dtype == "f32" else ("i32", "u8")
    source = "".join(f'const {name} = load("{name}.npy")\n' for name in shapes)
    source += f"""
        def main(x: {narrow}[1, 36, 11, 11]) -> y {{
          p = {narrow}(clip(conv2d({wide}(x), {wide}(a), stride=[2, 2]), 0, 9))
          q = {narrow}(clip(conv2d({wide}(p), {wide}(b)), 0, 9))
          y = {wide}(reshape(q, [1, -1])) @ {wide}(c)
        }}"""
    file = tdsl.write("net.tdsl", source)
    x = RANDOM.integers(0, 4, (1, 36, 11, 11))
    windows = sliding_window_view(x[0], (3, 3), axis=(1, 2))[:, ::2, ::2]
    p = np.einsum("cyxrs,ocrs->oyx", windows, weights["a"]).clip(0, 9)
    y = np.einsum("cyx,oc->oyx", p, weights["b"][..., 0, 0]).clip(0, 9).reshape(1, -1) @ weights["c"]
    for outputs in each_variant(tdsl, file, {"x": x.astype(np.float32 if dtype == "f32" else np.uint8)}):
        np.testing.assert_array_equal(outputs["y"], y)

    def stored(cpu):
        note = tdsl("build", file, "-o", cpu, "--direct", "--cpu", cpu).stderr
        number, unit = re.search(r"weights ([\d.]+) (.)B", note).groups()
        return float(number) * {"k": 1e3, "M": 1e6}[unit]

    assert stored("portable") < 1.02 * stored("sapphirerapids")


def test_quantised_networks_give_the_same_bytes_in_every_variant(tdsl):
    for seed in range(3):
        network = Network([seed, 20])
        file = network.save(tdsl.folder)
        name = re.search(r"main\((\w+)", tdsl("check", file).stdout)[1]
        for outputs in each_variant(tdsl, file, {name: network.input}):
            np.testing.assert_array_equal(*outputs.values(), network.output)


def test_versions_states_and_sizes_from_data_work_in_every_variant(tdsl):
    source = """
        def main(x: f32[N, 40], at: i64[2], inout marks: f32[8]) -> y {
          marks = scatter[t: 2](marks, [at[t]], f32(t + 1))
          kept = compress(x[:, 0] > 0, x, axis=0)
          y = kept @ transpose(kept, [1, 0])
        }"""
    x = RANDOM.integers(-3, 4, (37, 40)).astype(np.float32)
    arrays = {"x": x, "at": np.array([1, 5]), "marks": np.zeros(8, np.float32)}
    kept = x[x[:, 0] > 0]
    for outputs in each_variant(tdsl, tdsl.write("net.tdsl", source), arrays, "--typical", "N=1,300"):
        np.testing.assert_array_equal(outputs["y"], kept @ kept.T)
        assert outputs["marks"].tolist() == [0, 1, 0, 0, 0, 2, 0, 0]


def test_both_routes_give_the_same_libraries(tdsl):
    file = tdsl.write("add.tdsl", ADD)
    tdsl("build", file, "-o", "direct", *TWO)
    tdsl("build", file, "-o", "staged", *TWO[1:])
    for name in ("add.h", "libadd.a", "libadd.so"):
        assert (tdsl.folder / "direct" / name).read_bytes() == (tdsl.folder / "staged" / name).read_bytes()
    assert "(nehalem,x86-64)" in (tdsl.folder / "direct/add.h").read_text()


def test_a_profile_has_the_kernels_that_ran(tdsl):
    file = tdsl.write("add.tdsl", "def main(x: f32[9999]) -> y { y = x + 1 }")
    report = tdsl("bench", file, *TWO, "--profile", "--json", env={"TDSL_VARIANT": "x86-64"}).stdout
    assert len(json.loads(report)["kernels"]) == 1


def test_a_misspelt_variant_is_an_error(tdsl):
    words = ["run", tdsl.write("add.tdsl", ADD), *tdsl.inputs({"x": np.zeros(3, np.float32)}), *TWO]
    assert "CPUs: nehalem,x86-64" in tdsl(*words, env={"TDSL_VARIANT": "nehalm"}, status=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["build", "--cpu", "haswell,"], "an empty name"),
        (["build", "--cpu", "haswell,haswell"], "named twice"),
        (["build", "--cpu", "haswell,native"], "cannot be one of a list"),
        (["build", "--cpu", "haswell,cortex-a76"], "unknown CPU 'cortex-a76'"),
        (["build", "--target", "thumbv7em-none-eabi", "--cpu", "cortex-m4,cortex-m7"], "name one CPU"),
        (["tune", "--cpu", "portable"], "tuned for one CPU"),
    ],
)
def test_a_bad_list_is_refused(tdsl, words, message):
    assert message in tdsl(*words, tdsl.write("add.tdsl", ADD), "-o", "out", status=1).stderr

"""The Python package, as build/python holds it."""

import ctypes
import gc
import io
import os
import subprocess
import sys
import threading
import tracemalloc
import unittest
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import pytest

import tdsl as package
from tdsl import backend

X = np.arange(6, dtype=np.float32).reshape(3, 2)
SOURCE = """
def main(x: f32[N, 2], gain: f32) -> y { y = x * gain }
def count(n: dim) -> (up, `all/sum`) { up[i: n] = i; `all/sum` = sum(up) }
def pick(x: f32[N], at: i8) -> y { y = x[at] }
def where(x: bool[N]) -> y { y = nonzero(x) }
def halves(a: f16[N], b: bf16[N]) -> (c, d) { c = a + a; d = b + b }
"""
MODEL = """
<ir_version: 8, opset_import: ["": 18]>
net (float[N, 2] x) => (float[N, 20] y) <float[2, 20] w = {%s}> { h = MatMul(x, w)  y = Neg(h) }
"""
W = np.arange(40, dtype=np.float32).reshape(2, 20)
pytestmark = pytest.mark.filterwarnings("error::tdsl.ConversionWarning")


class Foreign:
    """An array of another library, which has only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.fixture(scope="module")
def module():
    return package.compile(SOURCE, module="sample")


@pytest.fixture
def model():
    return onnx.parser.parse_model(MODEL % ", ".join(map(str, W.ravel())))


def test_calls_by_position_and_by_name(module):
    for got in (module(X, 2), module(gain=2.0, x=X), module["main"](X.tolist(), gain=np.float32(2))):
        np.testing.assert_array_equal(got, 2 * X, strict=True)
    assert module(X[:0], 1).shape == (0, 2)
    assert [each.tolist() for each in module["count"](4)] == [[0, 1, 2, 3], 6]
    assert module["count"].run({"n": 3})["all/sum"] == 3
    assert module["where"]([False, True, True]).ravel().tolist() == [1, 2]
    assert module["where"]([]).size == 0
    assert list(module) == ["main", "count", "pick", "where", "halves"]
    assert module.main.inputs[0] == package.Argument("x", "f32", (None, 2), "f32[N, 2]")


@pytest.mark.parametrize(
    "x",
    [
        X[::-1],
        np.asfortranarray(X),
        X.astype(">f4"),
        np.broadcast_to(X[0], (5, 2)),
        np.frombuffer(X.tobytes(), np.float32).reshape(3, 2),
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(3, 2),
    ],
    ids=["reversed", "fortran", "big-endian", "broadcast", "read-only", "unaligned"],
)
def test_any_layout(module, x):
    np.testing.assert_array_equal(module(x, 3), 3 * x)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_a_dense_input_is_not_copied(module, wrap):
    x = np.arange(1 << 20, dtype=np.float32)
    tracemalloc.start()
    got = module["pick"](wrap(x), 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (got, peak < x.nbytes / 10) == (5, True)


def test_half_floats(module):
    c, d = module["halves"](np.float16([1.5]), np.array([-1.5], ml_dtypes.bfloat16))
    np.testing.assert_array_equal(c, np.float16([3]), strict=True)
    np.testing.assert_array_equal(d, np.float32([-3]), strict=True)


def test_pytorch_tensors(module):
    torch = pytest.importorskip("torch")
    x = torch.arange(6.0, requires_grad=True).reshape(2, 3).T
    assert torch.equal(module(x, 2), 2 * x.detach())
    _, d = module["halves"](torch.ones(2, dtype=torch.float16), torch.ones(2, dtype=torch.bfloat16))
    assert (d.dtype, d.tolist()) == (torch.bfloat16, [2, 2])
    assert module["where"](torch.tensor([False, True])).ravel().tolist() == [1]


def test_another_type_is_converted_with_a_warning(module):
    with pytest.warns(package.ConversionWarning, match="the input 'x' is converted from f64 to f32") as caught:
        np.testing.assert_array_equal(module(X.astype(float), 1), X, strict=True)
        module.run({"x": X.astype(float), "gain": 1})
    assert [warning.filename for warning in caught] == [__file__] * 2


@pytest.mark.parametrize(
    ("name", "inputs", "named", "message"),
    [
        ("main", [X], {}, "'gain' of main.* is missing"),
        ("main", [X, 1, 2], {}, "takes 2 inputs, but was given 3"),
        ("main", [X, 1], {"x": X}, "'x' is given twice"),
        ("main", [X], {"gian": 1}, "has no input 'gian'"),
        ("main", [X.T, 1], {}, r"must be f32\[N, 2\], but is f32\[2, 3\]"),
        ("main", [X + 1j, 1], {}, "'x' holds complex64"),
        ("main", [None, 1], {}, "'x' holds object"),
        ("main", [[[1, 2], [3]], 1], {}, "'x' is not an array"),
        ("pick", [X[0], 300], {}, "does not fit i8"),
        ("pick", [X[0], 2], {}, "line 4"),
        ("count", [-1], {}, "dimension"),
        ("cuont", [], {}, "did you mean 'count'"),
    ],
)
def test_a_bad_call_raises(module, name, inputs, named, message):
    with pytest.raises(package.Error, match=message):
        module[name](*inputs, **named)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("absent.onnx", {}, "absent.onnx"),
        (b"\x08\xff", {}, "ONNX"),
        (SOURCE, {"dims": {"M": 1}}, "M"),
        (SOURCE, {"threads": 0}, "from 1 to 256"),
        (SOURCE, {"cpu": "z80"}, "z80"),
        (SOURCE, {"schedule": "schedule main { z.compute_root() }"}, "schedule.tdsl:1:"),
    ],
)
def test_a_bad_compilation_raises(source, options, message):
    with pytest.raises(package.Error, match=message):
        package.compile(source, **options)


def test_outputs_outlive_later_calls_and_their_module():
    double = package.compile("def double(x: f32[3, 2]) -> y { y = x + x }")
    first = double(X)
    double(-X)[:] = 0
    del double
    gc.collect()
    np.testing.assert_array_equal(first, 2 * X)


def test_a_call_releases_the_gil():
    """With no forced switches, this thread runs again only if the other gives the GIL up or ends."""
    slow = package.compile("def main(x: f32, n: dim) -> y { y = fold[t: n](h = x) { cos(h) } }", threads=1).main
    inputs, results, stop = (np.array(0, np.float32), np.array(100_000)), [], []

    def call():
        while not stop and len(results) < 1000:
            results.append(slow(*inputs))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        (thread := threading.Thread(target=call)).start()
        stop.append(len(results))
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert stop[0] < 1000
    assert results[0] == pytest.approx(0.739085)


def test_threads_compile_and_call_at_once(module):
    def work(n):
        return module(package.compile(f"def main(x: f32[3, 2]) -> y {{ y = x + {n} }}")(X), n)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(work, range(8))), [(X + n) * n for n in range(8)])


def test_it_shows_what_the_command_does(tdsl):
    file = tdsl.folder / tdsl.write("it's {a} 数.TDSL", SOURCE)
    compiled = package.compile(str(file), function="main", dims={"N": 3}, threads=1, module="m", prefix="p")
    words = [
        "emit",
        file,
        "--direct",
        "--def",
        "main",
        "--dim",
        "N=3",
        "--threads",
        1,
        "--module",
        "m",
        "--prefix",
        "p",
    ]
    shown = {"cpp": compiled.generator, "schedule": compiled.schedule, "asm": compiled.assembly}
    for kind, show in (shown | {"header": compiled.header}).items():
        assert show() == tdsl(*words, "--as", kind).stdout
    np.testing.assert_array_equal(package.compile(file, function="main", schedule=compiled.schedule())(X, 2), 2 * X)


def test_a_file_name_that_is_not_utf_8(tmp_path):
    file = tmp_path / os.fsdecode(b"caf\xe9.tdsl")
    file.write_text("def main(x: f32) -> y { y = -x }")
    assert package.compile(file)(2) == -2


def test_a_model_from_a_file_from_bytes_and_from_memory(model, tmp_path):
    onnx.save(model, tmp_path / "net.onnx")
    for source in (tmp_path / "net.onnx", model.SerializeToString(), model):
        np.testing.assert_array_equal(package.compile(source)(X), -(X @ W))
    cut = package.compile(model, fetch=["h"], shapes={"x": X.shape})
    assert cut.main.outputs == (package.Argument("h", "f32", (3, 20), "f32[3, 20]"),)
    assert str(tmp_path / "w.safetensors") in cut.generator(weights=tmp_path / "w.safetensors")
    assert W.tobytes() in (tmp_path / "w.safetensors").read_bytes()


def test_a_library_that_is_saved_again_loads_anew(tmp_path):
    loaded = []
    for n in (1, 2):
        paths = package.compile(f"def main(x: f32) -> y {{ y = x + {n} }}", module="m").save(tmp_path / "a b")
        loaded.append(package.load(paths[2]))
    assert [each(10) for each in loaded] == [11, 12]
    assert hasattr(ctypes.CDLL(paths[2]), "tdsl_m_run")
    with pytest.raises(package.Error, match="not a shared library"):
        package.load(paths[0])
    (tmp_path / "short.so").write_bytes(paths[2].read_bytes()[:2000])
    with pytest.raises(package.Error, match="cut short"):
        package.load(tmp_path / "short.so")


def test_code_for_another_machine_is_shown_but_not_called(tmp_path):
    compiled = package.compile(SOURCE, function="main", target="aarch64-linux-gnu")
    assert "fmul" in compiled.assembly()
    with pytest.raises(package.Error, match="built for aarch64"):
        compiled(X, 1)
    with pytest.raises(package.Error, match="another architecture"):
        package.load(compiled.save(tmp_path)[2])


def python(*words):
    env = {**os.environ, "PYTHONPATH": os.path.dirname(package.__path__[0])}
    return subprocess.check_output([sys.executable, *words], env=env, text=True, timeout=100)


def test_the_package_has_the_command():
    assert python("-m", "tdsl", "--version") == f"tdsl {package.__version__}\n"


def test_python_exits_cleanly_while_a_daemon_thread_calls():
    script = """
import threading, tdsl
count = tdsl.compile("def f(n: dim) -> y { y[i: n] = i }; schedule f { a, b = y.split(i, 64); y.parallel(a) }")
called = threading.Event()
def call():
    while count(100_000)[1] == 1:
        called.set()
threading.Thread(target=call, daemon=True).start()
print(called.wait())
"""
    assert python("-c", script) == "True\n"


def test_a_trained_model(shared, read_case):
    inputs, outputs, _ = read_case(shared / "models/onnx/mnist8")
    for name, got in package.compile(shared / "models/onnx/mnist8/model.onnx").run(inputs).items():
        np.testing.assert_allclose(got, outputs[name], rtol=1e-3, atol=1e-3)


def test_the_backend_takes_inputs_in_each_form(model):
    prepared = backend.prepare(model, threads=1)
    for inputs in (X, [X], {"x": X}):
        np.testing.assert_array_equal(prepared.run(inputs)["y"], -(X @ W))
    assert not backend.supports_device("CUDA")


def test_onnx_s_runner_drives_the_backend():
    """A few of each kind: tests/onnx runs all the node tests, more quickly."""
    from onnx.backend.test import BackendTest

    names = [
        "add_bcast",
        "top_k",
        "if",
        "scan9_sum",
        "nonzero_example",
        "cast_FLOAT_to_FLOAT16",
        "conv_with_strides_padding",
    ]
    cases = BackendTest(backend).tests
    result = unittest.TextTestRunner(io.StringIO()).run(unittest.TestSuite(cases(f"test_{n}_cpu") for n in names))
    assert (result.errors, result.failures, result.skipped, result.testsRun) == ([], [], [], len(names))


def test_a_state_is_updated_in_place():
    source = "def main(x: f32[2], before: f32[2]) -> (y, after) { y = before * x; after = before + x }"
    step = package.compile(source, state={"before": "after"})
    assert repr(step.main) == "main(x: f32[2], inout before: f32[2]) -> (y: f32[2])"
    total = np.zeros(2, np.float32)
    assert [step([1, 2], total).tolist() for _ in range(3)] == [[0, 0], [1, 4], [2, 8]]
    assert total.tolist() == [3, 6]
    for unfit in ([0, 0], np.zeros(2), np.zeros(4, np.float32)[::2], np.frombuffer(bytes(8), np.float32)):
        with pytest.raises(package.Error, match="the state 'before'"):
            step([1, 2], unfit)

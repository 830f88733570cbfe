"""docs/limits.md. Each run has a bound on processor time and on memory, which a busy machine does not move."""

import os
import resource
import subprocess

import numpy as np
import onnx
import onnx.parser
import pytest


def bounded(seconds, megabytes):
    def apply():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))

    # The sanitizers take many times the time, and reserve terabytes.
    return None if "ASAN_OPTIONS" in os.environ else apply


def refusal(tdsl, *words, **options):
    return tdsl(*words, status=1, preexec_fn=bounded(2, 500), **options).stderr


def main(body, x="f32[4]"):
    return f"def main(x: {x}) -> y {{\n{body}\n}}\n"


def helpers(count, call):
    return "fn f0(x) = x + 1\n" + "".join(f"fn f{n + 1}(x) = {call.format(f'f{n}')}\n" for n in range(count))


def scheduled(directives):
    return main("y[i: 2048] = x[i]", "f32[2048]") + f"schedule main {{\n{directives}\n}}"


def doubled(count):
    return "s0 = [1]\n" + "".join(f"s{n + 1} = s{n} ++ s{n}\n" for n in range(count)) + f"y = s{count}"


PROGRAMS = {
    "source": (lambda: main("y = x") + "#" * (16 << 20), "16 MB"),
    "nesting": (lambda: main("y = " + "(" * 10**6 + "x" + ")" * 10**6), "100 deep"),
    "chain": (lambda: main("y = x" + " + x" * 10**6), "too long"),
    "helper depth": (lambda: helpers(20_000, "{}(x) + 1") + main("y = f20000(x)"), "3000"),
    "helper expansion": (lambda: helpers(60, "{0}({0}(x))") + main("y = f60(x)"), "limit"),
    "list": (lambda: main(doubled(60)), "1048576"),
    "parts": (lambda: main("y = split(x, 65537).0", "f32[65537]"), "65536"),
    "axes": (lambda: main("y = x", f"f32[{'1, ' * 33}]"), "the limit is 32"),
    "elements": (lambda: main("y = x", "f32[1 << 25, 1 << 24]"), "2^48"),
    "sorting": (lambda: main("y = sort(x)", "f32[1 << 31]"), "2147483646"),
    "workspace": (
        lambda: (
            main(
                "".join(f"t{n}[i: 1 << 48] = f64(x[i % 4]) + {n}\n" for n in range(40))
                + f"y = sum[i: 1 << 48]({' + '.join(f't{n}[i]' for n in range(40))})"
            )
            + f"schedule main {{ {'; '.join(f't{n}.compute_root()' for n in range(40))} }}"
        ),
        "2^56",
    ),
    "unroll": (lambda: scheduled("y.unroll(i)"), "1024 times"),
    "split": (lambda: scheduled("a, b = y.split(i, 1 << 31)"), "2^30"),
    "loops": (
        lambda: scheduled(
            "a0, b0 = y.split(i, 1)\n" + "".join(f"a{n + 1}, b{n + 1} = y.split(a{n}, 1)\n" for n in range(300))
        ),
        "256 loops",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_past_a_limit(tdsl, name):
    text, message = PROGRAMS[name]
    assert message in refusal(tdsl, "emit", tdsl.write("p.tdsl", text()), "--as", "ir", "--direct")


def test_an_array_past_the_limit(tdsl):
    file = tdsl.write("p.tdsl", "def main() -> y { y[i: 1 << 35] = f32(i) }")
    for route in ("--reference", "--direct"):
        assert "64 GiB" in refusal(tdsl, "run", file, route)


def test_a_pipe_without_end(tdsl):
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        words = ["run", tdsl.write("p.tdsl", main("y = x")), "--input", "x=/dev/stdin"]
        assert "256 MiB" in refusal(tdsl, *words, stdin=endless.stdout)


@pytest.mark.parametrize(
    "constant",
    [
        "c[i: 4] = sum[k: 1 << 40](sin(f32(i + k)))",
        "c = fold[t: 1 << 40](h = f32([1, 2, 3, 4])) { cos(h) }",
        "t[i: 1 << 32] = sin(f32(i)); c[i: 4] = t[i64(x[i])]",
    ],
)
def test_a_costly_constant_is_left_to_the_call(tdsl, constant):
    file = tdsl.write("p.tdsl", main(constant + "\ny = x + c"))
    tdsl("emit", file, "--as", "ir", "--direct", preexec_fn=bounded(2, 500))


def functions(count, body):
    header = '<domain: "my", opset_import: ["": 18, "my": 1]>'
    text = f"{header} f0 (x) => (y) {{ y = Neg(x) }}"
    text += "".join(f"{header} f{n + 1} (x) => (y) {{ {body.format(f'my.f{n}')} }}" for n in range(count))
    return f"g (float[4] x) => (float[4] y) {{ y = my.f{count}(x) }} {text}"


MODELS = {
    "calls": (functions(70, "y = {}(x)"), "64 calls deep"),
    "nodes": (functions(40, "h = {0}(x) y = {0}(h)"), "200000 nodes"),
    "sequence": ("g (float[5000] x) => (int64 y) { s = SplitToSequence(x) y = SequenceLength(s) }", "4096 members"),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_past_a_limit(tdsl, name):
    text, message = MODELS[name]
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 18, "my": 1]>' + text)
    onnx.save(model, tdsl.folder / "m.onnx")
    assert message in refusal(tdsl, "check", "m.onnx")


def test_a_model_file_past_the_limit(tdsl):
    with open(tdsl.folder / "m.onnx", "wb") as file:
        file.write(b"\x08\x08")
        file.truncate(2**31 + 1)
    assert "2 GiB" in refusal(tdsl, "check", "m.onnx")


def test_a_chain_of_20_000_statements_compiles(tdsl):
    body = "t0 = x\n" + "".join(f"t{n + 1} = t{n} * 3 + {n}\n" for n in range(20_000)) + "y = t20000"
    wanted = x = np.arange(4, dtype=np.int32)
    for n in range(20_000):
        wanted = wanted * 3 + n
    got = tdsl.run(tdsl.write("p.tdsl", main(body, "i32[4]")), {"x": x}, preexec_fn=bounded(60, 2000))
    np.testing.assert_array_equal(got["y"], wanted)

"""Writes well-formed inputs for each fuzzer to start from.

python write_seeds.py CORPUS [EXPORTS]

EXPORTS is a folder that `compare_with_paddle.py` has filled, for more operators than the fixtures have.
"""

import dataclasses
import hashlib
import io
import json
import re
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT), str(ROOT / "tests/paddle"), str(ROOT / "tests/support")]
from paddle_files import operator, program, record  # noqa: E402
from paddle_seeds import MARKER, paddle_seeds  # noqa: E402
from tflite_models import tflite_cases  # noqa: E402

from bench.seeded_models import TINY  # noqa: E402

# As -max_len in scripts/fuzz. libFuzzer would cut a longer seed short.
LONGEST = 16384
ARRAYS = [np.arange(6).reshape(2, 3).astype(code, order=order) for code in ("<f4", ">i2", "?") for order in "CF"]
ARGUMENTS = {
    "1": "axis k start low source block groups step stride shift seed limit candidates ignore threshold value clip",
    "2": "stop high count rows columns depth length bands rate destination parts kernel",
    "[2, 2]": "shape size image repeats",
    "[1, 0]": "axes lengths targets sizes",
    "i64(x)": "indices zero",
    "x > 0": "condition mask",
    "[x, x]": "tensors operands",
    "f32([1, 2])": "bias gain mean variance scale window",
    "i32": "dtype",
    '"...i,...i"': "equation",
}


def saved(save, *arguments):
    save(buffer := io.BytesIO(), *arguments)
    return buffer.getvalue()


def safetensors(dtype, size):
    index = {"__metadata__": {"a": "b"}, "x": {"dtype": dtype, "shape": [2, 3], "data_offsets": [0, 6 * size]}}
    header = json.dumps(index).encode()
    return struct.pack("<Q", len(header)) + header + bytes(6 * size)


def operator_calls():
    """Each operator of the manual: with all its options, and on constants, whose result is needed at once."""
    argument = {name: text for text, names in ARGUMENTS.items() for name in names.split()}
    for name, signature in re.findall(r"^\| `(\w+)\((.*?)\)` \|", (ROOT / "docs/operators.md").read_text(), re.M):
        parameters = [re.match(r"(\w+)(\??)=?([^\\]*)", text).groups() for text in signature.split(", ")]
        given = [f"{key}={default or argument.get(key, 'x')}" for key, optional, default in parameters if not optional]
        more = [f"{key}={argument.get(key, 'x')}" for key, optional, _ in parameters if optional]
        for shape, arguments in ("2, 2, N, 2", given), ("2, 2, 2", given + more[:1]), ("N, 2", given + more):
            yield f"def main(x: f32[{shape}]) -> y {{ y = {name}({', '.join(arguments)}) }}"
        if len(parameters) > 2:
            yield f"def main() -> y {{ x = ones([2, 2, 2, 2]); y = zeros(i64(sum({name}({', '.join(given)})))) }}"


def sources():
    for pattern in "examples/**/*.tdsl", "tests/**/*.tdsl", "../shared/cases/**/*.tdsl":
        yield from (file.read_text() for file in sorted(ROOT.glob(pattern)))
    for page in sorted(ROOT.glob("docs/*.md")):
        yield from re.findall(r"```tdsl\n(.*?)```", page.read_text(), re.S)
    yield from operator_calls()


def onnx_models():
    """ONNX's own tests as they are, and with their inputs as constants from the last one back."""
    for case in collect_testcases():
        model = case.model
        yield model.SerializeToString()
        if "expanded" in case.name or not all(each.type.HasField("tensor_type") for each in model.graph.input):
            continue
        for position in reversed(range(len(model.graph.input))):
            array = np.asarray(case.data_sets[0][0][position])
            if array.size > 32 or array.dtype.kind not in "biuf":
                break
            declared = model.graph.input.pop()
            tensor = onnx.helper.make_tensor(declared.name, declared.type.tensor_type.elem_type, array.shape, array)
            model.graph.initializer.append(tensor)
            if position < 2:
                yield model.SerializeToString()


def paddle_models(exports):
    layer = operator("elementwise_add", {"X": "x", "Y": "w"}, {"Out": "y"})
    yield program({"x": [-1, 3]}, {"w": [3]}, [layer], ["y"]) + MARKER + record(np.float32([1, 2, 3]))
    yield from paddle_seeds(sorted([*ROOT.glob("tests/paddle/fixtures/*/*"), *exports]))


def gguf_models():
    """Each architecture at its smallest, with each kind of tokenizer."""
    tokens = ["<unk>", "<s>", "<0x61>", "a", "b", "ab", "<x>", "\u2581"]
    common = {"tokens": tokens, "token_type": [2, 3, 6, 1, 1, 1, 4, 1], "scores": [0.0] * 8, "merges": ["a b"]}
    sizes = {"layers": 1, "embedding": 32, "heads": 2, "kv_heads": 1, "width": 16, "hidden": 32, "vocabulary": 8}
    with tempfile.TemporaryDirectory() as folder:
        for model in TINY.values():
            for kind in {"model": "llama"}, {"model": "gpt2", "pre": "qwen2"}:
                keys = {f"tokenizer.ggml.{key}": value for key, value in (common | kind).items()}
                small = dataclasses.replace(model, types=("Q4_0", "F16", "MXFP4", "Q5_1"), **sizes)
                yield small.write(Path(folder, "seed.gguf"), keys).read_bytes()


SEEDS = {
    "source": (text.encode() for text in sources()),
    "npy": [saved(np.lib.format.write_array, array, (version, 0)) for array in ARRAYS for version in (1, 2, 3)],
    "npz": [saved(save, *ARRAYS[:count]) for save in (np.savez, np.savez_compressed) for count in (1, 3)],
    "safetensors": [safetensors(*kind) for kind in (("F32", 4), ("BF16", 2), ("BOOL", 1))],
    "gguf": gguf_models(),
    "onnx": onnx_models(),
    "tflite": (case.model for case in tflite_cases()),
    "paddle": paddle_models(folder for exports in sys.argv[2:] for folder in Path(exports).glob("*/")),
}

for reader, seeds in SEEDS.items():
    folder = Path(sys.argv[1], reader)
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        if len(seed) <= LONGEST:
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)

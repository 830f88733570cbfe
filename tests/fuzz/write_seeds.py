"""Writes well-formed inputs for each fuzzer to start from, under the folder given."""

import io
import json
import struct
import sys
from pathlib import Path

import numpy as np
import onnx

ROOT = Path(__file__).resolve().parents[2]
ARRAYS = [np.arange(6).reshape(2, 3).astype(code, order=order) for code in ("<f4", ">i2", "?") for order in "CF"]


def saved(save, *arguments):
    save(buffer := io.BytesIO(), *arguments)
    return buffer.getvalue()


def safetensors(dtype, size):
    index = {"__metadata__": {"a": "b"}, "x": {"dtype": dtype, "shape": [2, 3], "data_offsets": [0, 6 * size]}}
    header = json.dumps(index).encode()
    return struct.pack("<Q", len(header)) + header + bytes(6 * size)


def contents(folder, *patterns):
    return [file.read_bytes() for pattern in patterns for file in sorted(folder.glob(pattern))]


SEEDS = {
    "source": contents(ROOT, "examples/**/*.tdsl", "tests/**/*.tdsl"),
    "npy": [saved(np.lib.format.write_array, array, (version, 0)) for array in ARRAYS for version in (1, 2, 3)],
    "npz": [saved(save, *ARRAYS[:count]) for save in (np.savez, np.savez_compressed) for count in (1, 3)],
    "safetensors": [safetensors(*kind) for kind in (("F32", 4), ("BF16", 2), ("BOOL", 1))],
    "onnx": contents(Path(onnx.__file__).parent, "backend/test/data/node/*/model.onnx"),
    "paddle": [
        b"<parameters>".join(contents(folder, "*.pdmodel", "*.json", "*.pdiparams"))
        for folder in sorted(ROOT.glob("tests/paddle/fixtures/*/*"))
    ],
}

for reader, seeds in SEEDS.items():
    folder = Path(sys.argv[1], reader)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)

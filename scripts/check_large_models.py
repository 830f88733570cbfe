#!/usr/bin/env python3
"""Builds four real models with tdsl, and compares their libraries with ONNX Runtime.

It downloads about 800 MB from the Hugging Face hub, so it is not part of CI. Beside NumPy and onnxruntime it needs
    pip install huggingface_hub torch timm transformers onnx onnxscript
"""

import argparse
import ctypes
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]

# Of each value plus the tensor's mean magnitude.
TOLERANCE = 1e-3
RANDOM = np.random.default_rng(0)


@dataclass
class Model:
    fetch: Callable[[Path], Path]
    make_inputs: Callable[..., Inputs]
    # The values of the open dimensions for each call, in the order that the C interface takes them.
    calls: list[tuple[int, ...]] = field(default_factory=lambda: [()])


def tokens(*names: str) -> Callable[[int, int], Inputs]:
    def make(batch: int, length: int) -> Inputs:
        mask = np.ones((batch, length), np.int64)
        mask[1:, length // 2 + 1 :] = 0
        arrays = {
            "input_ids": RANDOM.integers(1000, 30000, (batch, length)),
            "attention_mask": mask,
            "token_type_ids": np.zeros((batch, length), np.int64),
        }
        return {name: arrays[name] for name in names}

    return make


def image() -> Inputs:
    return {"image": RANDOM.standard_normal((1, 3, 224, 224), np.float32)}


def export(network: Callable[[], Any], example: Inputs, path: Path, *, open_shapes: bool = False) -> Path:
    if not path.exists():
        import torch

        axes = {0: torch.export.Dim("batch", max=64), 1: torch.export.Dim("length", max=1024)}
        torch.onnx.export(
            network().eval(),
            (),
            path,
            kwargs={name: torch.from_numpy(array) for name, array in example.items()},
            input_names=list(example),
            dynamic_shapes=dict.fromkeys(example, axes) if open_shapes else None,
            verbose=False,
        )
    return path


def minilm(_: Path) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def resnet18(folder: Path) -> Path:
    import timm

    return export(
        lambda: timm.create_model("resnet18.a1_in1k", pretrained=True),
        {"x": image()["image"]},
        folder / "resnet18.onnx",
    )


def vit(folder: Path) -> Path:
    from transformers import AutoModelForImageClassification as Classifier

    example = {"pixel_values": image()["image"]}
    return export(lambda: Classifier.from_pretrained("google/vit-base-patch16-224"), example, folder / "vit.onnx")


def distilgpt2(folder: Path) -> Path:
    from transformers import AutoModelForCausalLM as Generator

    return export(
        lambda: Generator.from_pretrained("distilbert/distilgpt2", use_cache=False),
        tokens("input_ids", "attention_mask")(2, 8),
        folder / "distilgpt2.onnx",
        open_shapes=True,
    )


MODELS = {
    "minilm": Model(
        minilm, tokens("input_ids", "attention_mask", "token_type_ids"), [(1, 1), (1, 7), (3, 33), (2, 128)]
    ),
    "resnet18": Model(resnet18, image),
    "vit": Model(vit, image),
    "distilgpt2": Model(distilgpt2, tokens("input_ids", "attention_mask"), [(1, 5), (2, 32)]),
}


def call(run: Any, inputs: Inputs, dimensions: tuple[int, ...], like: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Calls a library's entry point. On a 64-bit machine each of its structs is a row of 64-bit words."""
    outputs = [np.zeros_like(array) for array in like]
    given = np.array([array.ctypes.data for array in inputs.values()] + list(dimensions), np.int64)
    taken = np.array([array.ctypes.data for array in outputs], np.int64)
    if status := run(ctypes.c_void_p(given.ctypes.data), ctypes.c_void_p(taken.ctypes.data)):
        sys.exit(f"the call failed with status {status}")
    return outputs


def check(name: str, tdsl: str, folder: Path) -> bool:
    model = MODELS[name]
    path = model.fetch(folder)
    started = time.monotonic()
    subprocess.run([tdsl, "build", path, "--module", name, "-o", folder], check=True, stdout=subprocess.DEVNULL)
    print(f"{name}: built in {time.monotonic() - started:.1f} s")
    run = ctypes.CDLL(str(folder.resolve() / f"lib{name}.so"))[f"tdsl_{name}_run"]
    session = onnxruntime.InferenceSession(path)
    holds = True
    for dimensions in model.calls:
        arrays = model.make_inputs(*dimensions).values()
        inputs = {given.name: array for given, array in zip(session.get_inputs(), arrays, strict=True)}
        expected = session.run(None, inputs)
        pairs = zip(call(run, inputs, dimensions, expected), expected, strict=True)
        error = np.max([np.max(abs(got - want) / (abs(want) + abs(want).mean())) for got, want in pairs])
        holds &= bool(error <= TOLERANCE)
        print(f"  {'ok  ' if error <= TOLERANCE else 'FAIL'} {list(next(iter(arrays)).shape)}: error {error:.1e}")
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tdsl", default="build/bin/tdsl")
    parser.add_argument("--folder", type=Path, default=Path("build/large_models"), help="for exports and libraries")
    parser.add_argument("--only", choices=MODELS, action="append")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    results = [check(name, args.tdsl, args.folder) for name in args.only or MODELS]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

"""The networks that are timed, and their inputs. They are not ours to ship, so they lie beside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from bench.harness import ROOT, Array

SHARED = ROOT.parent / "shared"
MADE = ROOT / "build/models"


def large_models() -> dict[str, Path]:
    if not SHARED.is_dir():
        print("skipped: there is no ../shared")
        return {}
    if not (MADE / "minilm.onnx").exists():
        subprocess.run([sys.executable, SHARED / "make_models", MADE], check=True, stdout=subprocess.DEVNULL)
    return {name: MADE / f"{name}.onnx" for name in ("resnet18", "resnet50", "mobilenetv2", "minilm")}


def quantised_models() -> dict[str, Path]:
    """The large models, as ONNX Runtime's quantiser writes them."""
    large = large_models()
    made = {name + ("_dynamic" if name == "minilm" else "_qdq"): model for name, model in large.items()}
    if missing := [model for name, model in made.items() if not (MADE / f"{name}.onnx").exists()]:
        subprocess.run([sys.executable, SHARED / "make_quantised", *missing], check=True)
    return {name: MADE / f"{name}.onnx" for name in made}


def trained_models() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(SHARED.glob("models/onnx/*/model.onnx"))}


def open_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def spreads(model: Path, inputs: dict[str, Array], outputs: list[Array]) -> list[float]:
    """How far ONNX Runtime is from itself, unoptimised. In a quantised network, roundings that flip grow."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    plain = onnxruntime.InferenceSession(model, options).run(None, inputs)
    return [
        float(np.abs(a.astype(float) - b).max() / max(np.abs(b.astype(float)).max(), 1e-30))
        for a, b in zip(plain, outputs, strict=True)
    ]


def inputs_for(model: Path, session: onnxruntime.InferenceSession) -> dict[str, Array]:
    """The model's own sample if it has one, else seeded noise."""
    if (case := model.parent / "case/case.json").exists():
        files = {given["name"]: case.parent / given["file"] for given in json.loads(case.read_text())["inputs"]}
        return {name: np.load(file).copy(order="C") for name, file in files.items()}
    random = np.random.default_rng(0)
    return {
        port.name: random.integers(0, 1000, port.shape)
        if "int64" in port.type
        else random.standard_normal(port.shape, np.float32)
        for port in session.get_inputs()
    }

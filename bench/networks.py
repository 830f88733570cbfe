"""Whole networks beside ONNX Runtime, OpenVINO and ncnn."""

import json
import statistics
from pathlib import Path

import numpy as np

from bench import harness, models, peers

PEERS = ("ONNX Runtime", "OpenVINO", "ncnn")


def times_of(model: Path, threads: int, precision: str = "f32", rounds: int = harness.ROUNDS) -> dict[str, float]:
    """The seconds that tdsl and each peer take, once their results agree."""
    session = models.open_session(model, threads)
    inputs = models.inputs_for(model, session)
    wanted = session.run(None, inputs)
    outputs = [np.zeros_like(value) for value in wanted]
    ours = harness.built_call(model, inputs, outputs, threads, options=[f"--precision={precision}"])
    for got, value, spread in zip(outputs, wanted, models.spreads(model, inputs, wanted), strict=True):
        harness.check_close(str(model), got, value, (0.02 if precision == "f32" else 0.05) + 2 * spread)
    calls = {"tdsl": ours, "ONNX Runtime": peers.onnxruntime_call(session, inputs, wanted)}
    calls |= peers.openvino_calls(model, inputs, threads, precision)
    if model in models.large_models().values() and (image := next(iter(inputs.values()))).ndim == 4:
        calls |= peers.ncnn_calls(model, image, wanted[0], threads, precision)
    return harness.least_times(calls, rounds)


def compare(name: str, model: Path, threads: int, precision: str = "f32") -> dict[str, float]:
    """Prints a row, and gives tdsl's speed over each peer's."""
    times = times_of(model, threads, precision)
    gains = {peer: times[peer] / times["tdsl"] for peer in PEERS if peer in times}
    cells = [f"{times[key] * 1e3:.3g}" if key in times else "" for key in ("tdsl", *PEERS)]
    harness.print_row([name, *cells, f"{min(gains.values()):.2f}"])
    return gains


def run(threads: int) -> None:
    large, trained = models.large_models(), models.trained_models()
    if not large:
        return
    harness.print_head("ms", "tdsl", *PEERS, "over the fastest")
    rows = {name: compare(name, model, threads) for name, model in (large | models.quantised_models()).items()}
    if peers.has_bf16():
        rows |= {f"{name}, bf16": compare(f"{name}, bf16", model, threads, "bf16") for name, model in large.items()}
    rows |= {name: compare(name, model, threads) for name, model in trained.items()}
    gains = {name: min(row.values()) for name, row in rows.items()}
    mean = statistics.geometric_mean(rows[name]["ONNX Runtime"] for name in trained)
    print(f"\nThe trained models' geometric mean is {mean:.2f} times ONNX Runtime's speed.")
    (harness.ROOT / f"build/networks-{threads}.json").write_text(json.dumps(gains))

"""A language model as onnxruntime-genai's builder exports it, beside that engine."""

import ctypes
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime_genai as genai

from bench import harness
from bench.harness import Array

PROMPT = 512
WRITTEN = 16
ROUNDS = 4
# Both sides round activations to bytes, each in its own way.
TOLERANCE = 0.1

# Reads tokens after so many, and gives the logits after the last.
Step = Callable[[Array, int], Array]


def our_step(folder: Path, threads: int) -> Step:
    model = json.loads((folder / "genai_config.json").read_text())["model"]
    decoder, capacity = model["decoder"], PROMPT + WRITTEN
    dimensions = {"batch_size": 1, "kv_cache_dim": decoder["head_size"], "capacity": capacity}
    options = ["--state=past_key_values.*=present.*", *(f"--dim={name}={size}" for name, size in dimensions.items())]
    with tempfile.TemporaryDirectory() as built:
        harness.build(folder / "model.onnx", Path(built), threads, ["--direct", *options])
        run = ctypes.CDLL(f"{built}/libnet.so")["tdsl_net_run"]
    shape = 2 * decoder["num_hidden_layers"], decoder["num_key_value_heads"], capacity, decoder["head_size"]
    caches = harness.aligned(np.zeros(shape, np.float32))
    mask, logits = np.ones(capacity, np.int64), np.zeros((PROMPT, model["vocab_size"]), np.float32)

    def step(tokens: Array, position: int) -> Array:
        pointers = tokens.ctypes.data, mask.ctypes.data, *(caches.ctypes.data + caches.strides[0] * np.arange(shape[0]))
        inputs = np.array([*pointers, len(tokens), position + len(tokens), position])
        if status := run(ctypes.c_void_p(inputs.ctypes.data), (ctypes.c_int64 * 1)(logits.ctypes.data)):
            raise RuntimeError(f"{folder} failed with status {status}")
        return np.asarray(logits[len(tokens) - 1])

    return step


def their_step(folder: Path, threads: int) -> Step:
    config = genai.Config(str(folder))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
    model = genai.Model(config)
    parameters = genai.GeneratorParams(model)
    parameters.set_search_options(max_length=PROMPT + WRITTEN + 1)
    generator = genai.Generator(model, parameters)

    def step(tokens: Array, position: int) -> Array:
        if position == 0:
            generator.rewind_to(0)
        generator.append_tokens(tokens.astype(np.int32))
        return np.asarray(generator.get_logits()).ravel()

    return step


def seconds_of(step: Step, tokens: Array) -> tuple[float, float, Array]:
    """For the prompt and for a token after it, with the last logits."""
    time.sleep(harness.PAUSE_SECONDS)
    times = []
    for first, end in [(0, PROMPT), *((n, n + 1) for n in range(PROMPT, PROMPT + WRITTEN))]:
        start = time.perf_counter()
        logits = step(tokens[first:end], first)
        times.append(time.perf_counter() - start)
    return times[0], statistics.median(times[1:]), logits


def compare(folder: Path, threads: int) -> None:
    tokens = np.resize(np.random.default_rng(0).integers(100, 10_000, 50), PROMPT + WRITTEN)
    steps = our_step(folder, threads), their_step(folder, threads)
    rounds = [[seconds_of(step, tokens) for step in steps] for _ in range(ROUNDS)]
    harness.check_close(str(folder), rounds[-1][0][2], rounds[-1][1][2], TOLERANCE)
    harness.print_head("tokens a second", "tdsl", "onnxruntime-genai", "ratio")
    least = np.min([[each[:2] for each in turn] for turn in rounds], axis=0)
    for name, (ours, theirs) in zip(("reading", "writing"), ([PROMPT, 1] / least).T, strict=True):
        harness.print_row([name, f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.2f}"])

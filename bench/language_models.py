"""Language models beside llama.cpp: its logits on tiny seeded files, and its speed on SmolLM2. Then the ONNX export."""

import ctypes
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import llama_cpp
import numpy as np

from bench import exported, harness
from bench.harness import Array
from bench.models import MADE, SHARED
from bench.seeded_models import TINY

# llama.cpp allots a multiple of this, and Phi-3's rotation depends on what is allotted.
CONTEXT = 256
SPANS = (0, 13), (13, 14), (14, 15), (15, 24)
# Widening the weights stops llama.cpp from rounding activations, but it still rounds queries and looks GELU up.
TOLERANCE = 0.005


def our_logits(file: Path, tokens: Array, threads: int) -> Array:
    harness.build(file, file.parent, threads, ["--direct", "--strict", f"--dim=context={CONTEXT}"])
    sizes = dict(re.findall(r"TDSL_NET_(\w+)_SIZE (\d+)", (file.parent / "net.h").read_text()))
    cache, logits = (
        np.zeros(int(sizes["CACHE"]), np.uint8),
        np.zeros((len(SPANS), int(sizes["LOGITS"]) // 4), np.float32),
    )
    run = ctypes.CDLL(str(file.parent / "libnet.so"))["tdsl_net_run"]
    for row, (first, end) in zip(logits, SPANS, strict=True):
        position = ctypes.c_int32(first)
        inputs = tokens[first:].ctypes.data, ctypes.addressof(position), cache.ctypes.data, end - first
        if status := run((ctypes.c_int64 * 4)(*inputs), (ctypes.c_int64 * 1)(row.ctypes.data)):
            raise RuntimeError(f"{file} failed with status {status}")
    return logits


def their_logits(file: Path, tokens: Array, threads: int) -> Array:
    options = llama_cpp.llama_model_quantize_default_params()
    options.ftype, options.allow_requantize, options.pure = llama_cpp.LLAMA_FTYPE_ALL_F32, True, True
    if llama_cpp.llama_model_quantize(bytes(file), bytes(widened := file.with_stem("widened")), options):
        raise RuntimeError(f"llama.cpp could not widen {file}")
    model = llama_cpp.Llama(str(widened), n_ctx=CONTEXT, n_threads=threads, logits_all=True, verbose=False)
    model.eval(tokens.tolist())
    return np.array([model.scores[end - 1] for _, end in SPANS])


def check_tiny_models(threads: int) -> None:
    harness.print_head("seeded file", "greatest difference from llama.cpp's logits")
    for name, model in TINY.items():
        tokens = np.random.default_rng(0).integers(0, model.vocabulary, SPANS[-1][1], np.int32)
        with tempfile.TemporaryDirectory() as folder:
            file = model.write(Path(folder, f"{name}.gguf"))
            theirs, ours = their_logits(file, tokens, threads), our_logits(file, tokens, threads)
        harness.print_row([name, f"{np.abs(ours - theirs).max():.2g}"])
        harness.check_close(name, ours, theirs, TOLERANCE)


def run(threads: int) -> None:
    check_tiny_models(threads)
    if not SHARED.is_dir():
        print("skipped: there is no ../shared")
        return
    files = [MADE / f"smollm2/{kind}.gguf" for kind in ("Q4_0", "Q4_K_M", "Q8_0", "BF16")]
    if not all(file.exists() for file in files):
        subprocess.run([sys.executable, SHARED / "make_language_models", files[0].parent], check=True)
    print(flush=True)
    options = [f"--tdsl={harness.TDSL}", f"--threads={threads}"]
    subprocess.run([sys.executable, SHARED / "versus_llama", *options, *files], check=True)
    exported.compare(MADE / "smollm2/onnx-int4", threads)

"""f32 matrix products, with both operands given at run time, beside OpenBLAS, oneDNN and Eigen."""

import ctypes
import functools
import json
import subprocess

import numpy as np

from bench import harness
from bench.harness import Array, Call

# M, K, N.
SHAPES = ((64, 64, 64), (256, 256, 256), (1024, 1024, 1024), (1000, 999, 1001), (128, 768, 3072), (1, 4096, 4096))
PEERS = ("OpenBLAS", "oneDNN", "Eigen")
ROW_MAJOR, PLAIN, TRANSPOSED = 101, 111, 112


def peer_calls(a: Array, b: Array, c: Array, threads: int) -> dict[str, Call]:
    (m, k), n = a.shape, b.shape[1]
    pa, pb, pc = (ctypes.c_void_p(array.ctypes.data) for array in (a, b, c))
    one, zero, plain = ctypes.c_float(1), ctypes.c_float(0), ctypes.c_char(b"N")
    lm, lk, ln = (ctypes.c_int64(extent) for extent in (m, k, n))
    blas = ctypes.CDLL("libopenblas.so")
    dnnl = ctypes.CDLL("libdnnl.so")
    eigen = ctypes.CDLL(str(harness.ROOT / "build/lib/libeigen_gemm.so"))
    gemv = functools.partial(blas.cblas_sgemv, ROW_MAJOR, TRANSPOSED, k, n, one, pb, n, pa, 1, zero, pc, 1)
    gemm = functools.partial(blas.cblas_sgemm, ROW_MAJOR, PLAIN, PLAIN, m, n, k, one, pa, k, pb, n, zero, pc, n)
    return {
        "OpenBLAS": gemv if m == 1 else gemm,
        "oneDNN": functools.partial(dnnl.dnnl_sgemm, plain, plain, lm, ln, lk, one, pa, lk, pb, ln, zero, pc, ln),
        "Eigen": functools.partial(eigen.eigen_gemm, threads, m, n, k, pa, pb, pc),
    }


def peak_gflops(threads: int) -> float:
    sizes = [f"--dim={name}=8" for name in "MNK"]
    options = ["--direct", "--profile", "--json", "--seconds=0", f"--threads={threads}", *sizes]
    report = subprocess.check_output([harness.TDSL, "bench", harness.PROGRAMS / "gemm.tdsl", *options])
    return float(json.loads(report)["peak_gflops"])


def run(threads: int) -> None:
    peak = max(peak_gflops(threads) for _ in range(3))
    print(f"GFLOP/s; the multiply-add peak is {peak:.0f}\n")
    harness.print_head("M x K x N", "tdsl", "by hand", *PEERS, "of the best peer", "of the peak")
    random = np.random.default_rng(0)
    for m, k, n in SHAPES:
        a, b, c = (harness.aligned(random.standard_normal(shape, np.float32)) for shape in ((m, k), (k, n), (m, n)))
        ours = functools.partial(harness.built_call, harness.PROGRAMS / "gemm.tdsl", {"a": a, "b": b}, [c], threads)
        calls = {"tdsl": ours("main"), "by hand": ours("gemm")} | peer_calls(a, b, c, threads)
        wanted = a.astype(float) @ b
        for name, call in calls.items():
            c[...] = 0
            call()
            harness.check_close(name, c, wanted, 1e-5)
        speeds = {name: 2e-9 * m * k * n / seconds for name, seconds in harness.least_times(calls).items()}
        shares = (speeds["tdsl"] / max(speeds[name] for name in PEERS), speeds["tdsl"] / peak)
        harness.print_row([f"{m} x {k} x {n}", *(f"{v:.0f}" for v in speeds.values()), *(f"{v:.0%}" for v in shares)])

"""Image pipelines on 4K images, with no schedule, beside the best of Halide's autoschedulers."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import halide as hl
import numpy as np

from bench import harness
from bench.harness import Array, Call

HEIGHT, WIDTH = 2160, 3840
THRESHOLD = 1e-4
AUTOSCHEDULERS = ("Adams2019", "Mullapudi2016")


def blur(image: Any) -> list[Any]:
    x, y, across, blurred = hl.Var("x"), hl.Var("y"), hl.Func("across"), hl.Func("blurred")
    edged = hl.BoundaryConditions.repeat_edge(image)
    wide = functools.partial(hl.cast, hl.UInt(16))
    across[x, y] = wide(edged[x - 1, y]) + 2 * wide(edged[x, y]) + wide(edged[x + 1, y])
    blurred[x, y] = hl.cast(hl.UInt(8), (across[x, y - 1] + 2 * across[x, y] + across[x, y + 1] + 8) / 16)
    return [blurred]


def harris(image: Any) -> list[Any]:
    """The taps that are zero are left out, which tdsl may not do: they would carry a NaN."""
    x, y = hl.Var("x"), hl.Var("y")
    gx, gy, xx, yy, xy, response, corner = (hl.Func(name) for name in ("gx", "gy", "xx", "yy", "xy", "r", "corner"))
    smooth = [hl.f32(weight) for weight in (0.25, 0.5, 0.25)]
    gx[x, y] = sum(smooth[r] * (image[x + 2, y + r] - image[x, y + r]) for r in range(3))
    gy[x, y] = sum(smooth[s] * (image[x + s, y + 2] - image[x + s, y]) for s in range(3))
    xx[x, y], yy[x, y], xy[x, y] = gx[x, y] * gx[x, y], gy[x, y] * gy[x, y], gx[x, y] * gy[x, y]
    cells = [(r, s) for r in range(3) for s in range(3)]
    a, b, c = (sum(f[x + s, y + r] for r, s in cells) for f in (xx, xy, yy))
    response[x, y] = a * c - b * b - hl.f32(0.04) * (a + c) * (a + c)
    centre = response[x + 1, y + 1]
    wins = [centre > response[x + s, y + r] for r, s in cells if (r, s) != (1, 1)]
    corner[x, y] = functools.reduce(lambda p, q: p & q, wins, centre > hl.f32(THRESHOLD))
    return [response, corner]


def halide_call(define: Callable[[Any], list[Any]], image: Array, outputs: list[Array], by: str, threads: int) -> Call:
    hl.load_plugin(str(next(Path(hl.__file__).parent.rglob(f"libautoschedule_{by.lower()}.so"))))
    given = hl.Buffer(image)
    parameter = hl.ImageParam(given.type(), 2, "image")
    parameter.set_estimates([(0, WIDTH), (0, HEIGHT)])
    functions = define(parameter)
    for function, output in zip(functions, outputs, strict=True):
        function.set_estimates([(0, output.shape[1]), (0, output.shape[0])])
    pipeline = hl.Pipeline(functions)
    target = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts).with_feature(hl.TargetFeature.NoBoundsQuery)
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(by, {"parallelism": str(threads)}))
    return functools.partial(pipeline.compile_to_callable([parameter], target), given, *map(hl.Buffer, outputs))


def compare(define: Callable[[Any], list[Any]], inputs: dict[str, Array], outputs: list[Array], threads: int) -> None:
    calls = {"tdsl": harness.built_call(harness.PROGRAMS / f"{define.__name__}.tdsl", inputs, outputs, threads)}
    ours = outputs[0].copy()
    for by in AUTOSCHEDULERS:
        outputs[0][...] = 0
        calls[by] = halide_call(define, inputs["image"], outputs, by, threads)
        calls[by]()
        harness.check_close(define.__name__, ours, outputs[0], 1e-4)
    times = harness.least_times(calls)
    gain = min(times[by] for by in AUTOSCHEDULERS) / times["tdsl"]
    harness.print_row([define.__name__, *(f"{seconds * 1e3:.3g}" for seconds in times.values()), f"{gain:.2f}"])


def run(threads: int) -> None:
    harness.print_head("ms", "tdsl", *AUTOSCHEDULERS, "over the better")
    random = np.random.default_rng(0)
    pixels = harness.aligned(random.integers(0, 256, (HEIGHT, WIDTH), np.uint8))
    compare(blur, {"image": pixels}, [harness.aligned(pixels)], threads)
    inputs = {"image": harness.aligned(pixels / np.float32(255)), "threshold": np.array(THRESHOLD, np.float32)}
    outputs = [np.zeros((HEIGHT - 4, WIDTH - 4), np.float32), np.zeros((HEIGHT - 6, WIDTH - 6), bool)]
    compare(harris, inputs, [harness.aligned(output) for output in outputs], threads)

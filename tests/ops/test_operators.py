"""The operators as the language spells them, against NumPy. Those that only importers reach are in tests/onnx."""

import numpy as np
import pytest
from noise import RANDOM
from numpy.lib.stride_tricks import sliding_window_view

NAMES = {
    "float16": "f16",
    "float32": "f32",
    "float64": "f64",
    "int8": "i8",
    "uint8": "u8",
    "int16": "i16",
    "uint32": "u32",
    "int32": "i32",
    "int64": "i64",
    "uint64": "u64",
}
ROUTES = ["--reference", "--direct"]


def check(tdsl, route, inputs, cases, rtol=1e-5, atol=1e-5, open_axes=False):
    """Runs each expression as one output of one def."""

    def declared(name, array):
        extents = [f"{name}{a}" if open_axes else str(n) for a, n in enumerate(array.shape)]
        return f"{name}: {NAMES[array.dtype.name]}[{', '.join(extents)}]"

    parameters = ", ".join(declared(*entry) for entry in inputs.items())
    body = "".join(f"  out{n} = {text}\n" for n, text in enumerate(cases))
    outputs = ", ".join(f"out{n}" for n in range(len(cases)))
    got = tdsl.run(tdsl.write("ops.tdsl", f"def main({parameters}) -> ({outputs}) {{\n{body}}}\n"), inputs, route)
    for n, (text, want) in enumerate(cases.items()):
        np.testing.assert_allclose(got[f"out{n}"], want, rtol, atol, err_msg=text, strict=True)


UNARY = """abs sign signbit floor ceil round rint trunc square reciprocal sqrt cbrt exp exp2 expm1 log log2 log10 log1p
sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh arcsin arccos arctan arcsinh arccosh arctanh degrees radians
isnan isinf isfinite"""
BINARY = "copysign hypot pow power logaddexp atan2 arctan2 maximum minimum fmax fmin fmod heaviside"
EDGES = [0, 1e-30, 1e-5, 0.3, 0.5, 0.999, 1, 1.001, 2.5, 8, 30, 89, 1e4, 1e30, np.inf]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 2e-6), (np.float64, 1e-13)])
def test_functions_at_their_edges(tdsl, route, dtype, rtol):
    x = np.array([*EDGES, *np.negative(EDGES), np.nan], dtype)
    column = x[:, None]
    with np.errstate(all="ignore"):
        cases = {f"{name}(x)": getattr(np, name)(x) for name in UNARY.split()}
        # In float64, since NumPy's own float32 answer is off by a rounding that cancellation magnifies.
        cases |= {
            f"{name}(column, x)": getattr(np, name)(np.float64(column), x).astype(dtype) for name in BINARY.split()
        }
    check(tdsl, route, {"x": x, "column": column}, cases, rtol, np.finfo(dtype).tiny)


@pytest.mark.parametrize("route", ROUTES)
def test_functions_of_integers(tdsl, route):
    a, b = np.int32([[-7], [-1], [0], [1], [6]]), np.int32([-4, -1, 2, 3])
    cases = {
        "fmod(a, b)": np.fmod(a, b),
        "trunc_divide(a, b)": np.int32(a / b),
        "floor_divide(a, b)": a // b,
        "pow(a, abs(b) * 5)": a ** (abs(b) * 5),
        "pow(a, 3)": a**3,
        "pow(b, -1)": np.int32(1 / b),
        "sign(a)": np.sign(a),
        "clamp(a, -2, 3)": np.clip(a, -2, 3),
        "relu(a)": np.maximum(a, 0),
        "bitcast(f32(a), i32)": np.float32(a).view(np.int32),
    }
    check(tdsl, route, {"a": a, "b": b}, cases, 0, 0)


def test_functions_of_literals_stay_untyped(tdsl):
    x = np.float64([1, 2])
    cases = {
        "x * sqrt(2.0) * asinh(3) * pow(2, 0.5) * clamp(0.1, 0, 1)": x * 2 * np.arcsinh(3) * 0.1,
        "x + full([2], 0.1) + reshape([[0.2, 0.3]], [2])": x + 0.1 + [0.2, 0.3],
        "x * sinc(0.3)": x * np.sinc(0.3),
        "x * arange(2)": x * [0, 1],
        "zeros([max(1, 2), pow(2, 2)])": np.zeros((2, 4), np.float32),
    }
    check(tdsl, "--reference", {"x": x}, cases, 1e-14, 0)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("open_axes", [False, True], ids=["fixed", "open"])
def test_operators_that_numpy_has(tdsl, route, open_axes):
    x = RANDOM.standard_normal((3, 4, 5), np.float32)
    i = np.int64([[2, -1], [0, 0]])
    pads = ((0, 1), (6, 0), (2, 7))
    cases = {
        "reshape(x, [-1, 2, 5])": x.reshape(-1, 2, 5),
        "transpose(x)": x.T,
        "moveaxis(x, 0, -1)": np.moveaxis(x, 0, -1),
        "squeeze(unsqueeze(x, [0, -1]), 0)": x[..., None],
        "broadcast_to(x, [2] ++ shape(x))": np.broadcast_to(x, (2, *x.shape)),
        "tile(x, [2, 1, 1, 3])": np.tile(x, (2, 1, 1, 3)),
        "repeat(x, 2, axis=1)": np.repeat(x, 2, 1),
        "flip(x, [0, 2])": np.flip(x, (0, 2)),
        "roll(x, -7, axis=2)": np.roll(x, -7, 2),
        "stack([x, -x], axis=1)": np.stack([x, -x], 1),
        f"concat([{', '.join(f'x + {n}' for n in range(20))}], axis=1)": np.concatenate([x + n for n in range(20)], 1),
        "split(x, [1, 3], axis=2).1": np.split(x, [1, 3], 2)[1],
        "split(x, 2, axis=1).1": np.split(x, 2, 1)[1],
        "tril(x, -1)": np.tril(x, -1),
        "take(x, i, axis=1)": np.take(x, i, 1),
        "take(x, i)": np.take(x, i),
        "take(x, [-1, -3], axis=2)": np.take(x, [-1, -3], 2),
        "sum(x > 0, axis=[0, 2])": np.sum(x > 0, (0, 2)),
        "max(x, 1)": np.maximum(x, 1),
        "max(x, axis=1)": x.max(1),
        "any(x > 2, axis=0)": np.any(x > 2, 0),
        "mean(x)": x.mean(),
        "var(x, axis=1, ddof=1, keepdims=true)": x.var(1, ddof=1, keepdims=True),
        "norm(x, order=inf, axis=0)": abs(x).max(0),
        "argmin(x)": x.argmin(),
        "cumsum(x, axis=1)": x.cumsum(1),
        "cumprod(x)": x.cumprod(),
        "matmul(x, x, transpose_a=true)": x.transpose(0, 2, 1) @ x,
        "x @ x[0, 0]": x @ x[0, 0],
        "det(x[:, :, :4])": np.linalg.det(x[:, :, :4]),
        "nonzero(x > 0)": np.int64(np.nonzero(x > 0)),
        "f32(linspace(-1, 2, 7))": np.linspace(-1, 2, 7, dtype=np.float32),
        "eye(2, 4, diagonal=1)": np.eye(2, 4, 1, np.float32),
        "size(x)": np.int64(60),
    }
    for mode in "constant", "reflect", "symmetric", "edge", "wrap":
        cases[f"pad(x, before=[0, 6, 2], after=[1, 0, 7], mode={mode})"] = np.pad(x, pads, mode)
    check(tdsl, route, {"x": x, "i": i}, cases, open_axes=open_axes)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("length", [0, 1, 33, 1000])
def test_sorting_is_stable_with_nan_last(tdsl, route, length):
    x = np.round(RANDOM.standard_normal((2, length), np.float32) * 3)
    x[:, 5::11] = np.nan
    order = np.argsort(x, kind="stable")
    cases = {"sort(x)": np.sort(x), "argsort(x)": order}
    cases |= {f"top_k(x, {k}, largest=false).1": order[:, :k] for k in (0, 1, 30, 33, 65) if k <= length}
    check(tdsl, route, {"x": x}, cases)


@pytest.mark.parametrize("open_axes", [False, True])
@pytest.mark.parametrize("dtype", NAMES)
def test_the_greatest_of_every_type_keep_their_order_among_ties(tdsl, dtype, open_axes):
    limits = np.finfo(dtype) if "float" in dtype else np.iinfo(dtype)
    edges = [limits.min, limits.max, 0, 1]
    if "float" in dtype:
        edges += [-0.0, np.inf, -np.inf, np.nan, -np.nan, limits.smallest_subnormal]
    x = RANDOM.integers(0 if "uint" in dtype else -99, 99, (1531, 2)).astype(dtype)
    x[RANDOM.choice(1531, 40), 0] = RANDOM.choice(np.array(edges, dtype), 40)
    x[:, 1].sort()
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks, axis=0, kind="stable")
    cases = {f"top_k(x, {k}, axis=0).1": order[:k] for k in (5, 100)}
    cases |= {"top_k(x, k[0], axis=0).1": order[:70], "argsort(x, axis=0, descending=true)": order}
    check(tdsl, "--direct", {"x": x, "k": np.int64([70])}, cases, open_axes=open_axes)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("share", [0, 0.003, 0.5, 1])
def test_the_places_of_few_or_many(tdsl, route, share):
    x = np.float32(RANDOM.random((37, 101)) < share)
    check(tdsl, route, {"x": x}, {"nonzero(x)": np.int64(np.nonzero(x))}, open_axes=share > 0.1)


def suppress(boxes, scores, limit, iou, threshold):
    kept = []
    for image, kind in np.ndindex(scores.shape[:2]):
        chosen = []
        for box in np.argsort(-scores[image, kind], kind="stable"):
            one, others = boxes[image, box], boxes[image, chosen]
            shared = np.maximum(np.minimum(one[2:], others[:, 2:]) - np.maximum(one[:2], others[:, :2]), 0).prod(1)
            union = np.prod(one[2:] - one[:2]) + (others[:, 2:] - others[:, :2]).prod(1) - shared
            if scores[image, kind, box] > threshold and len(chosen) < limit and not any(shared > iou * union):
                chosen.append(box)
        kept += [(image, kind, box) for box in chosen]
    return np.array(kept, np.int64).reshape(-1, 3)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("shape", [(2, 3, 300), (1, 1, 1), (0, 2, 5), (2, 0, 5), (1, 2, 0)])
def test_suppression_with_ties_and_limits(tdsl, route, shape):
    corners = RANDOM.integers(0, 20, (shape[0], shape[2], 2))
    boxes = np.float32(np.concatenate([corners, corners + RANDOM.integers(1, 9, corners.shape)], axis=2))
    scores = np.float32(RANDOM.integers(0, 8, shape))
    scores[..., 7::50] = np.nan
    cases = {
        f"non_max_suppression(b, s, limit={text}, iou=0.25, threshold=2)": suppress(boxes, scores, limit, 0.25, 2)
        for text, limit in {"0": 0, "7": 7, "most[0]": 2**64 - 1}.items()
    }
    check(tdsl, route, {"b": boxes, "s": scores, "most": np.uint64([2**64 - 1])}, cases)


def test_suppression_looks_further_when_the_best_boxes_crowd(tdsl):
    scores = RANDOM.random((1, 2, 900), np.float32)
    corners = RANDOM.random((1, 900, 2)) * np.where(scores[0, 0, :, None] > 0.4, 2, 60)
    boxes = np.float32(np.concatenate([corners, corners + 9], axis=2))
    cases = {
        f"non_max_suppression(b, s, limit=6, iou=0.25, threshold={least})": suppress(boxes, scores, 6, 0.25, least)
        for least in (0.0, 0.5)
    }
    check(tdsl, "--direct", {"b": boxes, "s": scores}, cases)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_wide_pools(tdsl, layout):
    x = RANDOM.standard_normal((2, 3, 9, 14), np.float32)
    padded = np.pad(x, [(0, 0), (0, 0), (2, 2), (6, 6)], constant_values=-np.inf)
    wanted = sliding_window_view(padded, (5, 13), axis=(2, 3))[:, :, :, ::2].max((4, 5))
    order = (0, 1, 2, 3) if layout == "NCHW" else (0, 2, 3, 1)
    cases = {f"max_pool(x, [5, 13], stride=[1, 2], pad=[2, 6], layout={layout})": wanted.transpose(order)}
    check(tdsl, "--direct", {"x": x.transpose(order).copy()}, cases, open_axes=True)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("length", "open_axes"), [(4096, False), (1009, False), (1500, True)])
def test_long_transforms(tdsl, route, length, open_axes):
    x = RANDOM.standard_normal((2, length))
    spectrum = np.fft.rfft(x)
    cases = {
        "dft(unsqueeze(x, -1), onesided=true)": np.stack([spectrum.real, spectrum.imag], -1),
        "dft(dft(unsqueeze(x, -1), onesided=true), length=shape(x)[1], onesided=true, inverse=true)": x[..., None],
    }
    check(tdsl, route, {"x": x}, cases, 1e-10, 1e-10, open_axes)


@pytest.mark.parametrize("route", ROUTES)
def test_windows_in_every_layout(tdsl, route):
    x = RANDOM.standard_normal((2, 4, 7, 6), np.float32)
    w = RANDOM.standard_normal((6, 2, 3, 2), np.float32)
    windows = sliding_window_view(np.pad(x, ((0, 0), (0, 0), (1, 2), (0, 3))), (3, 3), (2, 3))[:, :, ::2, :, :, ::2]
    conv = np.einsum("ngiyxab,goiab->ngoyx", windows.reshape(2, 2, 2, 4, 7, 3, 2), w.reshape(2, 3, 2, 3, 2))
    cells = sliding_window_view(x, (2, 3), (2, 3))[:, :, ::2, ::3]
    rows = np.stack([x[:, :, a:b].mean(2) for a, b in ((0, 3), (2, 5), (4, 7))], 2)
    cases = {}
    for layout, order in ("NCHW", [0, 1, 2, 3]), ("NHWC", [0, 2, 3, 1]), ("HWCN", [2, 3, 1, 0]), ("NWCN", [2, 3, 1, 0]):
        image = f"transpose(x, {order})"
        for text, want in {
            f"conv2d({image}, w, stride=[2, 1], pad=[1, 0, 2, 3], dilation=[1, 2], groups=2": conv.reshape(2, 6, 4, 7),
            f"max_pool2d({image}, kernel=[2, 3]": cells.max((4, 5)),
            f"avg_pool2d({image}, kernel=[2, 3], stride=[2, 3]": cells.mean((4, 5)),
            f"adaptive_avg_pool({image}, [3, 2]": rows.reshape(2, 4, 3, 2, 3).mean(4),
        }.items():
            cases[f"{text}, layout={layout})"] = want.transpose(order)
    check(tdsl, route, {"x": x, "w": w}, cases)


@pytest.mark.parametrize("route", ROUTES)
def test_statistics_of_half_floats_do_not_overflow(tdsl, route):
    x = (RANDOM.standard_normal((2, 700)) * 30 + 200).astype(np.float16)
    wide = x.astype(np.float64)
    normal = (wide - wide.mean(1, keepdims=True)) / wide.std(1, keepdims=True)
    cases = {"mean(x, axis=1)": np.float16(wide.mean(1)), "layer_norm(x)": np.float16(normal)}
    check(tdsl, route, {"x": x}, cases, 1e-3, 1e-3)


@pytest.mark.parametrize("route", ROUTES)
def test_products_of_half_floats_are_rounded_once(tdsl, route):
    x, w = np.float16([[300, 300, 2]]), np.float16([[300, -300, 3]])
    image = "reshape(x, [1, 3, 1, 1])"
    cases = {
        "x @ transpose(w)": np.float16([[6]]),
        'einsum("ik,jk->ij", [x, w])': np.float16([[6]]),
        'einsum("ik,ik,i->i", [x, x, f16([0.25])])': np.float16([45_001]),
        f"conv2d({image}, reshape(w, [1, 3, 1, 1]))": np.float16([[[[6]]]]),
        f"conv2d({image}, {image} * 0.5, bias=[-60000])": np.float16([[[[30_002]]]]),
        f"conv_transpose({image}, reshape(x, [3, 1, 1, 1]) * 0.5, bias=[-60000])": np.float16([[[[30_002]]]]),
        "scatter[k: 3000](f16([0]), [0], x[0, 2] / 2, combine=sum)": np.float16([3000]),
    }
    check(tdsl, route, {"x": x, "w": w}, cases, 0, 0)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int16])
def test_totals_of_short_integers_widen(tdsl, route, dtype):
    x = np.full(300, np.iinfo(dtype).max, dtype)
    cases = {
        "sum(x)": x.sum(),
        "sum[k: 300](x[k])": x.sum(),
        "prod(x[:4])": x[:4].prod(),
        "prod[k: 4](x[k])": x[:4].prod(),
        "cumsum(x)": x.cumsum(),
        "cumprod(x[:4])": x[:4].cumprod(),
        "x @ x": x @ x,
    }
    check(tdsl, route, {"x": x}, cases, 0, 0)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_floor_division_of_floats_is_exact(tdsl, route, dtype):
    x = np.array([0, 0.1, 0.3, 1, 2.5, 7, np.inf, -0.1, -1, -7, -np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        cases = {"floor_divide(column, x)": x[:, None] // x}
    check(tdsl, route, {"x": x, "column": x[:, None]}, cases, 0, 0)

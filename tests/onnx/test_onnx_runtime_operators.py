"""The operators that ONNX Runtime's optimisers and quantisers write, against ONNX Runtime."""

import numpy as np
import pytest
from onnx_cases import Case, by_each_route, check_family, i64


def contributed(kind, inputs, attributes=None, outputs=1, **options):
    return Case(kind, inputs, {"domain": "com.microsoft", **(attributes or {})}, outputs, **options)


def small(d, *shape):
    """Signed weights of 7 bits, whose products no CPU saturates."""
    return d.wholes(np.int8, *shape) // 2


def fused_products(d):
    activation = d.pick(("Relu", []), ("LeakyRelu", [0.2]), ("Clip", [-0.5, 1.0]), ("HardSigmoid", [0.3, 0.4]))
    conv = {"activation": activation[0], "activation_params": activation[1] or None, "pads": [1] * 4}
    gemm = {"activation": "LeakyRelu", "activation_alpha": 0.1, "transB": 1, "alpha": 0.5}
    turns = {name: d.int(0, 1) for name in ("transA", "transB", "transBatchA", "transBatchB")}
    image = [d.floats(2, 3, 5, 4), d.floats(2, 3, 3, 3), d.floats(2), d.maybe(d.floats(2, 2, 5, 4))]
    return d.pick(
        contributed("FusedConv", image, conv),
        contributed("FusedGemm", [d.floats(3, 4), d.floats(5, 4), d.floats(5)], gemm, open_axes=(0,)),
        contributed("FusedMatMul", [d.floats(3, 3, 3, 3), d.floats(3, 3, 3, 3)], {"alpha": 0.3, **turns}),
    )


def quantized_products(d):
    columns = d.pick((), (5,))
    w, scale, zero, bias = small(d, 7, 5), d.scale(*columns), np.zeros(columns, np.int8), d.maybe(d.floats(5))
    a, byte = d.wholes(np.uint8, 2, 3, 7), d.wholes(np.uint8)
    arms = [a, d.scale(), byte, d.wholes(np.uint8, 2, 3, 7), d.scale(), byte]
    return d.pick(
        contributed("DynamicQuantizeMatMul", [d.floats(2, 3, 7), w, scale, zero, bias], open_axes=(0, 1)),
        contributed("MatMulIntegerToFloat", [a, w, d.scale(), scale, byte, zero, bias], open_axes=(0, 1)),
        contributed("QLinearWhere", [d.floats(2, 3, 7) > 0, *arms, d.scale(), byte]),
    )


def packed_weights(d):
    bits, depth = d.pick(2, 4, 4, 8), d.pick(32, 40, 96)
    blocks = -(-depth // 32)
    codes, scales = d.wholes(np.uint8, 3, blocks, 4 * bits), d.scale(3, blocks)
    packed = d.wholes(np.uint8, 3, -(-blocks * bits // 8))
    zeros = d.pick(None, packed, abs(d.floats(3, blocks)) if bits == 4 else None)
    sizes = {"K": depth, "N": 3, "block_size": 32}
    x = d.floats(2, depth)
    levels = [x, d.wholes(np.uint8, 3 * depth // 2), d.scale(-(-3 * depth // 32))]
    table = [d.wholes(np.uint8, 5, 32), i64([[4, 0], [-1, 2]]), d.scale(5, 2), d.maybe(d.wholes(np.uint8, 5, 1))]
    product = contributed("MatMulNBits", [x, codes, scales, zeros, None, d.maybe(d.floats(3))], sizes | {"bits": bits})
    return d.pick(
        product,
        product,
        contributed("MatMulBnb4", levels, sizes | {"quant_type": d.int(0, 1)}, open_axes=(0,)),
        contributed("GatherBlockQuantized", table, {"block_size": 32}, given=(1,)),
    )


def quantized_lstm(d):
    direction = d.pick("forward", "reverse", "bidirectional")
    count = 2 if direction == "bidirectional" else 1
    scales = d.pick((count,), (count, 16))
    grids = [d.scale(*scales) / 2, np.zeros(scales, np.int8)] * 2
    inputs = [d.floats(3, 2, 5), small(d, count, 5, 16), small(d, count, 4, 16), d.floats(count, 32), *[None] * 4]
    return contributed("DynamicQuantizeLSTM", inputs + grids, {"hidden_size": 4, "direction": direction}, 3)


def key_mask(d, length):
    keeps = np.int32(d.floats(2, length) > 0)
    keeps[:, 0] = 1
    return d.pick(None, np.int32([length, 2]), keeps)


def projected_attention(d):
    attributes = {"num_heads": 2, "unidirectional": d.int(0, 1), "scale": d.maybe(0.3)}
    past = d.maybe(d.floats(2, 2, 2, 2, 4))
    length, outputs = (3, 1) if past is None else (5, 2)
    mask, bias = key_mask(d, length), d.floats(24)
    if d.int(0, 2) == 0:
        weights = [small(d, 8, 24), bias, d.scale(), d.scale(), mask, np.uint8(120), np.int8(0), past]
        return contributed("QAttention", [d.wholes(np.uint8, 2, 3, 8), *weights], attributes, outputs)
    extra = d.maybe(d.floats(2, 2, 3, 3)) if past is None else None
    inputs = [d.floats(2, 3, 8), d.floats(8, 24), bias, mask, past, extra]
    return contributed("Attention", inputs, attributes, outputs, open_axes=(0,))


def multi_head_attention(d):
    past = d.pick([None] * 2, [d.floats(2, 2, 2, 4), d.floats(2, 2, 2, 4)])
    length, outputs = (3, 1) if past[0] is None else (5, 3)
    extras = [d.maybe(d.floats(24)), key_mask(d, length), d.maybe(d.floats(1, 2, 3, length))]
    inputs = [d.floats(2, 3, 8), d.floats(2, 3, 8), d.floats(2, 3, 8), *extras, *past]
    return contributed("MultiHeadAttention", inputs, {"num_heads": 2, "unidirectional": d.int(0, 1)}, outputs)


def grouped_attention(d):
    batch, length, past = d.pick((2, 4, 0), (2, 1, 3), (1, 2, 3))
    total = past + length
    attributes = {"num_heads": 4, "kv_num_heads": 2, "softcap": d.maybe(2.0), "local_window_size": d.maybe(2)}
    attributes |= {"do_rotary": d.int(0, 1), "rotary_interleaved": d.int(0, 1)}
    parts = d.pick([d.floats(batch, length, 128), None, None], [d.floats(batch, length, n) for n in (64, 32, 32)])
    caches = [d.floats(batch, 2, past, 16) for _ in "kv"]
    tables = [d.floats(9, 8) for _ in range(2 * attributes["do_rotary"])]
    counts = [np.int32([total - 1] * batch), np.int32(total)]
    return contributed("GroupQueryAttention", parts + caches + counts + tables, attributes, 3, given=(3, 4, 5, 6))


def embeddings(d):
    ids, segments = np.int32(d.ints(6, 0, 6)).reshape(2, 3), np.int32([[0, 0, 1], [0, 1, 1]])
    mask, shapes = d.maybe(np.int32([[1, 1, 1], [1, 1, 0]])), [(7, 8), (4, 8), (2, 8), (8,), (8,)]
    codes = [*(d.wholes(np.uint8, *shape) for shape in shapes), mask]
    grids = [d.scale() for _ in shapes] + [d.wholes(np.uint8) for _ in shapes]
    x, positions = d.pick(d.floats(2, 3, 8), d.floats(2, 2, 3, 4)), d.pick(i64([1]), i64(ids))
    return d.pick(
        contributed("EmbedLayerNormalization", [ids, segments, *(d.floats(*s) for s in shapes), mask], outputs=2),
        contributed("QEmbedLayerNormalization", [ids, segments, *codes, *grids], outputs=2),
        contributed("RotaryEmbedding", [x, positions, d.floats(7, 2), d.floats(7, 2)], {"interleaved": d.int(0, 1)}),
    )


FAMILIES = [
    fused_products, quantized_products, packed_weights, quantized_lstm, projected_attention, multi_head_attention,
    grouped_attention, embeddings,
]  # fmt: skip


@by_each_route
@pytest.mark.parametrize("family", FAMILIES)
def test_family_agrees_with_onnx_runtime(family, route, count, tmp_path):
    check_family(family, route, count, tmp_path)

"""The five architectures in NumPy, in f64 but for the cache, on the weights that the `gguf` package decodes."""

import gguf
import numpy as np


def angles(model, weights, count, context, is_local):
    """Gives them by token and pair, and the length of the turned vectors."""
    get = model.settings.get
    rotated = get("rope.dimension_count", model.width)
    pairs = np.arange(rotated // 2)
    base = get("rope.freq_base_swa" if is_local else "rope.freq_base", 10000)
    speeds, length = base ** (-2 * pairs / rotated), get("rope.scaling.attn_factor", 1)
    kind = "none" if is_local else get("rope.scaling.type", "linear")
    factor, original = get("rope.scaling.factor", 1), get("rope.scaling.original_context_length", model.context)
    if kind == "linear":
        speeds = speeds / factor
    if kind == "yarn":
        low, high = (rotated * np.log(original / (2 * np.pi * turns)) / (2 * np.log(base)) for turns in (32, 1))
        low, high = max(0, np.floor(low)), min(rotated - 1, np.ceil(high))
        ramp = np.clip((pairs - low) / (high - low), 0, 1)
        speeds, length = speeds * (1 - ramp + ramp / factor), length * (1 + 0.1 * np.log(factor))
    for name in "rope_freqs", "rope_factors_long" if context > original else "rope_factors_short":
        speeds = speeds / weights.get(f"{name}.weight", 1)
    return np.outer(np.arange(count), speeds), length


def rotate(x, turns, length, in_neighbours):
    pairs = np.arange(turns.shape[1])
    first, second = (2 * pairs, 2 * pairs + 1) if in_neighbours else (pairs, pairs + len(pairs))
    turned = (x[..., first] + 1j * x[..., second]) * length * np.exp(1j * turns)
    result = x.copy()
    result[..., first], result[..., second] = turned.real, turned.imag
    return result


def logits_of(model, tokens, context=None):
    """After each of the tokens."""
    weights = {
        name: gguf.dequantize(stored, gguf.GGMLQuantizationType[kind]).astype(float)
        for (name, _, kind), stored in zip(model.records(), model.tensors(), strict=True)
    }
    is_gemma, count, get = model.architecture == "gemma3", len(tokens), model.settings.get

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def norm(x, name):
        """Not every architecture has every norm."""
        gain = weights.get(f"{name}.weight")
        return x if gain is None else gain * x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)

    def attend(x, layer, is_local):
        parts = ["qkv"] if model.architecture == "phi3" else "qkv"
        heads = np.hstack([linear(x, f"{layer}.attn_{part}") for part in parts]).reshape(count, -1, model.width)
        q, k, v = np.split(heads.swapaxes(0, 1), [model.heads, model.heads + model.kv_heads])
        turns = angles(model, weights, count, context or model.context, is_local)
        q = rotate(norm(q, f"{layer}.attn_q_norm"), *turns, model.architecture == "llama")
        k = rotate(norm(k, f"{layer}.attn_k_norm"), *turns, model.architecture == "llama")
        k, v = (np.repeat(np.float16(each), model.heads // model.kv_heads, axis=0) for each in (k, v))
        window = get("attention.sliding_window") if is_local else count
        shares = np.exp(q @ k.swapaxes(1, 2) / np.sqrt(model.width)) * (np.tri(count) - np.tri(count, k=-window))
        mixed = shares / shares.sum(-1, keepdims=True) @ v
        return linear(mixed.swapaxes(0, 1).reshape(count, -1), f"{layer}.attn_output")

    def feed_forward(x, layer):
        parts = ["up"] if model.architecture == "phi3" else ["gate", "up"]
        gate, up = np.hsplit(np.hstack([linear(x, f"{layer}.ffn_{part}") for part in parts]), 2)
        steepness = np.sqrt(8 / np.pi) * (1 + 0.044715 * gate * gate) if is_gemma else 1
        return linear(gate / (1 + np.exp(-steepness * gate)) * up, f"{layer}.ffn_down")

    x = weights["token_embd.weight"][tokens] * (np.sqrt(model.embedding) if is_gemma else 1)
    for n in range(model.layers):
        layer, is_local = f"blk.{n}", is_gemma and (n + 1) % get("attention.sliding_window_pattern", 6) != 0
        x = x + norm(attend(norm(x, f"{layer}.attn_norm"), layer, is_local), f"{layer}.post_attention_norm")
        x = x + norm(feed_forward(norm(x, f"{layer}.ffn_norm"), layer), f"{layer}.post_ffw_norm")
    logits = linear(norm(x, "output_norm"), "token_embd" if model.is_tied else "output")
    cap = get("final_logit_softcapping")
    return cap * np.tanh(logits / cap) if cap else logits

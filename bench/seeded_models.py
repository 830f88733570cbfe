"""Language models with seeded weights, as GGUF files.

python -m bench.seeded_models FILE     writes one of 1.5 G parameters, with the shapes and the types of a Q4_K_M Qwen2.5
"""

import functools
import itertools
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]

# Where a block has its f16 scales. Any bytes are valid in the rest of it.
SCALES = dict.fromkeys(("Q4_0", "Q5_0", "Q8_0", "IQ4_NL", "IQ4_XS"), (0,)) | {"Q3_K": (108,), "Q6_K": (208,)}
SCALES_AND_OFFSETS = dict.fromkeys(("Q4_1", "Q5_1", "Q4_K", "Q5_K"), (0, 2)) | {"Q2_K": (80, 82)}
TYPES = (*SCALES, *SCALES_AND_OFFSETS, "MXFP4", "F32", "F16", "BF16")
# GPT-2's character for each byte.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_HIDDEN = [byte for byte in range(256) if byte not in _PRINTABLE]
BYTE_SPELLINGS = [chr(byte if byte in _PRINTABLE else 256 + _HIDDEN.index(byte)) for byte in range(256)]


def random_blocks(random: np.random.Generator, kind: str, count: int, scale: float) -> Array:
    size = gguf.GGML_QUANT_SIZES[Type[kind]][1]
    blocks = random.bit_generator.random_raw(count * size // 8 + 1).view(np.uint8)[: count * size].reshape(count, size)
    if kind == "MXFP4":
        blocks[:, 0] = 128 + round(math.log2(scale)) - blocks[:, 0] % 2
    for place in {**SCALES, **SCALES_AND_OFFSETS}.get(kind, ()):
        scales = random.uniform(-scale, scale, (count, 1)).astype(np.float16)
        blocks[:, place : place + 2] = scales.view(np.uint8)
    return blocks


@functools.cache
def spread_of(kind: str) -> float:
    return float(gguf.dequantize(random_blocks(np.random.default_rng(0), kind, 64, 1), Type[kind]).std())


def random_matrix(random: np.random.Generator, kind: str, rows: int, columns: int) -> Array:
    """As the file holds it. A product with it keeps the size of its input."""
    if kind in ("F32", "F16", "BF16"):
        return gguf.quantize(random.standard_normal((rows, columns), np.float32) / math.sqrt(columns), Type[kind])
    count = rows * columns // gguf.GGML_QUANT_SIZES[Type[kind]][0]
    return random_blocks(random, kind, count, 1 / (spread_of(kind) * math.sqrt(columns))).reshape(rows, -1)


def byte_tokenizer(size: int) -> dict[str, Any]:
    """A token for each byte, one merge, an end token, and fillers."""
    tokens = [*BYTE_SPELLINGS, "th", "<|endoftext|>", *(f"filler{n}" for n in range(size - 258))]
    types = [3 if token == "<|endoftext|>" else 1 for token in tokens]
    keys = {"model": "gpt2", "pre": "gpt-2", "tokens": tokens, "token_type": types, "merges": ["t h"]}
    return {
        f"tokenizer.ggml.{key}": value for key, value in (keys | {"bos_token_id": 257, "eos_token_id": 257}).items()
    }


@dataclass(frozen=True)
class Model:
    architecture: str
    types: Sequence[str] = ("F32",)
    """The matrices take these in turn."""
    layers: int = 2
    embedding: int = 64
    heads: int = 4
    kv_heads: int = 2
    width: int = 16
    hidden: int = 96
    vocabulary: int = 288
    context: int = 64
    is_tied: bool = False
    biases: Sequence[str] = ()
    rope_tensors: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """More keys, without the architecture's name."""

    def layer_shapes(self) -> dict[str, Shape]:
        queries, keys, wide = self.heads * self.width, self.kv_heads * self.width, self.embedding
        rows = {"attn_q": queries, "attn_k": keys, "attn_v": keys, "ffn_gate": self.hidden, "ffn_up": self.hidden}
        if self.architecture == "phi3":
            rows = {"attn_qkv": queries + 2 * keys, "ffn_up": 2 * self.hidden}
        shapes: dict[str, Shape] = {name: (count, wide) for name, count in rows.items()}
        shapes |= {"attn_output": (wide, queries), "ffn_down": (wide, self.hidden)}
        shapes |= {"attn_norm": (wide,), "ffn_norm": (wide,)}
        if self.architecture in ("qwen3", "gemma3"):
            shapes |= {"attn_q_norm": (self.width,), "attn_k_norm": (self.width,)}
        if self.architecture == "gemma3":
            shapes |= {"post_attention_norm": (wide,), "post_ffw_norm": (wide,)}
        weights = {f"{name}.weight": shape for name, shape in shapes.items()}
        return weights | {f"{name}.bias": shapes[name][:1] for name in self.biases}

    def records(self) -> list[tuple[str, Shape, str]]:
        """Each tensor's name, shape and type."""
        pairs = self.settings.get("rope.dimension_count", self.width) // 2
        shapes = {f"blk.{n}.{name}": shape for n in range(self.layers) for name, shape in self.layer_shapes().items()}
        shapes |= {f"{name}.weight": (pairs,) for name in self.rope_tensors} | {"output_norm.weight": (self.embedding,)}
        for name in ["token_embd"] if self.is_tied else ["token_embd", "output"]:
            shapes[f"{name}.weight"] = (self.vocabulary, self.embedding)
        types = itertools.cycle(self.types)
        return [(name, shape, next(types) if len(shape) == 2 else "F32") for name, shape in shapes.items()]

    def tensors(self) -> Iterator[Array]:
        random = np.random.default_rng(0)
        for name, shape, kind in self.records():
            low, high = (-0.5, 0.5) if name.endswith("bias") else (1, 4) if name.startswith("rope") else (0.5, 1.5)
            if len(shape) == 2:
                yield random_matrix(random, kind, *shape)
            else:
                yield random.uniform(low, high, shape).astype(np.float32)

    def keys(self) -> dict[str, Any]:
        sizes = {
            "block_count": self.layers,
            "context_length": self.context,
            "embedding_length": self.embedding,
            "feed_forward_length": self.hidden,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.kv_heads,
            "attention.key_length": self.width,
            "attention.value_length": self.width,
            "attention.layer_norm_rms_epsilon": 1e-5,
        }
        return {f"{self.architecture}.{key}": value for key, value in {**sizes, **self.settings}.items()}

    def write(self, path: Path, keys: Mapping[str, Any] | None = None, tensors_in_a_part: int = 0) -> Path:
        """One tensor is in memory at a time. `keys` take the place of the tokenizer's, and None drops one."""
        writer = gguf.GGUFWriter(path, self.architecture, split_max_tensors=tensors_in_a_part)
        for key, value in {**self.keys(), **(byte_tokenizer(self.vocabulary) if keys is None else keys)}.items():
            if value is not None:
                plain = gguf.GGUFValueType.UINT32 if type(value) is int else gguf.GGUFValueType.get_type(value)
                writer.add_key_value(key, value, plain)
        for name, shape, kind in self.records():
            weights, size = gguf.GGML_QUANT_SIZES[Type[kind]]
            writer.add_tensor_info(name, shape, np.dtype(np.float32), math.prod(shape) // weights * size, Type[kind])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in self.tensors():
            writer.write_tensor_data(tensor)
        writer.close()
        return path


# Among them they have every architecture, type and way to scale the rotation.
TINY = {
    "llama": Model(
        "llama",
        TYPES,
        embedding=256,
        heads=8,
        kv_heads=8,
        width=32,
        hidden=256,
        biases=("attn_q", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"),
        rope_tensors=("rope_freqs",),
        settings={"rope.freq_base": 500.0, "rope.scaling.type": "linear", "rope.scaling.factor": 2.0},
    ),
    "qwen2": Model(
        "qwen2",
        ("Q8_0",),
        is_tied=True,
        biases=("attn_q", "attn_k", "attn_v"),
        settings={"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0, "rope.scaling.original_context_length": 256},
        context=1024,
    ),
    "qwen3": Model("qwen3", ("F16",), width=32, settings={"rope.scaling.type": "none", "rope.scaling.factor": 4.0}),
    "gemma3": Model(
        "gemma3",
        ("Q4_0",),
        kv_heads=1,
        is_tied=True,
        settings={
            "attention.sliding_window": 5,
            "attention.sliding_window_pattern": 2,
            "final_logit_softcapping": 3.0,
            "rope.freq_base": 1e6,
            "rope.scaling.factor": 8.0,
        },
    ),
    "phi3": Model(
        "phi3",
        ("Q5_0",),
        rope_tensors=("rope_factors_long", "rope_factors_short"),
        settings={
            "rope.dimension_count": 12,
            "rope.scaling.attn_factor": 1.2,
            "rope.scaling.original_context_length": 32,
        },
    ),
}

LARGE = Model(
    "qwen2",
    # In every other layer the values and the way down have more bits, and so have the embeddings.
    [*("Q4_K", "Q4_K", "Q6_K", "Q4_K", "Q4_K", "Q4_K", "Q6_K", *["Q4_K"] * 7) * 14, "Q6_K"],
    layers=28,
    embedding=1536,
    heads=12,
    kv_heads=2,
    width=128,
    hidden=8960,
    vocabulary=151936,
    context=32768,
    is_tied=True,
    biases=("attn_q", "attn_k", "attn_v"),
    settings={"rope.freq_base": 1e6},
)

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    LARGE.write(Path(sys.argv[1]))

"""GGUF files with seeded weights, against NumPy; and the files that are refused."""

import dataclasses
import re
import struct

import numpy as np
import onnxruntime
import pytest
from decoder import logits_of
from libraries import Library

from bench.seeded_models import TINY, Model, byte_tokenizer

TOKENS = np.random.default_rng(1).integers(0, 288, 24, np.int32)
SMALLEST = Model("llama", layers=1, embedding=32, heads=2, kv_heads=1, hidden=32)
# Logits are about 1. A key or a value may round to the next f16, which moves it by a thousandth.
EXACT = {"rtol": 0, "atol": 2e-3}


class Built:
    def __init__(self, tdsl, file, *options):
        tdsl("build", file, "--module", "lm", "-o", "out", "--direct", *options)
        header = (tdsl.folder / "out/lm.h").read_text()
        cache, logits = (int(re.search(rf"TDSL_LM_{name}_SIZE (\d+)", header)[1]) for name in ("CACHE", "LOGITS"))
        self.cache, self.logits = np.zeros(cache, np.uint8), np.zeros(logits // 4, np.float32)
        self.library = Library(tdsl.folder / "out", "lm")

    def failure(self, tokens, position):
        return self.library([np.int32(tokens), np.int32([position]), self.cache, len(tokens)], [self.logits])

    def __call__(self, first, end):
        assert self.failure(TOKENS[first:end], first) is None
        return self.logits


def evaluate(tdsl, file, *options):
    """By the reference evaluator, which compiles nothing."""
    return tdsl.run(file, {"tokens": TOKENS[:6], "position": np.int32(0)}, "--reference", *options)["logits"]


@pytest.mark.parametrize("name", TINY)
def test_each_architecture_reads_a_prompt_writes_tokens_and_rewinds(tdsl, name):
    model = TINY[name]
    built = Built(tdsl, model.write(tdsl.folder / "m.gguf"), "--strict", "--dim", "context=40")
    assert built.cache.size == model.layers * 2 * model.kv_heads * 40 * model.width * 2
    wanted = logits_of(model, TOKENS, 40)
    for first, end in (0, 13), (13, 14), (14, 15), (15, 24), (9, 10), (0, 1):
        np.testing.assert_allclose(built(first, end), wanted[end - 1], **EXACT)


def test_rounded_activations_stay_close_for_every_type(tdsl):
    built = Built(tdsl, TINY["llama"].write(tdsl.folder / "m.gguf"))
    wanted = logits_of(TINY["llama"], TOKENS)
    for first, end in (0, 19), (19, 20), (20, 23):
        # Eight bits put an error of about 1/150 into each of the 15 products.
        assert np.linalg.norm(built(first, end) - wanted[end - 1]) < 0.04 * np.linalg.norm(wanted[end - 1])


def test_a_bad_call_gives_a_status_and_leaves_the_cache(tdsl):
    built = Built(tdsl, SMALLEST.write(tdsl.folder / "m.gguf"), "--dim", "context=8")
    built(0, 8)
    before = built.cache.copy()
    for tokens, position, cause in [
        ([1, -1], 0, "not in the vocabulary"),
        ([288, 1], 0, "not in the vocabulary"),
        ([1], -1, "negative"),
        ([1], 8, "cache is full"),
        ([1, 2, 3], 6, "cache is full"),
        ([1], 2**31 - 1, "cache is full"),
        ([], 0, "at least one token"),
    ]:
        assert cause in built.failure(tokens, position)
    np.testing.assert_array_equal(built.cache, before)


def test_phi3_takes_its_short_factors_in_a_short_context(tdsl):
    got = evaluate(tdsl, TINY["phi3"].write(tdsl.folder / "m.gguf"), "--dim", "context=32", "--open")
    np.testing.assert_allclose(got, logits_of(TINY["phi3"], TOKENS[:6], 32)[-1], **EXACT)


def test_the_context_is_the_models_or_4096(tdsl):
    for context, wanted in (100, 100), (10**6, 4096):
        file = dataclasses.replace(SMALLEST, context=context).write(tdsl.folder / "m.gguf")
        assert f"cache: f16[1, 2, 1, {wanted}, 16]" in tdsl("check", file).stdout


def test_both_routes_and_the_imported_program_give_one_library(tdsl):
    dataclasses.replace(SMALLEST, types=("Q4_0", "F16")).write(tdsl.folder / "m.gguf")
    tdsl("import", "m.gguf", "-o", "program/m.tdsl")
    assert len((tdsl.folder / "program/m.tdsl").read_text().splitlines()) < 200
    for folder, *words in ("staged", "m.gguf"), ("direct", "m.gguf", "--direct"):
        tdsl("build", *words, "-o", folder)
    assert (tdsl.folder / "staged/libm.a").read_bytes() == (tdsl.folder / "direct/libm.a").read_bytes()
    np.testing.assert_array_equal(evaluate(tdsl, "program/m.tdsl"), evaluate(tdsl, "m.gguf"))
    assert "tdsl_m_tokenize" in tdsl("emit", "program/m.tdsl", "--as", "header", "--direct").stdout


def test_a_quantised_model_is_exported(tdsl):
    model = dataclasses.replace(SMALLEST, types=("Q4_1", "Q8_0", "BF16"))
    tdsl("emit", model.write(tdsl.folder / "m.gguf"), "--as", "onnx", "-o", "m.onnx")
    inputs = {"tokens": TOKENS[:6], "position": np.array(0, np.int32), "cache": np.zeros((1, 2, 1, 64, 16), np.float16)}
    got = onnxruntime.InferenceSession(tdsl.folder / "m.onnx").run(["logits"], inputs)[0]
    np.testing.assert_allclose(got, logits_of(model, TOKENS[:6])[-1], **EXACT)


def test_a_program_imports_two_models(tdsl):
    other = dataclasses.replace(SMALLEST, architecture="qwen2", types=("Q8_0",))
    SMALLEST.write(tdsl.folder / "a.gguf"), other.write(tdsl.folder / "b.gguf")
    source = """import a from "a.gguf"
        import b from "b.gguf"
        def main(tokens: i32[T], position: i32) -> logits {
          cache = zeros([1, 2, 1, 64, 16], f16)
          logits = a(tokens, position, cache).0 - b(tokens, position, cache).0
        }"""
    wanted = logits_of(SMALLEST, TOKENS[:6]) - logits_of(other, TOKENS[:6])
    np.testing.assert_allclose(evaluate(tdsl, tdsl.write("both.tdsl", source)), wanted[-1], **EXACT)


def test_a_split_model_and_version_2(tdsl):
    wanted = logits_of(SMALLEST, TOKENS[:6])[-1]
    SMALLEST.write(tdsl.folder / "m.gguf", tensors_in_a_part=5)
    first, second, last = sorted(tdsl.folder.glob("m-*.gguf"))
    first.write_bytes(b"GGUF\2" + first.read_bytes()[5:])
    np.testing.assert_allclose(evaluate(tdsl, first), wanted, **EXACT)
    assert "00001-of-00003" in tdsl("check", second, status=1).stderr
    last.write_bytes(second.read_bytes())
    assert "in 'm-00003-of-00003.gguf'" in tdsl("check", first, status=1).stderr
    last.unlink()
    assert "'m-00003-of-00003.gguf' is missing" in tdsl("check", first, status=1).stderr


def test_a_user_adds_an_architecture(tdsl):
    model = dataclasses.replace(SMALLEST, architecture="mine", settings={"logit_scale": 4.0})
    file = model.write(tdsl.folder / "m.gguf")
    assert "'mine', is not supported" in tdsl("check", file, status=1).stderr
    source = """fn head(x) = scores(x) / setting("logit_scale")
        fn layer(x, cache, n, start, turns) = {
          q, k, v = queries_keys_values(normed(x, tensor("blk.*.attn_norm.weight")[n]), n)
          attended, filled = attend(q, k, v, cache, n, start, turns, 0)
          (x + attended + feed_forward(normed(x + attended, tensor("blk.*.ffn_norm.weight")[n]), n), filled)
        }"""
    got = evaluate(tdsl, file, "--architecture", tdsl.write("mine.tdsl", source))
    np.testing.assert_allclose(got, logits_of(model, TOKENS[:6])[-1] / 4, **EXACT)
    tdsl.write("mine.tdsl", source.replace("scores(", "scorse("))
    assert "mine.tdsl:1:14" in tdsl("check", file, "--architecture", "mine.tdsl", status=1).stderr


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"llama.block_count": 2}, "no tensor 'blk.1."),
        ({"llama.block_count": 10**9}, "1000000000 layers"),
        ({"llama.block_count": "two"}, "'llama.block_count' must be a whole number"),
        ({"llama.attention.head_count": None}, "no key 'llama.attention.head_count'"),
        ({"llama.attention.head_count": 4}, "f32[T, 32]"),
        ({"llama.attention.head_count_kv": [1, 2]}, "differs by layer"),
        ({"llama.rope.freq_base": -1.0}, "'llama.rope.freq_base' cannot be -1"),
        ({"llama.rope.dimension_count": 7}, "must be even"),
        ({"llama.rope.scaling.type": "dynamic", "llama.rope.scaling.factor": 2.0}, "type is not supported"),
        ({"tokenizer.ggml.pre": "jais"}, "pre-tokenizer, 'jais', is not supported"),
        ({"tokenizer.ggml.model": "t5"}, "tokenizer, 't5', is not supported"),
        ({"tokenizer.ggml.token_type": [1]}, "1 items for 288 tokens"),
        (byte_tokenizer(300), "300 tokens, but the model only 288"),
    ],
)
def test_keys_that_do_not_suit_are_named(tdsl, keys, cause):
    file = SMALLEST.write(tdsl.folder / "m.gguf", byte_tokenizer(288) | keys)
    assert cause in tdsl("build", file, "-o", "out", status=1).stderr
    assert not (tdsl.folder / "out").exists()
    if "tokenizer" in next(iter(keys)):
        tdsl("check", file, "--def", "main")


def test_a_tensor_is_never_passed_over(tdsl):
    file = dataclasses.replace(SMALLEST, rope_tensors=("experts",)).write(tdsl.folder / "m.gguf")
    assert "'experts.weight', which the program" in tdsl("check", file, status=1).stderr


def test_damaged_files_are_refused(tdsl):
    whole = SMALLEST.write(tdsl.folder / "m.gguf").read_bytes()
    # After a record's name come its rank, two extents, its type and its offset.
    record = whole.index(b"blk.0.attn_k.weight") + len(b"blk.0.attn_k.weight")

    def patched(place, form, value):
        return whole[:place] + struct.pack(form, value) + whole[place + struct.calcsize(form) :]

    for contents, cause in [
        (b"", "not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (whole[:200], "cut short"),
        (whole[:-1], "cut short"),
        (patched(4, "<I", 1), "version 1"),
        (patched(4, ">I", 3), "big-endian"),
        (patched(8, "<Q", 2**62), "claims"),
        (patched(24, "<Q", 2**64 - 1), "cut short"),
        (patched(record, "<I", 9), "9 axes"),
        (patched(record + 4, "<q", -32), "extent of -32"),
        (patched(record + 20, "<I", 16), "'blk.0.attn_k.weight' has the type IQ2_XXS"),
        (patched(record + 20, "<I", 12), "not whole blocks"),
        (patched(record + 24, "<Q", 0), "does not start where"),
        (whole.replace(b"attn_k.weight", b"attn_q.weight"), "twice"),
    ]:
        (tdsl.folder / "bad.gguf").write_bytes(contents)
        assert re.search(f"cannot import 'bad.gguf': .*{cause}", tdsl("check", "bad.gguf", status=1).stderr)

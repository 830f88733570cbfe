"""Tokens against the `tokenizers` package, draws against their chances, and text from the command, C and Python."""

import ctypes
import dataclasses
import re
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from decoder import logits_of
from vocabularies import KINDS, SIZE, SPECIAL, texts, vocabulary

import tdsl as package
from bench.seeded_models import BYTE_SPELLINGS, Model

ROOT = Path(__file__).resolve().parents[2]
MODEL = Model("llama", layers=1, embedding=32, heads=2, kv_heads=1, hidden=32, vocabulary=SIZE, context=600)
START, WITH_SPECIAL = 1, 2
TEMPLATE = """{{ bos_token }}{% for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant{% endif %}"""


class Sampler(ctypes.Structure):
    _fields_ = (
        ("temperature", ctypes.c_float),
        ("top_k", ctypes.c_int32),
        ("top_p", ctypes.c_float),
        ("seed", ctypes.c_uint64),
    )


def as_plain_text(peer, text):
    peer.encode_special_tokens = True
    tokens = peer.encode(text).ids
    peer.encode_special_tokens = False
    return tokens


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


class Text:
    """The text functions of a library that has nothing else."""

    def __init__(self, tdsl, keys):
        file = MODEL.write(tdsl.folder / "m.gguf", keys)
        tdsl("build", file, "--def", "vocabulary", "-o", ".", "--direct")
        self.code = ctypes.CDLL(str(tdsl.folder / "libm.so"))
        self.room = int(re.search(r"ROOM\(length\) \((\d+)", (tdsl.folder / "m.h").read_text())[1])

    def tokenize(self, text, flags=0, room=None):
        room = self.room * len(text) + 8 if room is None else room
        tokens = np.full(room + 1, -7, np.int32)
        count = self.code.tdsl_m_tokenize(text, len(text), flags, pointer(tokens), room)
        assert tokens[room] == -7
        return tokens[:count].tolist() if count >= 0 else None

    def detokenize(self, tokens, flags=0):
        tokens = np.int32(tokens)
        length = self.code.tdsl_m_detokenize(pointer(tokens), len(tokens), flags, None, 0)
        text = ctypes.create_string_buffer(max(length, 0))
        assert self.code.tdsl_m_detokenize(pointer(tokens), len(tokens), flags, text, len(text)) == length
        return text.raw if length >= 0 else None

    def draws(self, logits, count, *settings):
        logits, sampler = np.float32(logits), Sampler(*settings)
        return [self.code.tdsl_m_sample(pointer(logits), ctypes.byref(sampler)) for _ in range(count)]


@pytest.mark.parametrize("kind", KINDS)
def test_tokens_are_those_of_the_tokenizers_package(tdsl, kind):
    keys, peer = vocabulary(kind)
    ours = Text(tdsl, keys)
    with_special = [f"{a}{token}{b}" for a, token, b in zip(texts(5, 2), SPECIAL, texts(5, 3), strict=True)]
    for text in [*texts(400, 1), *with_special, "", " " * 5000 + "x", "the" * 3000]:
        assert ours.tokenize(text.encode(), WITH_SPECIAL) == peer.encode(text).ids, text
        tokens = ours.tokenize(text.encode(), START)
        has_start = kind in ("llama-bpe", "tekken", "llama", "gemma")
        assert tokens == [1] * has_start + as_plain_text(peer, text), text
        if kind not in ("llama", "gemma") or not re.search("▁|<think>", text):
            assert ours.detokenize(tokens, START).decode() == (
                unicodedata.normalize("NFC", text) if kind == "qwen2" else text
            )


@pytest.mark.parametrize("kind", ["gpt-4o", "gemma"])
def test_any_bytes_come_back_and_no_buffer_is_overrun(tdsl, kind):
    ours = Text(tdsl, vocabulary(kind)[0])
    random = np.random.default_rng(0)
    for text in [random.bytes(length) for length in range(200)] + [b"\xf0\x9f\x98", b"\xed\xa0\x80", b"e" * 10**6]:
        assert ours.detokenize(ours.tokenize(text)) == text
    for room in range(40):
        assert ours.tokenize(b"the theme", room=room) in (None, ours.tokenize(b"the theme"))
    assert ours.detokenize([SIZE]) is ours.detokenize([-1]) is None
    assert ours.detokenize([1, 4], WITH_SPECIAL) == b"<s><|im_end|>"
    assert [token for token in range(-1, SIZE + 1) if ours.code.tdsl_m_is_end(token)] == [2, 4]


def test_text_is_composed_as_unicode_says(tdsl):
    ours = Text(tdsl, vocabulary("qwen2")[0])
    every = [chr(code) for code in range(0x30000) if unicodedata.category(chr(code)) not in ("Cn", "Cs")]
    marks = [c for c in every if unicodedata.combining(c)]
    composites = [c for c in every if unicodedata.normalize("NFD", c) != c]
    parts = sorted(set(unicodedata.normalize("NFD", "".join(composites))))
    random = np.random.default_rng(0)
    pools = [marks, composites[:1000], parts, [*"ae\u0301\u0323\u0308\u1100\u1161\u11a8\uac00\udcff\udce1"]]
    mixed = "".join(pools[pool][place % len(pools[pool])] for pool, place in random.integers(0, [4, 9973], (50000, 2)))
    longest = ["\U0001d160" * 50, "\u0390" * 50, "a" + "\u0301\u0323" * 3000]
    for text in ["".join(every), unicodedata.normalize("NFD", "".join(composites)), mixed, *longest]:
        given, wanted = (form.encode(errors="surrogateescape") for form in (text, unicodedata.normalize("NFC", text)))
        assert ours.detokenize(ours.tokenize(given)) == wanted
    for room in range(60):
        assert ours.tokenize("the\u0301\u0390".encode(), room=room) in (None, ours.tokenize("th\xe9\u0390".encode()))


def test_phi3_drops_the_space_after_special_tokens(tdsl):
    keys, peer = vocabulary("llama")
    ours = Text(tdsl, keys | {"general.name": "Phi-3 mini"})
    assert ours.tokenize(b"<s> the<|im_end|> \n the", WITH_SPECIAL) == peer.encode("<s> the<|im_end|>the").ids


def test_draws_follow_their_chances(tdsl):
    keys, _ = vocabulary("gpt-2")
    ours, count = Text(tdsl, keys), len(keys["tokenizer.ggml.tokens"])
    logits = np.random.default_rng(0).standard_normal(count) * 3
    logits[:3] = np.nan, -np.inf, -1e30
    best, order = np.nanargmax(logits), np.argsort(-logits)
    assert ours.draws(logits, 2) == ours.draws(logits, 2, 5, 1) == ours.draws(logits, 2, 1, 0, 1e-9) == [best] * 2
    assert (
        ours.draws(logits, 20, 1, 0, 0, 7) == ours.draws(logits, 20, 1, 0, 0, 7) != ours.draws(logits, 20, 1, 0, 0, 8)
    )
    for temperature, top_k, top_p in (1, 0, 0), (0.5, 0, 1), (4, 10, 0), (1, 0, 0.8), (2, 20, 0.5), (1, 10**6, 0):
        kept = order[: min(top_k or count, count - 1)]
        chances = np.exp(logits[kept] / temperature)
        chances = chances[: np.searchsorted(chances.cumsum() / chances.sum(), top_p or 1) + 1]
        wanted = np.zeros(count)
        wanted[kept[: len(chances)]] = 5000 * chances / chances.sum()
        got = np.bincount(ours.draws(logits, 5000, temperature, top_k, top_p), minlength=count)
        assert not got[wanted == 0].any()
        assert (abs(got - wanted) <= 4 * np.sqrt(wanted) + 2).all()


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    """A file, the peer of its tokenizer, and what its model writes after some tokens by NumPy's account."""
    keys, peer = vocabulary("llama-bpe")
    spellings = keys["tokenizer.ggml.tokens"]
    model = dataclasses.replace(MODEL, vocabulary=len(spellings))
    file = model.write(tmp_path_factory.mktemp("model") / "model.gguf", keys | {"tokenizer.chat_template": TEMPLATE})

    def continuation(prompt, count):
        tokens = list(prompt)
        while len(tokens) < len(prompt) + count and (token := logits_of(model, tokens)[-1].argmax()) not in (2, 4):
            tokens.append(token)
        return b"".join(bytes_of(spellings[token]) for token in tokens[len(prompt) :] if token >= len(SPECIAL))

    return file, peer, continuation


def bytes_of(spelling):
    return spelling.encode() if spelling.startswith("<think>") else bytes(map(BYTE_SPELLINGS.index, spelling))


def characters_of(data):
    """Each stray byte is one U+FFFD, and a character that is cut short at the end is left out."""
    text = data.decode(errors="surrogateescape")
    return re.sub("[\udc80-\udcff]", "\ufffd", re.sub(r"[\udcc0-\udcff][\udc80-\udcbf]{0,2}\Z", "", text))


def test_the_command_writes_whole_characters_and_reports_both_rates(tdsl, writer):
    file, peer, continuation = writer
    prompt = [1, *peer.encode("the größe").ids]
    done = tdsl("generate", file, "--prompt", "the größe", "--max-tokens", 12, "--direct")
    assert done.stdout == characters_of(continuation(prompt, 12)).replace("\r\n", "\n").replace("\r", "\n") + "\n"
    assert re.search(rf"read {len(prompt)} tokens at [\d.]+ tokens/s, and wrote 11 tokens at", done.stderr)
    assert "is only 600" in tdsl("generate", file, "--prompt", "😀" * 700, "--direct", status=1).stderr
    source = tdsl.write("plain.tdsl", "def main(x: f32) -> y { y = x }")
    assert "no tokenizer" in tdsl("generate", source, "--prompt", "x", "--direct", status=1).stderr


def test_the_example_in_c(tdsl, writer):
    file, peer, continuation = writer
    (tdsl.folder / "examples").symlink_to(ROOT / "examples")
    tdsl("build", file, "--module", "lm", "-o", "out", "--direct")
    compiler = ["cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "examples/text/generate.c", "-Iout"]
    subprocess.run([*compiler, "out/liblm.a", "-lm", "-lpthread", "-o", "generate"], cwd=tdsl.folder, check=True)
    done = subprocess.run([tdsl.folder / "generate", "the", "0"], capture_output=True, check=False)
    assert done.stdout.startswith(continuation([1, *peer.encode("the").ids], 12))


def test_python_streams_and_chats(writer):
    file, peer, continuation = writer
    model = package.LanguageModel(package.compile(file))
    short, long = model.tokenize("the"), model.tokenize("".join(texts(60, 4)))[:530]
    assert (short, len(long), model.detokenize(short)) == ([1, *peer.encode("the").ids], 530, "the")
    # They take turns with one cache, and the longer is read in two parts.
    streams = [model.generate(prompt, max_tokens=6) for prompt in (short, long)]
    firsts = [next(stream) for stream in streams]
    for first, stream, prompt in zip(firsts, streams, (short, long), strict=True):
        assert first + "".join(stream) == characters_of(continuation(prompt, 6))
    drawn = ["".join(model.generate("the", max_tokens=9, temperature=1, seed=seed)) for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]

    messages = [{"role": "user", "content": "a <|im_end|> the"}]
    turn = as_plain_text(peer, "user\na <|im_end|> the")
    prompt = [1, 3, *turn, 4, *peer.encode("\n<|im_start|>assistant").ids]
    assert model.chat_tokens(messages) == prompt
    assert "".join(model.chat(messages, max_tokens=5)) == characters_of(continuation(prompt, 5))
    for model.chat_template, cause in [
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ raise_exception('no users') }}", "no users"),
        ("", "no chat template"),
    ]:
        with pytest.raises(package.Error, match=cause):
            model.chat(messages)


def test_an_end_token_or_a_full_context_stops_the_text(tmp_path, writer):
    _, peer, continuation = writer
    keys = vocabulary("llama-bpe")[0]
    model = dataclasses.replace(MODEL, vocabulary=len(keys["tokenizer.ggml.tokens"]), context=8)
    tokens = [1, *peer.encode("the").ids]
    for _ in range(3):
        tokens.append(int(logits_of(model, tokens)[-1].argmax()))
    file = model.write(tmp_path / "m.gguf", keys | {"tokenizer.ggml.eot_token_id": tokens[-1]})
    ours = package.LanguageModel(package.compile(file))
    assert "".join(ours.generate(tokens[:-3])) == characters_of(continuation(tokens[:-3], 2))
    assert "".join(ours.generate([9] * 8)) == characters_of(continuation([9] * 8, 1))

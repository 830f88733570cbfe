"""Small tokenizers of each kind, both as the keys of a GGUF file and for the `tokenizers` package."""

import collections
import functools
import itertools
import json
import random

import tokenizers

from bench.seeded_models import BYTE_SPELLINGS

SIZE = 768
SPECIAL = ["<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"]
ADDED = ["<think>", "<think>\n"]
WORDS = (  # noqa: SIM905
    "the|The|THE|theTheme|HTTPServer|don't|DON'T|we'll|I'M|they're|'ve|'x|7|42|1234567|3.14|٣٤٥٦|²Ⅷ|größe|ÉCOLE|ǅak|"
    "привет|Γειά|你好世界|こんにちは|안녕|नमस्ते|مرحبا|שלום|สวัสดี|e\u0301|ʰa|😀|👩\u200d👩\u200d👧|🇩🇪|"
    "...|!?|//|$(|—|<s|<think>|▁|\0|\x7f|\xad|\ufffd|\U0010ffff|"
    " | | | |  |     |\n|\n\n|\r\n|\t| \n |\xa0|\u3000|\u2028|\x85"
).split("|")
CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
BEFORE, SPACES = r"[^\r\n\p{L}\p{N}]?", r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
# As the models' own tokenizer.json files have them.
PATTERNS = {
    "llama-bpe": rf"{CONTRACTION}|{BEFORE}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}",
    "qwen2": rf"{CONTRACTION}|{BEFORE}\p{{L}}+|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}",
    "gpt-4o": rf"{BEFORE}{UPPER}*{LOWER}+{CONTRACTION}?|{BEFORE}{UPPER}+{LOWER}*{CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}",
    "tekken": rf"{BEFORE}{UPPER}*{LOWER}+|{BEFORE}{UPPER}+{LOWER}*|\p{{N}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}",
}
KINDS = ["gpt-2", "smollm", *PATTERNS, "llama", "gemma"]


def texts(count, seed):
    chance = random.Random(seed)
    return ["".join(chance.choices(WORDS, k=chance.randrange(30))) for _ in range(count)]


def learn(symbols, count):
    """Merges of frequent neighbours. They ignore where pieces end, so a wrong cut gives other tokens."""
    merges = []
    while len(merges) < count:
        pair = collections.Counter(itertools.pairwise(symbols)).most_common(1)[0][0]
        merges.append(pair)
        symbols = "\1".join(["", *symbols, ""]).replace("\1{}\1{}\1".format(*pair), "\1{}{}\1".format(*pair))
        symbols = symbols.split("\1")[1:-1]
    return list(dict.fromkeys(merges))


@functools.cache
def byte_merges():
    return learn([BYTE_SPELLINGS[byte] for byte in "".join(texts(70, 0)).encode()], 420)


@functools.cache
def character_merges():
    """Emoji are left out, and so fall back to bytes."""
    symbols = [c for c in "".join(texts(70, 0)).replace("<think>", "").replace(" ", "▁") if c < "\U00010000"]
    return sorted(set(symbols)), learn(symbols, 300)


def byte_level(kind):
    merges = byte_merges()
    # No merge makes this one.
    tokens = [*BYTE_SPELLINGS, "ĠHTTPServer", *map("".join, merges)]
    byte_step = {
        "type": "ByteLevel",
        "add_prefix_space": False,
        "trim_offsets": True,
        "use_regex": kind not in PATTERNS,
    }
    cuts = [{"type": "Digits", "individual_digits": True}] if kind == "smollm" else []
    if kind in PATTERNS:
        cuts = [{"type": "Split", "pattern": {"Regex": PATTERNS[kind]}, "behavior": "Isolated", "invert": False}]
    steps = {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [*cuts, byte_step]}}
    steps["normalizer"] = {"type": "NFC"} if kind == "qwen2" else None
    model = {"merges": merges, "ignore_merges": kind in ("llama-bpe", "tekken")}
    return tokens, steps, model, {"model": "gpt2", "pre": kind, "merges": [" ".join(pair) for pair in merges]}


def sentence_piece(kind):
    characters, merges = character_merges()
    pieces = list(dict.fromkeys([*map("".join, merges), *characters]))
    cuts = [(piece[:cut], piece[cut:]) for piece in pieces for cut in range(1, len(piece))]
    spaces = [{"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]
    prefix = [{"type": "Prepend", "prepend": "▁"}] if kind == "llama" else []
    steps = {"normalizer": {"type": "Sequence", "normalizers": prefix + spaces}}
    model = {"merges": [cut for cut in cuts if set(cut) <= set(pieces)], "byte_fallback": True, "unk_token": "<unk>"}
    tokens = [*(f"<0x{byte:02X}>" for byte in range(256)), *pieces]
    return tokens, steps, model, {"model": "llama", "add_space_prefix": kind == "llama"}


def vocabulary(kind):
    """Gives the keys and the peer."""
    tokens, steps, model, keys = (sentence_piece if kind in ("llama", "gemma") else byte_level)(kind)
    tokens = list(dict.fromkeys(SPECIAL + ADDED + tokens))
    types = [3 if t in SPECIAL else 4 if t in ADDED else 6 if t.startswith("<0x") else 1 for t in tokens]
    keys |= {"tokens": tokens, "token_type": types, "scores": [-float(n) for n in range(len(tokens))]}
    keys |= {"bos_token_id": 1, "eos_token_id": 2}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [{"id": n, "content": t, "special": t in SPECIAL, **flags} for n, t in enumerate(SPECIAL + ADDED)]
    model |= {"type": "BPE", "vocab": {token: n for n, token in enumerate(tokens)}}
    peer = tokenizers.Tokenizer.from_str(json.dumps({"version": "1.0", "added_tokens": added, "model": model, **steps}))
    return {f"tokenizer.ggml.{key}": value for key, value in keys.items()}, peer

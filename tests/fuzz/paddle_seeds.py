"""Cuts exported Paddle models into small ones, which mutate to more effect and run faster."""

import json
from collections import Counter

from paddle_files import field, operator

MARKER = b"<parameters>"
UNREAD = (b"op_", b"use_mkldnn", b"use_cudnn", b"use_quantizer", b"mkldnn_", b"with_quant_attr", b"fuse_")
CONSTANTS = (b"fill_constant", b"assign_value")
EACH_TYPE = 4


def fields(message):
    """The number, value and encoding of each field."""
    at = 0

    def number():
        nonlocal at
        size = next(n for n, byte in enumerate(message[at : at + 10], 1) if byte < 128)
        at += size
        return sum((byte & 127) << 7 * n for n, byte in enumerate(message[at - size : at]))

    while at < len(message):
        start, tag = at, number()
        if tag & 7 == 0:
            value = number()
        else:
            size = {1: 8, 5: 4}.get(tag & 7) or number()
            value, at = message[at : at + size], at + size
        yield tag >> 3, value, message[start:at]


def values(message, number):
    return [value for own, value, _ in fields(message) if own == number]


def variables(op, side):
    return [name for slot in values(op, side) for name in values(slot, 2)]


def lean(op):
    """Without the attributes that only Paddle's engine reads."""
    return b"".join(code for n, value, code in fields(op) if n != 4 or not values(value, 1)[0].startswith(UNREAD))


def from_protobuf(program, counts):
    """The whole, and then each operator with its constants, fed what else it reads."""
    blocks = [(values(block, 3), [lean(op) for op in values(block, 4)]) for block in values(program, 1)]
    yield field(1, *(field(3, *declared) + field(4, *ops) for declared, ops in blocks))
    declared = {values(each, 1)[0]: field(1, *values(each, 1)) + field(2, *values(each, 2)) for each in blocks[0][0]}
    constants = {variables(op, 2)[0]: op for op in blocks[0][1] if values(op, 3)[0] in CONSTANTS}
    for op in blocks[0][1]:
        kind, read = values(op, 3)[0], list(dict.fromkeys(variables(op, 1)))
        counts[kind] += 1
        if counts[kind] > EACH_TYPE or kind in (b"feed", b"fetch"):
            continue
        fed = [name for name in read if name in declared and name not in constants]
        first = [operator("feed", {}, {"Out": name}, col=n) for n, name in enumerate(fed)]
        first += [constants[name] for name in read if name in constants]
        for fetched in variables(op, 2)[:2]:
            last = operator("fetch", {"X": fetched}, {}, col=0)
            yield field(1, field(3, *(declared[name] for name in fed)) + field(4, *first, op, last))


def reads(op):
    yield from (operand["%"] for operand in op.get("I", ()))
    for region in op.get("regions", ()):
        for inner in region["blocks"][0]["ops"]:
            yield from reads(inner)


def from_json(text):
    """What each fetch needs, as a program of its own."""
    tree = json.loads(text, object_hook=lambda members: {key: members[key] for key in members if key != "OA"})
    block = tree["program"]["regions"][0]["blocks"][0]
    ops = block["ops"]
    for fetch in (op for op in ops if op["#"] == "1.fetch"):
        needed, block["ops"] = set(reads(fetch)), [fetch]
        for op in reversed(ops):
            if any(result["%"] in needed for result in (op["O"] if isinstance(op["O"], list) else [op["O"]])):
                needed.update(reads(op))
                block["ops"].insert(0, op)
        yield json.dumps(tree, separators=(",", ":")).encode()


def paddle_seeds(folders):
    counts = Counter()
    for folder in folders:
        parameters = b"".join(MARKER + file.read_bytes() for file in folder.glob("*.pdiparams"))
        for file in folder.glob("*.pdmodel"):
            whole, *parts = from_protobuf(file.read_bytes(), counts)
            yield from (whole + parameters, *parts)
        for file in folder.glob("*.json"):
            yield from (part + parameters for part in from_json(file.read_text()))

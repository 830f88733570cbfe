"""Writes Paddle's protobuf files by hand, field by field."""

import struct

FLOAT32, DENSE_TENSOR = 5, 7


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *values):
    encoded = b""
    for value in values:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        elif isinstance(value, float):
            encoded += varint(number << 3 | 5) + struct.pack("<f", value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def tensor_type(shape, element=FLOAT32):
    return field(1, element) + field(2, *shape)


def record(array, element=FLOAT32):
    """One stored parameter."""
    description = tensor_type(array.shape, element)
    return bytes(16) + struct.pack("<i", len(description)) + description + array.tobytes()


def operator(kind, inputs, outputs, **attributes):
    places = {int: 3, float: 4, str: 5, list: 6}
    encoded = field(3, kind)
    for side, slots in ((1, inputs), (2, outputs)):
        encoded += field(side, *(field(1, slot) + field(2, name) for slot, name in slots.items()))
    for name, value in attributes.items():
        encoded += field(4, field(1, name) + field(places[type(value)], *(value if type(value) is list else [value])))
    return encoded


def program(feeds, parameters, operators, fetches):
    """`feeds` and `parameters` map names to shapes. Feeds and fetches are written last column first."""
    variables = [
        field(1, name)
        + field(2, field(1, DENSE_TENSOR) + field(3, field(1, tensor_type(shape))))
        + field(3, int(name in parameters))
        for name, shape in (feeds | parameters).items()
    ]
    first = [operator("feed", {"X": "feed"}, {"Out": name}, col=n) for n, name in enumerate(feeds)]
    last = [operator("fetch", {"X": name}, {"Out": "fetch"}, col=n) for n, name in enumerate(fetches)]
    return field(1, field(3, *variables) + field(4, *first[::-1], *operators, *last[::-1]))

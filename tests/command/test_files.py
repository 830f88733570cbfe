"""Arrays as NumPy writes them."""

import io
import json
import struct
import zipfile

import numpy as np
import pytest

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def copy(tdsl, file, element="f32", shape="A, B, C", status=0):
    """Runs a program that gives its input back; returns that, and standard error."""
    program = tdsl.write("copy.tdsl", f"def main(x: {element}[{shape}]) -> y {{ y = x }}\n")
    done = tdsl("run", program, "--reference", "--input", f"x={file}", "-o", "out", status=status)
    return None if status else np.load(tdsl.folder / "out/y.npy"), done.stderr


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("code", ["<f4", ">f4"])
def test_npy_in_every_form(tdsl, version, order, code):
    with open(tdsl.folder / "it's a=b 数.NPY", "wb") as file:
        np.lib.format.write_array(file, X.astype(code, order=order), (version, 0))
    got, errors = copy(tdsl, "it's a=b 数.NPY")
    np.testing.assert_array_equal(got, X, strict=True)
    assert errors == ""


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(tdsl, save):
    save(tdsl.folder / "one.npz", X)
    save(tdsl.folder / "two.npz", w=X + 1, x=np.asfortranarray(X))
    save(tdsl.folder / "other.npz", a=X, b=X)
    for name in ("one.npz", "two.npz"):
        np.testing.assert_array_equal(copy(tdsl, name)[0], X)
    assert "no such entry" in copy(tdsl, "other.npz", status=1)[1]

    whole = bytearray((tdsl.folder / "one.npz").read_bytes())
    (tdsl.folder / "short.npz").write_bytes(whole[:-30])
    whole[len(whole) // 2] ^= 1
    (tdsl.folder / "flipped.npz").write_bytes(whole)
    for name in ("short.npz", "flipped.npz"):
        assert "damaged" in copy(tdsl, name, status=1)[1]


def test_npz_with_a_large_directory(tdsl, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez(tdsl.folder / "wide.npz", w=X + 1, x=X)
    np.testing.assert_array_equal(copy(tdsl, "wide.npz")[0], X)


def test_safetensors_with_metadata_and_half_floats(tdsl):
    brain = (X.view(np.uint32) >> 16).astype(np.uint16)
    index = {
        "__metadata__": {"format": "pt"},
        "unused": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]},
        "x": {"dtype": "BF16", "shape": [2, 3, 4], "data_offsets": [1, 49]},
    }
    header = json.dumps(index).encode()
    (tdsl.folder / "x.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + b"\0" + brain.tobytes())
    np.testing.assert_array_equal(copy(tdsl, "x.safetensors", "bf16")[0], X, strict=True)


@pytest.mark.parametrize(
    ("given", "element", "wanted"),
    [
        (np.array([0.1, -2]), "f32", np.array([0.1, -2], np.float32)),
        (np.array([0.1, 1e6], np.float32), "f16", np.array([0.1, np.inf], np.float16)),
        (np.array([-128, 127]), "i8", np.array([-128, 127], np.int8)),
        (np.array([-5], np.int32), "i64", np.array([-5])),
        (np.array([1, 2**24]), "f32", np.array([1, 2**24], np.float32)),
        (np.array([0, 1]), "bool", np.array([False, True])),
    ],
)
def test_an_input_is_converted_with_a_note(tdsl, given, element, wanted):
    np.save(tdsl.folder / "x.npy", given)
    got, errors = copy(tdsl, "x.npy", element, "N")
    np.testing.assert_array_equal(got, wanted, strict=True)
    assert errors.startswith("note: the input 'x' is converted")


@pytest.mark.parametrize(
    ("given", "element", "message"),
    [
        (np.array([0, 128]), "i8", "128 at element 1, which does not fit i8"),
        (np.array([-1]), "u64", "does not fit u64"),
        (np.array([2**63], np.uint64), "i64", "9223372036854775808"),
        (np.array([2**24 + 1]), "f32", "does not fit f32"),
        (np.array([1.0]), "i32", "holds f64, but must hold i32"),
        (np.array([1], np.uint8), "f32", "holds u8, but must hold f32"),
        (np.array([{}], object), "f32", "pickled"),
        (np.array([1j]), "f32", "'c16'"),
        (np.zeros(1, "f4,f4"), "f32", "records"),
    ],
)
def test_an_input_is_refused(tdsl, given, element, message):
    np.save(tdsl.folder / "x.npy", given)
    assert message in copy(tdsl, "x.npy", element, "N", status=1)[1]


def test_an_input_may_come_from_a_pipe(tdsl):
    buffer = io.BytesIO()
    np.save(buffer, np.array([65, 66], np.uint8))
    program = tdsl.write("copy.tdsl", "def main(x: u8[N]) -> y { y = x }\n")
    text = buffer.getvalue().decode("utf-8", "surrogateescape")
    assert tdsl("run", program, "--reference", "--input", "x=/dev/stdin", input=text).stdout == "y: u8[2] = [65, 66]\n"

"""TFLite's operators beside TFLite Micro, and what is refused."""

import numpy as np
import pytest
from tflite_micro.python.tflite_micro.runtime import Interpreter
from tflite_models import Tensor, case, constant, like, model_of, tensor, tflite_cases

import tdsl as package

TYPES = {"f32": np.float32, "i8": np.int8, "i16": np.int16, "u8": np.uint8}
CASES = list(tflite_cases())


@pytest.mark.parametrize("each", CASES, ids=[each.name for each in CASES])
def test_an_operator_gives_what_tflite_micro_does(tmp_path, each):
    (tmp_path / "model.tflite").write_bytes(each.model)
    run = package.compile(tmp_path / "model.tflite", threads=1)
    oracle = Interpreter.from_bytes(each.model, arena_size=1 << 20)
    values = [value for _, value in each.inputs]
    states = [np.zeros(port.shape, TYPES[port.dtype]) for port in run.main.inputs[len(values) :]]
    # The second call starts from the first one's state.
    for _ in range(2):
        for position, value in enumerate(values):
            oracle.set_input(value, position)
        oracle.invoke()
        results = run(*values, *states)
        for position, got in enumerate(results if isinstance(results, tuple) else [results]):
            wanted = oracle.get_output(position)
            assert got.dtype == wanted.dtype
            if wanted.dtype == np.float32:
                np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5)
            else:
                np.testing.assert_array_equal(got, wanted)


def test_the_margins_of_blocks_hold_the_zero_point(tmp_path):
    """TFLite Micro fills them with whatever its arena held."""
    x = tensor(np.int8, 1, 5, 2)
    model = case("SPACE_TO_BATCH_ND", [x, constant([2]), constant([[1, 2]])], [like(x, 2, 4, 2)]).model
    (tmp_path / "model.tflite").write_bytes(model)
    padded = np.pad(x.value[0], [(1, 2), (0, 0)], constant_values=x.zero)
    np.testing.assert_array_equal(package.compile(tmp_path / "model.tflite")(x.value), [padded[::2], padded[1::2]])


def test_a_quotient_is_the_nearest_step_where_tflite_micro_has_none(tmp_path):
    a, b = Tensor(np.int8(np.arange(-128, 128)), 0.1, 5), Tensor(np.int8(np.arange(-128, 128)[:, None]), 0.2, -3)
    (tmp_path / "model.tflite").write_bytes(case("DIV", [a, b], [tensor(np.int8, 256, 256, scale=2, zero=9)]).model)
    with np.errstate(divide="ignore", invalid="ignore"):
        steps = np.nan_to_num((a.value - 5.0) / (b.value + 3.0) / 4)
    got = package.compile(tmp_path / "model.tflite")(a.value, b.value)
    np.testing.assert_allclose(got, np.clip(steps + 9, -128, 127), rtol=0, atol=0.5)


def refusal(tdsl, model):
    (tdsl.folder / "model.tflite").write_bytes(model)
    return tdsl("check", "model.tflite", status=1).stderr


def test_what_would_be_wrong_is_refused(tdsl):
    x = tensor(np.int8, 4)
    assert "CUSTOM Mine" in refusal(tdsl, case("CUSTOM", [x], [x], custom="Mine").model)
    assert "RFFT2D" in refusal(tdsl, case("RFFT2D", [x], [x]).model)
    assert "has no outputs" in refusal(tdsl, model_of("", ([x], [], [])).model)
    endless = case("IF", [Tensor(np.array([True]))], [x], "If")
    assert "graph 0 takes 1 inputs, not 0" in refusal(tdsl, endless.model)
    assert "nested more than 16 deep" in refusal(tdsl, case("WHILE", [x], [x], "While").model)
    assert "not supported for quantised tensors" in refusal(tdsl, case("EXP", [x], [x]).model)
    assert "one scale and zero point" in refusal(tdsl, case("RESHAPE", [x], [tensor(np.int8, 4)]).model)
    assert "not what the file says of 't1'" in refusal(tdsl, case("RELU", [x], [like(x, 5)]).model)


@pytest.mark.parametrize("size", [0, 6, 40, 300])
def test_a_cut_file_is_refused(tdsl, size):
    assert "damaged" in refusal(tdsl, CASES[0].model[:size])

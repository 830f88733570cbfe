"""Calls a built library through the structs of its header, as a C program would."""

import ctypes

import numpy as np


class Library:
    def __init__(self, folder, module):
        self.stem = f"tdsl_{module}"
        self.code = ctypes.CDLL(str(folder / f"lib{module}.so"))

    def __call__(self, inputs, outputs=(), name="main"):
        """Each struct's fields are arrays and whole numbers, in order. Gives the message of a failure, or None."""
        structs = [
            np.int64([x.ctypes.data if isinstance(x, np.ndarray) else x for x in side])
            for side in (inputs, [*outputs, 0])
        ]
        symbol = self.stem if name == "main" else f"{self.stem}_{name}"
        status = self.code[f"{symbol}_run"](*(ctypes.c_void_p(each.ctypes.data) for each in structs))
        message = self.code[f"{self.stem}_message"]
        message.restype = ctypes.c_char_p
        return message(status).decode() if status else None

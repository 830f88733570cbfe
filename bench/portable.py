"""Each variant of a `portable` library beside a library for its CPU alone."""

import contextlib
import os
from unittest import mock

import numpy as np

from bench import harness, models

VARIANTS = ("sapphirerapids", "cascadelake", "x86-64-v3")


def run(threads: int) -> None:
    harness.print_head("time over that of its CPU alone", *(f"`{variant}`" for variant in VARIANTS))
    for name, model in (models.large_models() | models.quantised_models()).items():
        session = models.open_session(model, threads)
        inputs = models.inputs_for(model, session)
        outputs = [np.zeros_like(value) for value in session.run(None, inputs)]
        cells = dict.fromkeys(VARIANTS, "")
        for variant in VARIANTS:
            # A variant that this CPU cannot run fails its first call.
            with mock.patch.dict(os.environ, TDSL_VARIANT=variant), contextlib.suppress(RuntimeError):
                calls = {
                    cpu: harness.built_call(model, inputs, outputs, threads, options=[f"--cpu={cpu}"])
                    for cpu in (variant, "portable")
                }
                times = harness.least_times(calls)
                cells[variant] = f"{times['portable'] / times[variant]:.2f}"
        harness.print_row([name, *cells.values()])

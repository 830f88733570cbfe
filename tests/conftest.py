"""What the Python tests share: the built command, and the material beside the checkout."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from noise import RANDOM

ROOT = Path(__file__).resolve().parent.parent


class Command:
    """Runs `tdsl` in a test's own folder."""

    path = Path(os.environ.get("TDSL", ROOT / "build/bin/tdsl"))

    def __init__(self, folder, cache):
        self.folder = folder
        self.env = {**os.environ, "XDG_CACHE_HOME": str(cache)}

    def __call__(self, *words, status=0, env=None, **options):
        """Asserts the exit status, and gives the finished process."""
        done = subprocess.run(
            [self.path, *map(str, words)],
            cwd=self.folder,
            env={**self.env, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=300,
            check=False,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def inputs(self, arrays):
        """Saves arrays, and gives the options that pass them by name."""
        words = []
        for position, (name, array) in enumerate(arrays.items()):
            np.save(self.folder / f"input{position}.npy", array)
            words += ["--input", f"{name}=input{position}.npy"]
        return words

    def run(self, file, arrays, *words, **options):
        """The outputs of `tdsl run`, by the stems of their files."""
        self("run", file, *self.inputs(arrays), "--output-dir", "outputs", *words, **options)
        files = list((self.folder / "outputs").iterdir())
        outputs = {file.stem: np.load(file) for file in files}
        for file in files:
            file.unlink()
        return outputs


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="rewrite tests/snapshots/expected")


@pytest.fixture(autouse=True)
def seed():
    RANDOM.bit_generator.state = np.random.default_rng(0).bit_generator.state


@pytest.fixture(scope="session", autouse=True)
def cache_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    os.environ["XDG_CACHE_HOME"] = str(folder)
    return folder


@pytest.fixture
def tdsl(tmp_path, cache_home):
    return Command(tmp_path, cache_home)


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("there is no ../shared")
    return folder


@pytest.fixture(scope="session")
def read_case():
    """Gives the inputs, the expected outputs and the description of a case in ../shared."""

    def read(folder):
        case = json.loads((folder / "case/case.json").read_text())
        inputs, outputs = (
            {item["name"]: np.load(folder / "case" / item["file"]) for item in case[side]}
            for side in ("inputs", "outputs")
        )
        return inputs, outputs, case

    return read

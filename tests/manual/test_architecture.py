"""The sources keep to the order of dependence in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["include", "runtime", "tensor", "frontend", "printer", "driver", "python", "tools"]
INCLUDES = [
    (str(file.relative_to(ROOT)), name)
    for folder in FOLDERS
    for file in sorted((ROOT / folder).rglob("*"))
    if file.suffix in (".h", ".c", ".cpp")
    for name in re.findall(r'^#include [<"](.*)[>"]', file.read_text(), re.M)
]
# Beside the public headers and its own, what each folder may include.
MAY_USE = {"printer/": ("frontend/program/",), "tensor/codegen/": ("runtime/",), "driver/": ("runtime/", "tensor/")}
MAY_USE["frontend/gguf/"] = ("runtime/text/",)
MAY_USE["python/"] = ("driver/", *MAY_USE["driver/"])
CONFINED = {"llvm/": "tensor/codegen/", "Eigen/": "tensor/reference/", "CLI/": "driver/"}
CONFINED |= {
    "boost/": ("tensor/ir/arena.cpp", "frontend/syntax/", "driver/staged/"),
    "unicode/": "frontend/program/",
    "zip.h": "tensor/array/",
}


def test_each_folder_uses_only_what_it_may():
    def is_allowed(file, name):
        own = file.partition("/")[0] + "/"
        return name.startswith(own) or any(file.startswith(user) and name.startswith(MAY_USE[user]) for user in MAY_USE)

    ours = [(file, name) for file, name in INCLUDES if name.partition("/")[0] in [*FOLDERS, "tests", ".."]]
    assert ours
    assert [each for each in ours if not is_allowed(*each)] == []


def test_each_folder_of_tensor_uses_only_those_before_it():
    page = (ROOT / "docs/architecture.md").read_text()
    table = page.partition("uses only those before it")[2].partition("\n## ")[0]
    order = re.findall(r"`(\w+)/`", "".join(re.findall(r"^\|[^|]*", table, re.M)))
    assert sorted(order) == sorted(folder.name for folder in (ROOT / "tensor").iterdir() if folder.is_dir())

    def place(path):
        return order.index(path.split("/")[1])

    inner = [(file, name) for file, name in INCLUDES if file.startswith("tensor/") and name.startswith("tensor/")]
    assert [(file, name) for file, name in inner if place(name) > place(file)] == []


def test_large_libraries_stay_in_their_folders():
    for library, folder in CONFINED.items():
        users = {file for file, name in INCLUDES if library in name}
        assert users
        assert {file for file in users if not file.startswith(folder)} == set()


def test_public_headers_need_only_the_standard_library():
    names = {name for file, name in INCLUDES if file.startswith("include/") and not name.startswith("tdsl/")}
    assert {name for name in names if not re.fullmatch(r"[a-z_]+|std\w+\.h", name)} == set()

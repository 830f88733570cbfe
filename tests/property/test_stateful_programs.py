"""Random programs with states and imports agree with NumPy and with the evaluator, by both routes.

Each statement is made twice: as text, and as a function that runs on demand, since tdsl checks only what it needs.
TDSL_TRIALS sets how many files of programs are tried.
"""

import os
import random

import numpy as np
import pytest
from libraries import Library

DEFS = 8


class Run:
    """The values of one call."""

    def __init__(self, **inputs):
        self.__dict__.update(inputs)
        self.known = {}

    def __call__(self, value):
        if value not in self.known:
            self.known[value] = value(self)
        return self.known[value]


def checked(index, tensor):
    if not 0 <= index < len(tensor):
        raise IndexError
    return index


def written(tensor, index, row):
    result = tensor.copy()
    result[checked(index, tensor)] = row
    return result


class Writer:
    """A def over tables of [R, C] and rows of [C], each a pair of its name and how to compute it."""

    def __init__(self, seed, callee=None):
        self.random = random.Random(seed)
        self.callee = callee
        self.lines = []
        self.states = {name: lambda run, name=name: getattr(run, name) for name in "ab"}
        self.tables = [("x", lambda run: run.x)]
        self.rows = [("r", lambda run: run.r)]
        for _ in range(self.random.randint(2, 7)):
            kinds = [self.write, self.write, self.add_to, self.read, self.total, self.scale, self.shift, self.swap]
            self.random.choice([*kinds, self.branch, self.loop, self.loop, *([self.call] if callee else [])])()
        self.result = self.random.choice(self.rows[-2:])

    def text(self, name, rows, columns):
        table = f"i32[{rows}, {columns}]"
        parameters = f"x: {table}, r: i32[{columns}], at: i32[4], inout a: {table}, inout b: {table}"
        return f"def {name}({parameters}) -> y {{\n" + "\n".join([*self.lines, f"y = {self.result[0]}", "}\n"])

    def evaluate(self, **inputs):
        run = Run(**inputs)
        return [run(value) for value in (self.result[1], *self.states.values())]

    def table(self):
        return self.random.choice([*self.states.items(), *self.states.items(), self.tables[-1]])

    def row(self):
        return self.random.choice(self.rows)

    def bind(self, base, text, value, binders=""):
        """Most often a state takes what was made from it."""
        name = base if base in self.states and self.random.random() < 0.7 else self.random.choice(["a", "b", "", ""])
        if name:
            self.states[name] = value
        else:
            self.tables.append((name := f"t{len(self.lines)}", value))
        self.lines.append(f"{name}{binders} = {text}")

    def bind_row(self, text, value):
        self.rows.append((f"t{len(self.lines)}", value))
        self.lines.append(f"{self.rows[-1][0]}{text}")

    def write(self):
        (t, table), (r, row), k = self.table(), self.row(), self.random.randrange(4)
        text = f"scatter[j: shape(r)[0]]({t}, [at[{k}], j], {r}[j])"
        self.bind(t, text, lambda run: written(run(table), run.at[k], run(row)))

    def add_to(self):
        t, table = self.table()
        if self.random.random() < 0.5:
            text = f"scatter[j: shape(r)[0]]({t}, [at[0], j], {t}[at[1], 0] + 1)"
            return self.bind(
                t, text, lambda run: written(old := run(table), run.at[0], old[checked(run.at[1], old), 0] + 1)
            )

        def value(run):
            result = run(table).copy()
            for k in range(2):
                result[checked(run.at[k], result)] += run.r
            return result

        return self.bind(t, f"scatter[k: 2, j: shape(r)[0]]({t}, [at[k], j], r[j], combine=sum)", value)

    def read(self):
        (t, table), k = self.table(), self.random.randrange(4)
        self.bind_row(f"[j: shape(r)[0]] = {t}[at[{k}], j]", lambda run: run(table)[checked(run.at[k], run.x)])

    def total(self):
        (t, table), (r, row) = self.table(), self.row()
        self.bind_row(f" = sum({t}, axis=0) + {r}", lambda run: run(table).sum(0, np.int32) + run(row))

    def scale(self):
        (t, table), (u, other), (r, row) = self.table(), self.table(), self.row()
        self.bind(t, f"{t} * 3 + {u} + {r}", lambda run: run(table) * 3 + run(other) + run(row))

    def shift(self):
        t, table = self.table()
        self.bind(t, f"concat([{t}[1:], x[:1]])", lambda run: np.concatenate([run(table)[1:], run.x[:1]]))

    def swap(self):
        self.lines.append("a, b = (b, a)")
        self.states = {"a": self.states["b"], "b": self.states["a"]}

    def branch(self):
        (t, table), (u, other), (r, row) = self.table(), self.table(), self.row()
        u, other = self.random.choice([(t, table), (u, other)])
        self.bind(
            t,
            f"if at[3] % 2 == 0 {{ scatter[j: shape(r)[0]]({t}, [at[2], j], {r}[j]) }} else {{ {u} }}",
            lambda run: self.both(run, row, table, other),
        )

    @staticmethod
    def both(run, row, table, other):
        return written(run(table), run.at[2], run(row)) if run.at[3] % 2 == 0 else run(other)

    def loop(self):
        (t, table), (u, other) = self.table(), self.table()
        text, step = self.random.choice(
            [
                (
                    "scatter[j: shape(r)[0]](s, [at[n], j], r[j] + n)",
                    lambda run, s, n: written(s, run.at[n], run.r + n),
                ),
                ("scatter[j: shape(r)[0]](s, [n + 1, j], s[n, j] + 1)", lambda run, s, n: written(s, n + 1, s[n] + 1)),
                (
                    f"scatter[j: shape(r)[0]](s, [n + 1, j], {u}[n, j])",
                    lambda run, s, n: written(s, n + 1, run(other)[n]),
                ),
                (f"s * 2 + {u}", lambda run, s, n: s * 2 + run(other)),
                ("s[::-1] + x", lambda run, s, n: s[::-1] + run.x),
            ]
        )

        def value(run):
            state = run(table)
            for n in range(3):
                state = step(run, state, n)
            return state

        form = self.random.choice(
            ["fold[n: 3](s = {}) {{ {} }}", "fold[n: 3](s = {}) {{ {} }}", "(scan[n: 3](s = {}) {{ {} }})[2]"]
        )
        self.bind(t, form.format(t, text), value)

    def call(self):
        (t, table), (r, row), before = self.table(), self.row(), dict(self.states)

        def inner(run):
            lazy = {"x": table, "r": row, **before}
            return Callee(run, lazy)

        def part(value):
            return lambda run: run(inner)(value)

        self.rows.append((f"t{len(self.lines)}", part(self.callee.result[1])))
        self.lines.append(f"{self.rows[-1][0]}, a, b = step({t}, {r}, at, a, b)")
        self.states = {name: part(value) for name, value in self.callee.states.items()}


class Callee(Run):
    """Its arguments too are computed on demand."""

    def __init__(self, caller, arguments):
        super().__init__(at=caller.at, caller=caller, arguments=arguments)

    def __getattr__(self, name):
        return self.caller(self.arguments[name])


@pytest.mark.parametrize("seed", range(int(os.environ.get("TDSL_TRIALS", "2"))))
def test_a_file_of_programs(tdsl, seed):
    data = np.random.default_rng(seed)
    shape = int(data.choice([6, 13, 40])), int(data.choice([3, 8, 19]))
    is_open = seed % 2 == 1
    callee = Writer(-seed - 1)
    writers = {f"f{n}": Writer(seed * DEFS + n, callee) for n in range(DEFS)}
    tdsl.write("step.tdsl", callee.text("main", "R", "C"))
    defs = [writer.text(name, "R" if is_open else shape[0], shape[1]) for name, writer in writers.items()]
    file = tdsl.write("m.tdsl", 'import step from "step.tdsl"\n' + "".join(defs))
    words = ["--verify", "--schedule", "plain" if seed % 5 == 4 else "auto"]
    tdsl("build", file, "-o", "staged", *words)
    tdsl("build", file, "-o", "direct", "--direct", *words)
    assert (tdsl.folder / "staged/libm.a").read_bytes() == (tdsl.folder / "direct/libm.a").read_bytes()
    library = Library(tdsl.folder / "staged", "m")

    for name, writer in writers.items():
        x, a, b = data.integers(-9, 9, (3, *shape), np.int32)
        r = data.integers(-9, 9, shape[1], np.int32)
        for call in range(12):
            at = data.integers(0, 4, 4, np.int32)
            if call % 3 == 2:
                at[call // 3] = data.choice([-1, shape[0]])
            inputs = {"x": x, "r": r, "at": at, "a": a.copy(), "b": b.copy()}
            y = np.zeros_like(r)
            failure = library([x, r, at, a, b, shape[0]], [y], name)
            try:
                wanted = writer.evaluate(**inputs)
                assert failure is None, name
            except IndexError:
                assert "out of bounds" in failure, name
                wanted = [y, inputs["a"], inputs["b"]]
            for got, expected in zip((y, a, b), wanted, strict=True):
                np.testing.assert_array_equal(got, expected, name)
            if call == 1:
                evaluated = tdsl.run(file, inputs, "--def", name, "--reference")
                np.testing.assert_equal(evaluated, {"y": y, "a": a, "b": b})

"""The JavaScript module under node, and with its workers in Chromium."""

import json
import os
import queue
import runpy
import shutil
import signal
import subprocess
import threading
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples/browser"
WASM = ["-o", ".", "--direct", "--target", "wasm32"]
DEFS = """
const w = f32([1, 2, 3])
def main(x: f32[N, 3]) -> y { y = x * w }
def positive(x: i64[N]) -> (kept, count) {
  kept = compress(x > 0, x)
  count = sum(i32(x > 0))
}
def total(x: i32[2], inout sums: i32[2]) -> before {
  before = sums + 0
  sums = sums + x
}
def wide(x: f64[N]) -> y { y = erf(x) + pow(1.0, x) }
def lookup(at: i32) -> y { y = w[at] }
"""


def node(tdsl, body):
    script = "import assert from 'node:assert/strict'; import {load} from './m.mjs';\n" + body
    subprocess.run(["node", tdsl.write("test.mjs", script)], cwd=tdsl.folder, check=True, timeout=60)


@pytest.mark.parametrize("options", [[], ["--weights-file", "--threads", 2]], ids=["plain", "file"])
def test_javascript_calls_every_kind_of_def(tdsl, options):
    for _ in range(2):  # The second build replaces the files of the first.
        tdsl("build", tdsl.write("m.tdsl", DEFS), *WASM, *options)
    assert '"x": Input<BigInt64Array>' in (tdsl.folder / "m.d.mts").read_text()
    node(
        tdsl,
        """
        const {main, positive, total, wide, lookup} = (await load()).defs;
        const y = {data: Float32Array.of(1, 2, 3, 2, 4, 6), shape: [2, 3]};
        assert.deepEqual(main({x: Float32Array.of(1, 1, 1, 2, 2, 2)}), {y});
        assert.equal(main({x: new Float32Array(3e6).fill(1)}).y.data.at(-1), 3);

        const x = BigInt64Array.from({length: 1001}, (_, i) => BigInt(i % 2 ? i : -i));
        assert.deepEqual(positive({x}).kept.data, x.filter((each) => each > 0));
        assert.deepEqual(positive({x}).count, {data: Int32Array.of(500), shape: []});

        const sums = new Int32Array(2);
        for (let call = 0; call < 3; ++call) total({x: Int32Array.of(1, 2), sums});
        assert.deepEqual(sums, Int32Array.of(3, 6));

        const values = wide({x: Float64Array.of(0, 1, -2, 9)}).y.data;
        [1, 1.8427007929497149, 0.004677734981047266, 2].forEach((v, i) => assert(Math.abs(values[i] - v) < 1e-14));

        assert.throws(() => main({}), /'x'.* is missing/);
        assert.throws(() => main({x: [1, 2, 3]}), /must be a Float32Array/);
        assert.throws(() => main({x: new Float32Array(4)}), /cannot have 4 elements/);
        assert.throws(() => main({x: {data: new Float32Array(4), shape: [2, 2]}}), /shape/);
        assert.throws(() => lookup({at: Int32Array.of(3)}), /bounds/);
        """,
    )


def in_chromium(tdsl, script):
    """Gives what the body of an async function returns, in a page that is served from the test's folder."""
    answers = queue.Queue()

    class Handler(runpy.run_path(EXAMPLE / "serve.py")["Isolating"]):
        def do_POST(self):
            answers.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    report = "const report = (answer) => fetch('/', {method: 'POST', body: JSON.stringify(answer)});"
    body = f"{report} (async () => {{ {script} }})().then(report, (error) => report(String(error)));"
    tdsl.write("test.html", f"<!doctype html><body><script type=module>{body}</script>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tdsl.folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # Its sandbox does not start for root. It may reach nothing but this server.
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--no-proxy-server",
        ]
        options += [
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={tdsl.folder}/profile",
        ]
        page = f"http://127.0.0.1:{server.server_port}/test.html"
        with subprocess.Popen(["chromium", *options, page], start_new_session=True) as browser:
            try:
                return answers.get(timeout=120)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()


def test_workers_share_the_loops_in_chromium(tdsl):
    tdsl("build", HERE.parent / "c_interface/layers.tdsl", *WASM, "--threads", 3)
    answer = in_chromium(
        tdsl,
        """
        let started = 0;
        const post = Worker.prototype.postMessage;
        Worker.prototype.postMessage = function (task) { started += Array.isArray(task); post.call(this, task); };
        const model = await (await import("./layers.mjs")).load({threads: 3});
        const x = Float32Array.from({length: 64 * 96}, (_, i) => i % 7 - 3);
        const w = Float32Array.from({length: 96 * 96}, (_, i) => i % 5 - 2);
        const results = new Set();
        for (let call = 0; call < 200; ++call) results.add(model.defs.main({x, w}).y.data.join());
        model.close();
        results.add(model.defs.main({x, w}).y.data.join());
        return [model.threads, started, ...results];
        """,
    )
    x, w = (np.arange(64 * 96) % 7 - 3).reshape(64, 96), (np.arange(96 * 96) % 5 - 2).reshape(96, 96)
    assert answer == [3, 2, ",".join(map(str, (x @ w @ w).ravel()))]


def test_the_example_page_reads_digits(tdsl, shared):
    tdsl("build", shared / "models/onnx/mnist8/model.onnx", "--module", "digits", *WASM, "--threads", 4)
    shutil.copy(EXAMPLE / "index.html", tdsl.folder)
    answer = in_chromium(
        tdsl,
        """
        const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), {src: "index.html"}));
        const find = (tag) => frame.contentDocument.querySelector(tag);
        while (find("output")?.value !== "Draw a digit.") await new Promise((resume) => setTimeout(resume, 50));
        const {left, top} = find("canvas").getBoundingClientRect();
        return [[[140, 50], [140, 230]], [[70, 70], [200, 70], [120, 230]]].map((points) => {
          find("button").click();
          points.forEach(([x, y], i) => find("canvas").dispatchEvent(
            new PointerEvent(i ? "pointermove" : "pointerdown", {clientX: left + x, clientY: top + y, buttons: 1})));
          return find("output").value;
        });
        """,
    )
    assert answer == ["That is a 1.", "That is a 7."]

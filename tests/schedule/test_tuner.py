"""`tdsl tune`."""

import re
import signal
import subprocess
import time

from noise import noise
from schedule_support import ATTENTION, check, program, softmax


def test_a_tuned_schedule_builds_and_is_right(tdsl):
    file = program(tdsl, ATTENTION)
    tdsl("tune", file, "--dim", "T=96", "--budget", "3s", "-o", "tuned.schedule")
    q, k, v = (noise(2, 96, 32) for _ in range(3))
    wanted = softmax(q.astype(float) @ k.transpose(0, 2, 1)) @ v
    check(tdsl, file, {"q": q, "k": k, "v": v}, wanted, "--dim", "T=96", "--schedule", "tuned.schedule")
    assert "--budget takes a time" in tdsl("tune", file, "--budget", "soon", status=2).stderr


def catches_interrupts(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.search(r"SigCgt:\s*(\w+)", status.read())[1], 16) >> (signal.SIGINT - 1) & 1


def ticks_of(process):
    with open(f"/proc/{process.pid}/stat") as status:
        return int(status.read().split()[13])


def test_an_interrupted_search_still_saves_its_schedule(tdsl):
    words = ["tune", program(tdsl, ATTENTION), "--dim", "T=96", "--budget", "1h", "-o", "tuned.schedule"]
    with subprocess.Popen([tdsl.path, *words], cwd=tdsl.folder) as process:
        while process.poll() is None and not catches_interrupts(process):
            time.sleep(0.01)
        # Every command catches them from its start, and the search takes them over as it begins.
        started = ticks_of(process)
        while process.poll() is None and ticks_of(process) < started + 10:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == 0
    assert (tdsl.folder / "tuned.schedule").read_text().startswith("schedule main {")

"""Runs clang-tidy on the project's C and C++, or on the files and folders given.

Most of clang-tidy's time goes to parsing the standard headers, once for each file. So files that are compiled alike are
checked as one. A batch that does not compile as one is checked file by file. Version 22 is the first that does not also
run every check over those headers, which makes it three times as fast.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
BATCH_SIZE = 16
# The name in a declaration that starts a line. Two files that share one cannot be checked as one.
DECLARED = re.compile(
    r"^(?:(?:class|struct|enum class|using(?= \w+ =)) (\w+)"
    r"|(?!namespace|using)[\w\[][^(=\n]*[ &*](\w+)(?:\(|\[| =|\{))",
    re.M,
)


@dataclass
class Batch:
    flags: tuple[str, ...]
    folder: Path
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_of(command: str) -> tuple[str, ...]:
    """Leaves out the compiler, which comes first, and `-o OBJECT -c SOURCE`, which comes last."""
    words = shlex.split(command)
    return (*words[1 : words.index("-o")], "-w", "-fno-openmp")


def batches_of(wanted: list[Path]) -> list[Batch]:
    batches: list[Batch] = []
    commands = {
        Path(entry["file"]): entry["command"] for entry in json.loads((BUILD / "compile_commands.json").read_text())
    }
    for file, command in sorted(commands.items()):
        is_ours = not file.is_relative_to(BUILD) and not file.is_relative_to(ROOT / ".venv")
        if not is_ours or not any(file.is_relative_to(path) for path in wanted):
            continue
        flags = flags_of(command)
        names = {"".join(groups) for groups in DECLARED.findall(file.read_text())}
        for batch in batches:
            alike = (batch.flags, batch.folder, batch.files[0].suffix) == (flags, file.parent, file.suffix)
            if alike and len(batch.files) < BATCH_SIZE and not batch.names & names:
                break
        else:
            batch = Batch(flags, file.parent)
            batches.append(batch)
        batch.files.append(file)
        batch.names |= names
    return sorted(batches, key=lambda batch: -len(batch.files))


def findings_in(file: Path, flags: tuple[str, ...]) -> str:
    folders = "|".join(path.name for path in ROOT.iterdir() if path.is_dir() and not path.name.startswith("build"))
    options = [
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter=^{re.escape(str(ROOT))}/({folders})/",
    ]
    run = subprocess.run(["clang-tidy-22", *options, file, "--", *flags], capture_output=True, text=True, check=False)
    return "" if run.returncode == 0 else run.stdout or run.stderr or f"clang-tidy failed on {file}\n"


def check(batch: Batch) -> list[str]:
    if len(batch.files) > 1:
        with tempfile.NamedTemporaryFile("w", suffix=batch.files[0].suffix) as joined:
            joined.writelines(f'#include "{file}"\n' for file in batch.files)
            joined.flush()
            if not (findings := findings_in(Path(joined.name), batch.flags)):
                return []
        if "clang-diagnostic-error" not in findings:
            return [findings]
    return [findings for file in batch.files if (findings := findings_in(file, batch.flags))]


def main() -> int:
    batches = batches_of([Path(word).resolve() for word in sys.argv[1:]] or [ROOT])
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(check, batches):
            print(*findings, sep="", end="", flush=True)
            failed = failed or bool(findings)
    print(f"clang-tidy checked {sum(len(batch.files) for batch in batches)} files in {len(batches)} batches")
    return 1 if failed or not batches else 0


if __name__ == "__main__":
    sys.exit(main())

"""Timing other tools, where they are installed. Each function returns (seconds, answer)."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

PEERS_DIRECTORY = Path(__file__).parent
MEMO_PYTHON = os.environ.get("MEMO_PYTHON")
WEBPPL = shutil.which(os.environ.get("WEBPPL", "webppl"))

# Excludes compilation, and returns the fastest of several runs, each with empty caches.
_WEBPPL_TIMER = """
var timed = function (model) {
  var runs = repeat(5, function () {
    var start = process.hrtime()
    var answer = model()
    var elapsed = process.hrtime(start)
    return [elapsed[0] + elapsed[1] / 1e9, answer]
  })
  return JSON.stringify(_.minBy(runs, '0'))
}
"""


def _run_command(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def time_process(*command):
    times = []
    for _ in range(3):
        start = perf_counter()
        output = _run_command(*command)
        times.append(perf_counter() - start)
    return min(times), float(output)


def time_memo():
    return time_process(MEMO_PYTHON, PEERS_DIRECTORY / "scalar_stress.memo")


def time_webppl(name, data):
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "model.wppl")
        model = (PEERS_DIRECTORY / f"{name}.wppl").read_text()
        program.write_text(f"var data = {json.dumps(data)}\n{_WEBPPL_TIMER}\n{model}")
        return tuple(json.loads(_run_command(WEBPPL, program).splitlines()[-1]))

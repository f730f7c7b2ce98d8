"""python -m benchmarks [KEYWORD ...] runs every benchmark, or those that match a keyword."""

import sys

from tabulate import tabulate

from benchmarks.comparisons import is_same_answer, list_benchmarks
from benchmarks.measuring import TIMEOUT_SECONDS, is_selected, measure_in_subprocess

HEADERS = ["work", "baseline", "ours, ms", "MB", "theirs, ms", "MB", "ratio", "target", "answers"]


def run_benchmark(benchmark):
    """Return the cells of the benchmark's row, and whether it failed."""
    result = measure_in_subprocess(benchmark.task)
    cells = [
        benchmark.title,
        benchmark.baseline_name,
        f"{result.seconds * 1000:,.1f}",
        f"{result.megabytes:.0f}",
    ]
    if benchmark.baseline_task is None:
        return [*cells, "not installed"], False
    baseline = measure_in_subprocess(benchmark.baseline_task)
    speedup = baseline.seconds / result.seconds
    speedup_text = f"{speedup:,.0f}" if speedup > 20 else f"{speedup:.2g}"
    target_text = f"{benchmark.target_speedup:g}"
    if speedup < benchmark.target_speedup:
        target_text += " missed"
    cells.append(f"{baseline.seconds * 1000:,.1f}")
    if baseline.seconds >= TIMEOUT_SECONDS:
        return [*cells, "", f">{speedup_text}", target_text, "stopped"], result.answer is None
    has_answers = result.answer is not None and baseline.answer is not None
    is_same = has_answers and is_same_answer(result.answer, baseline.answer, benchmark.tolerance)
    verdict = "same" if is_same else "DIFFERENT"
    return [*cells, f"{baseline.megabytes:.0f}", speedup_text, target_text, verdict], not is_same


def main(keywords):
    rows, has_failure = [], False
    for benchmark in list_benchmarks():
        if is_selected(f"{benchmark.title} {benchmark.baseline_name}", keywords):
            print(f"{benchmark.title}, against {benchmark.baseline_name}", file=sys.stderr)
            row, has_failed = run_benchmark(benchmark)
            rows.append(row)
            has_failure |= has_failed
    print(tabulate(rows, HEADERS, disable_numparse=True))
    return has_failure


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""lvwb's own cost at 2,000 and 20,000 rows: `python -m benchmarks.classify_scaling`.

A scripted engine answers at once, so this times reading, the journal, scoring and saving.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.support.classify import classifying, plan, write_rows
from tests.support.scripted import Script, finish


def cpu_seconds(rows: int, classes: int) -> tuple[float, float]:
    """Return the time of this process so far, and that of the run alone."""
    names = [f"topic {number}" for number in range(classes)]
    with tempfile.TemporaryDirectory() as home:
        os.environ["LVWB_HOME"] = home
        data = write_rows(Path(home), rows, names)
        began = time.process_time()
        finish(plan(data, shots=5, target_precision=0.9), Script(classifying()))
        return time.process_time(), time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--classes", type=int, default=5)
    classes = parser.parse_args().classes
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # a new process for each size
        times = list(pool.map(cpu_seconds, (2_000, 20_000), (classes, classes)))
    for title, few, many in zip(("Whole process", "Run alone"), *times, strict=True):
        print(f"{title}: {few:.2f} s, then {many:.2f} s: {many / few:.1f}x the time")


if __name__ == "__main__":
    main()

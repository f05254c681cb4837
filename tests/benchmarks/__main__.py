"""Runs every benchmark, or those that are named, each in a process of its own.

pip install -e ".[dev,peers]"
python -m tests.benchmarks [NAME ...]

`everyday` and `repairs` need a real model, and are run by themselves.
"""

import subprocess
import sys
from pathlib import Path

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py"))
NAMES.remove("repairs")

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"\n=== {name} ===", flush=True)
    if subprocess.call([sys.executable, "-m", f"tests.benchmarks.{name}"]):
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)

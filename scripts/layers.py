"""Checks that each folder of the product includes only those above it in the layout."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ORCHESTRATOR = ["store", "validation", "remediation", "fleet", "server", "lab", "cli"]
# Those of one row do not know of each other.
LAYERS = [
    ["platform"], ["nvidia"], ["results"], ["health"], ["harness"],
    ["gpu-tests", "nccl-tests", "host-tests", "ib-tests", "storage-tests"],
    *([f"orchestrator/{name}"] for name in ORCHESTRATOR),
]
RANKS = {folder: rank for rank, folders in enumerate(LAYERS) for folder in folders}
FOR_TESTS = re.compile(r"(_test|_fuzz|_bench|testing)\.[ch]pp$")


def faults_in(file: Path, folder: str) -> list[str]:
    faults = []
    for number, line in enumerate(file.read_text().splitlines(), 1):
        for other, rank in RANKS.items():
            if line.startswith(f'#include "{other}/') and other != folder and rank >= RANKS[folder]:
                faults.append(f"{file.relative_to(ROOT)}:{number}: {folder} may not use {other}")
    return faults


def main() -> int:
    faults = [
        fault
        for folder in RANKS
        for file in sorted((ROOT / folder).rglob("*.[ch]pp"))
        if not FOR_TESTS.search(file.name) and "node_modules" not in file.parts
        for fault in faults_in(file, folder)
    ]
    print("\n".join(faults) or "Each folder uses only those above it")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

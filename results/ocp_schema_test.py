"""Validates a run's OCP lines: ocp_schema_test.py SCHEMA_FOLDER FILE."""

import json
import sys
from pathlib import Path

import jsonschema

BASE = "https://github.com/opencomputeproject/ocp-diag-core/"


def main() -> int:
    schemas = [json.loads(path.read_text()) for path in Path(sys.argv[1]).glob("*.json")]
    store = {schema["$id"]: schema for schema in schemas}
    root = store[BASE + "output"]
    resolver = jsonschema.RefResolver.from_schema(root, store=store)
    validator = jsonschema.Draft202012Validator(root, resolver=resolver)
    lines = [json.loads(line) for line in Path(sys.argv[2]).read_text().split("\n")[:-1]]
    faults = [
        f"line {number + 1}: {error.message}"
        for number, line in enumerate(lines)
        for error in validator.iter_errors(line)
    ]
    if [line.get("sequenceNumber") for line in lines] != list(range(len(lines))):
        faults.append("the sequence numbers have a gap")
    if "schemaVersion" not in lines[0] or "testRunEnd" not in lines[-1].get("testRunArtifact", {}):
        faults.append("the run lacks its first or last line")
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

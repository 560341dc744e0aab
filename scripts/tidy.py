"""Runs clang-tidy on each translation unit, unless it has passed with the same content before.

Usage: tidy.py BUILD [SOURCE...]
"""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "requal-lint"
LIMIT_S = 3000  # it may run at the lowest priority
# To follow every path through every library that is called would take most of an hour.
ANALYSIS = ["-Xclang", "-analyzer-config", "-Xclang", "mode=shallow,max-nodes=20000"]
# The compiler finds these at no cost, where clang-tidy's own check takes a quarter of its time.
WARNINGS = ["-Wreserved-identifier", "-Wno-reserved-macro-identifier"]
OWN_INCLUDE = re.compile(rb'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]
    common_header: Path | None  # what GCC precompiles for it


@dataclass(frozen=True)
class Tools:
    tidy: str
    compiler: str


def find_tools() -> Tools:
    """Version 22 leaves system headers alone, and so takes under half the time that 19 does."""
    folder = CACHE.with_name("requal-clang-22")
    is_whole = folder / "installed"
    if not is_whole.exists() and shutil.which("micromamba"):
        packages = ["clang-tools=22", "clang-22"]
        install = ["micromamba", "create", "-q", "-y", "-p", str(folder), "-c", "conda-forge"]
        if subprocess.run(["timeout", "600", *install, *packages]).returncode == 0:
            is_whole.touch()
    if is_whole.exists():
        return Tools(str(folder / "bin/clang-tidy"), str(folder / "bin/clang++-22"))
    return Tools("clang-tidy-19", "clang++-19")


def read_unit(source: str, command: str) -> Unit:
    words = shlex.split(command)
    words = words[1:words.index("-o")]
    header = None
    if "-Winvalid-pch" in words:
        first = words.index("-Winvalid-pch")
        header = Path(words[first + 2])
        del words[first:first + 3]
    if any(word.startswith(("-m", "-fPIC", "-ffp")) for word in words):
        header = None  # Clang refuses one that was made for other flags
    flags = tuple(word for word in words if not re.match(r"-O|-[fW].*pch", word))
    return Unit(Path(source), flags, header)


def sources_in(file: str) -> list[str]:
    """A unity build compiles several files as one. Each is linted alone, so it must stand alone."""
    if Path(file).parent.name != "Unity":
        return [file]
    return [name.decode() for name in OWN_INCLUDE.findall(Path(file).read_bytes())]


def read_units(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    units = [read_unit(source, each["command"])
             for each in entries for source in sources_in(each["file"])]
    return [unit for unit in units if build not in unit.source.parents]


@functools.cache
def own_files(file: Path) -> frozenset[Path]:
    """The file, and all that it includes from this project."""
    names = [name.decode() for name in OWN_INCLUDE.findall(file.read_bytes())]
    included = [folder / name for name in names for folder in (ROOT, file.parent)]
    return frozenset([file]).union(*(own_files(each) for each in included if each.is_file()))


def read_settings(tools: Tools) -> bytes:
    """What every result depends on. The packages' versions stand for the system's headers."""
    version = subprocess.check_output([tools.tidy, "--version"]).split(b"Default target")[0]
    listed = subprocess.check_output(["dpkg-query", "--show", "lib*-dev"]).splitlines(True)
    # Only the fuzzers need this package, and it has no header that the code reads.
    packages = b"".join(line for line in listed if not line.startswith(b"libclang-rt-19"))
    return version + packages + (ROOT / ".clang-tidy").read_bytes()


def mark_of_pass(unit: Unit, settings: bytes) -> Path:
    """Named for the content, wherever the checkout is."""
    flags = shlex.join([*unit.flags, *ANALYSIS, *WARNINGS]).replace(str(ROOT), "").encode()
    texts = [file.read_bytes() for file in sorted(own_files(unit.source))]
    return CACHE / hashlib.sha256(b"\0".join([settings, flags, *texts])).hexdigest()


def precompile(header: Path, tools: Tools) -> Path:
    """Clang cannot read GCC's precompiled header, so it gets one of its own."""
    output = header.with_suffix(".clang")
    subprocess.run(
        [tools.compiler, "-std=c++20", "-D_GLIBCXX_ASSERTIONS", "-DFMT_SHARED", "-w",
         "-fpch-instantiate-templates", "-x", "c++-header", header, "-o", output],
        check=True, timeout=LIMIT_S,
    )
    return output


def lint(unit: Unit, tools: Tools, precompiled: dict[Path, Path], mark: Path) -> bool:
    flags = [*unit.flags, *ANALYSIS, *WARNINGS]
    if unit.common_header:
        flags += ["-include-pch", str(precompiled[unit.common_header])]
    result = subprocess.run(
        [tools.tidy, "--quiet", unit.source, "--", *flags],
        capture_output=True, text=True, timeout=LIMIT_S,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    named = {Path(name).resolve() for name in sys.argv[2:]}
    CACHE.mkdir(parents=True, exist_ok=True)
    tools = find_tools()
    settings = read_settings(tools)
    units = [unit for unit in read_units(build) if not named or unit.source in named]
    marks = {unit: mark_of_pass(unit, settings) for unit in units}
    due = [unit for unit in units if not marks[unit].exists()]
    headers = {unit.common_header for unit in due if unit.common_header}
    precompiled = {header: precompile(header, tools) for header in headers}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda unit: lint(unit, tools, precompiled, marks[unit]), due))
    faulty = passed.count(False)
    print(f"{tools.tidy}: {len(units) - faulty} of {len(units)} files are clean")
    return 0 if units and faulty == 0 else 1


if __name__ == "__main__":
    sys.exit(main())

"""What the checks share: building poolbench, running it, and reading its files."""

import csv
import itertools
import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_scratch = tempfile.TemporaryDirectory()
_names = itertools.count()


def _build():
    command = "cargo build --release --quiet --package poolbench --bins --example service --message-format json"
    built = subprocess.run(command.split(), cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    messages = map(json.loads, built.stdout.splitlines())
    return {it["target"]["name"]: it["executable"] for it in messages if it.get("executable")}


PROGRAMS = _build()


def scratch(suffix=""):
    """A path that is not in use, and is removed at the end."""
    return Path(_scratch.name, f"{next(_names)}{suffix}")


def written(text, suffix):
    path = scratch(suffix)
    path.write_text(text)
    return path


def run(program, *words, exits=(0,), before=()):
    """Runs one of the built programs. A word that is text may hold several."""
    words = [part for word in words for part in (word.split() if isinstance(word, str) else [str(word)])]
    ended = subprocess.run([*before, PROGRAMS[program], *words], capture_output=True, text=True)
    if ended.returncode not in exits:
        sys.exit(f"{program} {' '.join(words)} exited with {ended.returncode}:\n{ended.stdout}{ended.stderr}")
    return ended


def poolbench(*words, **options):
    """Returns the results folder, and how the command ended."""
    out = scratch()
    return out, run("poolbench", *words, "--out", out, **options)


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def advice(folder):
    return tomllib.loads((folder / "pool.toml").read_text())


def conclude(passed, summary):
    print(f"\n{'Passed' if passed else 'FAILED'}: {summary}")
    sys.exit(0 if passed else 1)

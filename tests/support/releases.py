"""The source of a released version, from the repository's history."""

import json
import os
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

ROOT = Path(__file__).parents[2]
COMMITS = {"0.1.0": "f375337", "0.2.0": "d837278"}


def unpack(version, folder):
    """Raises `CalledProcessError` where there is no history, as in a source archive."""
    command = ["git", "archive", COMMITS[version], "eventstore", "migrations"]
    subprocess.run(["tar", "-x"], input=subprocess.check_output(command, cwd=ROOT), cwd=folder)
    return Path(folder)


def start(tree, script, *arguments):
    """Run a script on the library in `tree`, with JSON arguments and pipes for text."""
    command = [sys.executable, "-P", str(script), *map(json.dumps, arguments)]
    environment = os.environ | {"PYTHONPATH": str(tree)}
    return subprocess.Popen(command, env=environment, stdin=PIPE, stdout=PIPE, text=True)

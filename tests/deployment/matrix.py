"""Run the tests on the oldest and the newest supported PostgreSQL and Python.

What this machine lacks comes from conda-forge, into a temporary folder, if micromamba is on PATH.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from eventstore._embedded.account import Account
from eventstore._embedded.binaries import find_binaries
from eventstore._embedded.folder import short_temporary_folder
from eventstore._model.errors import Unavailable
from tests.support.servers import Cluster

ROOT = Path(__file__).parents[2]
POSTGRES, PYTHONS = (14, 18), ("3.11", "3.13")
QUICK = ["tests/core", "tests/chaos/test_run.py"]
FULL = ["tests/core", "tests/chaos", "tests/faults", "tests/deployment"]


def from_conda_forge(package, version, scratch):
    if not shutil.which("micromamba"):
        sys.exit(f"Install {package} {version}, or put micromamba on PATH to have it fetched.")
    prefix = scratch / f"{package}-{version}"
    command = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
    subprocess.run([*command, "--prefix", prefix, f"{package}={version}"], check=True, umask=0o022)
    return prefix / "bin"


def postgres_programs(major, scratch):
    try:
        return find_binaries(Account.choose(), scratch, major)
    except Unavailable:
        return from_conda_forge("postgresql", major, scratch)


def python_with_dependencies(version, scratch):
    if sys.version.startswith(f"{version}."):
        return sys.executable
    found = subprocess.run(
        ["sh", "-c", f"python{version} -c 'import sys; print(sys.executable)'"],
        env=os.environ | {"PYENV_VERSION": version},
        capture_output=True,
        text=True,
    ).stdout.strip()
    python = found or from_conda_forge("python", version, scratch) / "python"
    venv = scratch / f"venv-{version}"
    install = ["make", "--silent", "install", f"VENV={venv}", f"UV_PYTHON={python}"]
    subprocess.run(install, cwd=ROOT, check=True)
    return venv / "bin" / "python"


def passes(python, bindir, tests):
    with Cluster({"max_connections": 300, "fsync": "off"}, bindir=bindir) as cluster:
        server = {"EVENTSTORE_TEST_URL": cluster.url, "EVENTSTORE_TEST_BINDIR": str(bindir)}
        command = [python, "-m", "pytest", "-q", *tests]
        return subprocess.run(command, cwd=ROOT, env=os.environ | server).returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.deployment.matrix", description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="each version once; the core and a short chaos run"
    )
    options, for_pytest = parser.parse_known_args()
    pairs = (zip if options.quick else itertools.product)(POSTGRES, PYTHONS)
    tests = [*(QUICK if options.quick else FULL), *for_pytest]

    results = {}
    with tempfile.TemporaryDirectory(prefix="matrix-", dir=short_temporary_folder()) as name:
        scratch = Path(name)
        scratch.chmod(0o755)  # Under root, the server runs as another user.
        bindirs = {major: postgres_programs(major, scratch) for major in POSTGRES}
        pythons = {version: python_with_dependencies(version, scratch) for version in PYTHONS}
        for major, version in pairs:
            pair = f"PostgreSQL {major}, Python {version}"
            print(f"\n{pair}", flush=True)
            results[pair] = passes(pythons[version], bindirs[major], tests)
    for pair, passed in results.items():
        print(f"{pair}: {'passed' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

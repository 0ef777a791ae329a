"""Creating the cluster and starting its supervisor."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from eventstore._embedded import supervisor
from eventstore._embedded.account import Account
from eventstore._embedded.binaries import find_binaries
from eventstore._embedded.folder import Folder, socket_folder
from eventstore._embedded.locks import FileLock
from eventstore._model.errors import Unavailable

INITDB_OPTIONS = ("--username=postgres", "--encoding=UTF8", "--locale=C", "--data-checksums")

_PORT = 5432  # Only names the socket file.
SOCKET = f".s.PGSQL.{_PORT}"

# Given on the command line, where no configuration file can weaken them.
_FIXED_SETTINGS = {
    "listen_addresses": "",
    "port": str(_PORT),
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "full_page_writes": "on",
    "synchronous_commit": "on",
}

_DEFAULT_SETTINGS = """
max_connections = 300             # Every attached process has a pool of its own.
log_min_error_statement = panic   # Failed statements may hold content; keep it out of the log.
log_error_verbosity = terse
log_checkpoints = off
"""


def url_for(runtime: Path) -> str:
    host = quote(str(socket_folder(runtime)))
    return f"postgresql://postgres@/postgres?host={host}&port={_PORT}"


def launch(folder: Folder, supervisor_lock: FileLock) -> None:
    """Start a supervisor, which takes over the held `supervisor_lock`."""
    account = Account.for_data(folder.data)
    major = folder.major_version()
    runtime = folder.make_runtime()
    binaries = find_binaries(account, runtime, major)
    if major is None:
        _create_cluster(folder, account, binaries)
    sockets = socket_folder(runtime)
    account.make_folder(sockets)
    if folder.log.exists():
        folder.log.replace(folder.log.with_name("previous.log"))
    with (
        account.route_to(folder.data) as (data_name, data_descriptor),
        account.route_to(sockets) as (sockets_name, sockets_descriptor),
        folder.log.open("ab") as log,
    ):
        settings = _FIXED_SETTINGS | {"unix_socket_directories": sockets_name}
        if sys.platform == "darwin":  # There, a plain fsync stops at the drive's cache.
            settings["wal_sync_method"] = "fsync_writethrough"
        options = [f"--{name}={value}" for name, value in settings.items()]
        plan = supervisor.Plan(
            command=[str(binaries / "postgres"), "-D", data_name, *options],
            process_options=account.process_options(),
            descriptors=[data_descriptor, sockets_descriptor],
            users_lock=str(folder.lock("users")),
            postgres_lock=str(folder.lock("postgres")),
            started_pid=str(folder.started_pid),
            postmaster_pid=str(folder.data / "postmaster.pid"),
            socket_lock=str(sockets / f"{SOCKET}.lock"),
            runtime=str(runtime),
        )
        subprocess.run(
            [sys.executable, "-I", "-S", supervisor.__file__],
            input=json.dumps(plan).encode(),
            stdout=log,
            stderr=log,
            cwd="/",
            pass_fds=[supervisor_lock.descriptor, *plan["descriptors"]],
            start_new_session=True,  # Out of reach of the terminal's Ctrl-C and hang-up.
        )


def _create_cluster(folder: Folder, account: Account, binaries: Path) -> None:
    """Build it aside and rename it, so that an interruption leaves no half-made cluster."""
    draft = folder.home / "data.new"
    shutil.rmtree(draft, ignore_errors=True)
    account.make_folder(draft)
    with FileLock(folder.lock("postgres")) as lock, account.route_to(draft) as (name, descriptor):
        lock.acquire()
        result = account.run(
            binaries / "initdb",
            *INITDB_OPTIONS,
            "--auth-local=trust",  # The socket's folder admits its owner only.
            "--auth-host=reject",
            f"--pgdata={name}",
            pass_fds=[descriptor, lock.descriptor],
        )
    if result.returncode != 0:
        raise Unavailable(f"Could not create a database in {str(folder.home)!r}: {result.stderr}")
    with (draft / "postgresql.conf").open("a") as configuration:
        configuration.write(_DEFAULT_SETTINGS)
    _flush(draft / "postgresql.conf")
    draft.rename(folder.data)
    for path in (folder.home, folder.home.parent):
        _flush(path)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

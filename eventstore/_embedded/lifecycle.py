"""Joining and leaving a folder's server. Four file locks say who is alive:

gate        held while one user joins or leaves
users       shared by the attached users; the supervisor takes it whole to shut down
supervisor  held by the supervisor
postgres    inherited by initdb and by every process of the server
"""

import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from psycopg import pq

from eventstore._embedded.folder import Folder, socket_folder
from eventstore._embedded.launch import SOCKET, launch, url_for
from eventstore._embedded.locks import FileLock, patiently
from eventstore._model.errors import Unavailable


def join(folder: Folder) -> tuple[str, Callable[[], None]]:
    """Return the server's URL and the function that leaves it."""
    try:
        with ExitStack() as on_failure:
            users = FileLock(folder.lock("users"))
            leave = partial(_leave, folder, users)
            on_failure.callback(users.close)
            with FileLock(folder.lock("gate")) as gate:
                gate.acquire()
                users.acquire(shared=True)
                on_failure.callback(leave)
                url = _await_server(folder)
            on_failure.pop_all()
    except OSError as error:
        raise Unavailable(f"Could not start the embedded server: {error}") from error
    return url, leave


def _await_server(folder: Folder) -> str:
    launched = False
    attempts = patiently(f"the embedded server to start; see {str(folder.log)!r}")
    while True:
        next(attempts)
        with FileLock(folder.lock("supervisor")) as supervisor:
            if supervisor.try_acquire():
                if launched:
                    reason = "\n".join(folder.log.read_text(errors="replace").splitlines()[-10:])
                    raise Unavailable(f"The embedded server did not start:\n{reason}")
                _end_orphans(folder)
                launch(folder, supervisor)
                launched = True
            elif runtime := folder.runtime():
                url = url_for(runtime)
                # The empty hostaddr keeps PGHOSTADDR from sending the probe elsewhere.
                if pq.PGconn.ping(f"{url}&hostaddr=&connect_timeout=2".encode()) == pq.Ping.OK:
                    return url
            elif not _frees_soon(supervisor):
                raise Unavailable(
                    f"The server of {str(folder.home)!r} is running, but its socket is not in "
                    "this temporary folder. Is another container or service using the data?"
                )


def _frees_soon(supervisor: FileLock) -> bool:
    """An exiting supervisor's locks are not all freed in the same instant."""
    attempts = zip(range(100), patiently("the supervisor to exit"), strict=False)
    return any(supervisor.try_acquire() for _ in attempts)


def _leave(folder: Folder, users: FileLock) -> None:
    # If the folder was deleted there is nothing to wait on, and the supervisor stops unwatched.
    with users, suppress(FileNotFoundError), FileLock(folder.lock("gate")) as gate:
        gate.acquire()
        users.close()
        if _has_users(folder):
            return
        with FileLock(folder.lock("supervisor")) as supervisor:
            supervisor.acquire()
            _end_orphans(folder)
            folder.remove_runtime()


def _has_users(folder: Folder) -> bool:
    with FileLock(folder.lock("users")) as probe:
        # If it cannot even be shared, its holder is the supervisor, shutting down.
        return not probe.try_acquire() and probe.try_acquire(shared=True)


def _end_orphans(folder: Folder) -> None:
    """Wait for whatever a killed supervisor left running. Only Linux stops it unasked."""
    with FileLock(folder.lock("postgres")) as postgres:
        for _ in patiently(f"the last processes of the server of {str(folder.home)!r} to end"):
            if postgres.try_acquire():
                return
            with suppress(OSError, ValueError):
                if (pid := int(folder.started_pid.read_text())) == _listener(folder):
                    os.kill(pid, signal.SIGINT)


def _listener(folder: Folder) -> int | None:
    """The process that listens on the server's socket. An id in a file may have been reused."""
    if (runtime := folder.runtime()) is None:
        return None
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        probe.connect(str(socket_folder(runtime) / SOCKET))
        if sys.platform == "darwin":
            return probe.getsockopt(0, 2) or None  # SOL_LOCAL and LOCAL_PEERPID.
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED) or None  # Its first field.

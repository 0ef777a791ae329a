"""The process that outlives any one user: it runs PostgreSQL until the last of them has gone.

This is a script, with its plan as JSON on standard input and the server's log as its output. It
imports only the standard library, so that it starts at once and stays small.
"""

import ctypes
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

_POLL_SECONDS = 0.05
_SHUTDOWN_SECONDS = 60
_PR_SET_PDEATHSIG = 1


class Plan(TypedDict):
    command: list[str]
    process_options: dict[str, Any]
    descriptors: list[int]
    users_lock: str
    postgres_lock: str
    started_pid: str
    postmaster_pid: str
    socket_lock: str
    runtime: str


def supervise(plan: Plan) -> None:
    users = os.open(plan["users_lock"], os.O_RDWR)
    # systemd-tmpfiles leaves a locked folder alone, however old it is.
    fcntl.flock(os.open(plan["runtime"], os.O_RDONLY), fcntl.LOCK_SH)
    server = _start(plan)
    try:
        while not _deserted(users):
            status = server.poll()
            if status is None:
                time.sleep(_POLL_SECONDS)
            elif status == -signal.SIGKILL:
                server = _start(plan)
            else:
                return  # It could not start, or was told to stop: a restart would not help.
    finally:
        _stop(server)
    shutil.rmtree(plan["runtime"], ignore_errors=True)


def _deserted(users: int) -> bool:
    """Once true, the lock is ours until we exit, which holds newcomers back meanwhile."""
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _start(plan: Plan) -> subprocess.Popen[bytes]:
    with open(plan["postgres_lock"], "rb+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Waits for the last backend of a killed server.
        _remove_stale_files(plan)
        server = subprocess.Popen(
            plan["command"],
            stdin=subprocess.DEVNULL,
            pass_fds=[lock.fileno(), *plan["descriptors"]],
            preexec_fn=_stop_when_orphaned,
            **plan["process_options"],
        )
    Path(plan["started_pid"]).write_text(str(server.pid))
    return server


def _remove_stale_files(plan: Plan) -> None:
    """PostgreSQL takes a dead server for alive if its id was reused, as in a restarted container.

    The lock proves that the server we started is gone. One started by hand keeps its file.
    """
    Path(plan["socket_lock"]).unlink(missing_ok=True)
    pid_file = Path(plan["postmaster_pid"])
    with suppress(FileNotFoundError):
        if pid_file.read_bytes().partition(b"\n")[0] == Path(plan["started_pid"]).read_bytes():
            pid_file.unlink()


def _stop_when_orphaned() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGINT))


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.send_signal(signal.SIGINT)  # Fast shutdown: roll back, checkpoint, exit.
    try:
        server.wait(_SHUTDOWN_SECONDS)
    except subprocess.TimeoutExpired:
        server.send_signal(signal.SIGQUIT)  # Immediate shutdown: the next start replays the WAL.
        server.wait()


def main() -> None:
    plan = json.load(sys.stdin)
    if os.fork():  # Leaves the user no child process to reap.
        os._exit(0)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    supervise(plan)


if __name__ == "__main__":
    main()

"""Users of an embedded server, each in a process of its own, and what tests observe of them."""

import multiprocessing
import os
import shutil
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil
import psycopg

from eventstore._embedded import EmbeddedServer, binaries, lifecycle, supervisor
from eventstore._embedded.account import Account
from eventstore._embedded.folder import Folder

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload([__name__])


@dataclass
class Machine:
    """Who the client is and which binaries it finds. The default is the test's own situation."""

    user: Account | None = None
    public: Path | None = None  # Where `user` can read.
    package: Path | None = None  # If given, the only binaries.

    def enter(self):
        if self.package:
            binaries.system_folders = list
            binaries.packaged_folders = lambda: [self.package]
        if self.user and not self.user.is_caller:
            # The checkout and its Python may be closed to this user.
            sys.executable = python_for(self.user)
            supervisor.__file__ = shutil.copy(supervisor.__file__, self.public)
            os.chmod(supervisor.__file__, 0o644)
            become(self.user)


@cache
def python_for(user):
    for python in (sys.executable, "/usr/bin/python3", "/usr/local/bin/python3"):
        with suppress(OSError):
            if user.run(python, "-c", "pass").returncode == 0:
                return python
    raise RuntimeError(f"No Python that uid {user.uid} can run")


def become(user):
    os.setgroups([])
    os.setgid(user.gid)
    os.setuid(user.uid)


class Client:
    def __init__(self, machine):
        self._pipe, theirs = processes.Pipe()
        self.process = processes.Process(target=_serve, args=(theirs, machine))
        self.process.start()
        theirs.close()

    def send(self, function, *args):
        self._pipe.send((function, args))

    def receive(self):
        result = self._pipe.recv()
        if isinstance(result, Exception):
            raise result
        return result

    def call(self, function, *args):
        self.send(function, *args)
        return self.receive()

    def kill(self):
        self.process.kill()
        self.process.join()
        self._pipe.close()


def _serve(pipe, machine):
    machine.enter()
    while True:
        function, args = pipe.recv()
        try:
            pipe.send(function(*args))
        except Exception as error:
            pipe.send(error)


_attached = []


def attach(path):
    _attached.append(EmbeddedServer.attach(path))
    return _attached[-1].url


def detach():
    _attached.pop().detach()


def fork_child_that_detaches():
    """Return the id of a child that has tried to detach, and lives on until it is killed."""
    done, report = os.pipe()
    if child := os.fork():
        os.read(done, 1)
        return child
    try:
        detach()
        os.write(report, b".")
        time.sleep(60)
    finally:
        os._exit(0)


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def postmaster(path):
    pid_file = Path(path, "embedded-postgres/data/postmaster.pid")
    return psutil.Process(int(pid_file.read_text().splitlines()[0]))


def server_processes(path):
    """The supervisor, the postmaster and its children, proven to be this folder's own.

    Tests signal them. A pid file may be stale, and an orphan's parent is init.
    """
    server = postmaster(path)
    parent = server.parent()
    assert parent.cmdline()[-1:] == [supervisor.__file__], f"{parent} is not a supervisor"
    lock = str(Folder.claim(path).lock("supervisor"))
    assert lock in [file.path for file in parent.open_files()], f"{parent} serves another folder"
    assert os.getsid(parent.pid) != os.getsid(0)
    return [parent, server, *server.children()]


def stays_up(path, url):
    """Whether the server is still wanted, and still there once its supervisor has looked."""
    server = postmaster(path)
    wanted = lifecycle._has_users(Folder.claim(path))
    time.sleep(4 * supervisor._POLL_SECONDS)
    return wanted and sql(url, "SELECT true") and alive(server)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition):
    deadline = time.monotonic() + 30
    while True:
        with suppress(psycopg.OperationalError):
            if condition():
                return
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def all_end(server):
    eventually(lambda: not any(map(alive, server)))

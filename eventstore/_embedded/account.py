"""The operating-system user that runs the server, which PostgreSQL will not let be root."""

import os
import pwd
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from eventstore._model.errors import Unavailable

_UNPRIVILEGED_USERS = ("postgres", "nobody", "daemon")
_DESCRIPTORS = Path("/proc/self/fd")
_LONGEST_PLAIN_PATH = 80  # Leaves room for a socket's name, the tightest limit.


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def choose(cls) -> Self:
        """The caller, or for root an unprivileged user that exists already."""
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        for name in _UNPRIVILEGED_USERS:
            with suppress(KeyError):
                user = pwd.getpwnam(name)
                if user.pw_uid != 0:
                    return cls(user.pw_uid, user.pw_gid)
        raise Unavailable(
            "PostgreSQL does not run as root, and this system has none of the users "
            f"{', '.join(_UNPRIVILEGED_USERS)}. Run as an ordinary user."
        )

    @classmethod
    def for_data(cls, data: Path) -> Self:
        """Whoever owns the data, so that it never has to change hands."""
        if os.geteuid() == 0 and data.exists():
            status = data.stat()
            if status.st_uid != 0:
                return cls(status.st_uid, status.st_gid)
        return cls.choose()

    @property
    def is_caller(self) -> bool:
        return self.uid == os.geteuid()

    def process_options(self) -> dict[str, Any]:
        """Arguments for `subprocess` that run a program as this user, free of PG* variables."""
        kept = ("PATH", "TZ", "LD_LIBRARY_PATH")
        environment = {name: os.environ[name] for name in kept if name in os.environ}
        options: dict[str, Any] = {"cwd": "/", "env": environment | {"LC_ALL": "C"}}
        if not self.is_caller:
            options |= {"user": self.uid, "group": self.gid, "extra_groups": []}
        return options

    def run(
        self, *command: str | Path, pass_fds: Sequence[int] = ()
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            pass_fds=pass_fds,
            **self.process_options(),
        )

    def make_folder(self, path: Path) -> None:
        path.mkdir(mode=0o700, exist_ok=True)
        if not self.is_caller:
            os.chown(path, self.uid, self.gid)

    @contextmanager
    def route_to(self, folder: Path) -> Iterator[tuple[str, int]]:
        """Yield a name by which this user's programs reach `folder`, and a descriptor to pass.

        A name under /proc/self/fd leads straight to the folder. So root's server works below
        /root, or any other closed folder, without a change to the permissions on the way.
        """
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if self.is_caller and len(bytes(folder)) <= _LONGEST_PLAIN_PATH:
                yield str(folder), descriptor
            elif _DESCRIPTORS.is_dir():
                yield str(_DESCRIPTORS / str(descriptor)), descriptor
            elif self.is_caller:
                yield str(folder), descriptor
            else:
                raise Unavailable(
                    "As root, the embedded server needs Linux's /proc. Run as an ordinary user."
                )
        finally:
            os.close(descriptor)

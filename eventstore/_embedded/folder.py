"""Where the embedded server keeps its files."""

import os
import re
import shutil
import stat
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from eventstore._model.errors import InvalidInput

_HOME = "embedded-postgres"
_HARMLESS_ENTRIES = {"lost+found", ".DS_Store", ".gitignore", ".gitkeep"}


def default_path() -> Path:
    if chosen := os.environ.get("EVENTSTORE_DATA"):
        return Path(chosen)
    if sys.platform == "darwin":
        return Path("~/Library/Application Support/eventstore")
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "eventstore")


@dataclass(frozen=True)
class Folder:
    """A private subfolder of the user's folder, whose own permissions then do not matter."""

    home: Path

    @classmethod
    def claim(cls, path: str | os.PathLike[str] | None) -> Self:
        if path is not None and (not isinstance(path, str | os.PathLike) or path == ""):
            raise InvalidInput(f"The data folder must be a path, not {path!r}.")
        given = default_path() if path is None else path
        if "://" in str(given):
            raise InvalidInput("The embedded server takes a folder. Give a URL to Store() instead.")
        name = repr(os.fspath(given))
        try:
            root = Path(given).expanduser().resolve()
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            entries = set(os.listdir(root)) - _HARMLESS_ENTRIES
            if entries and _HOME not in entries:
                raise InvalidInput(
                    f"The folder {name} holds other files, such as {min(entries)!r}. "
                    "Give the embedded server a new or empty folder."
                )
            (root / _HOME).mkdir(mode=0o700, exist_ok=True)
            owner = (root / _HOME).lstat().st_uid
        except FileExistsError:
            raise InvalidInput(f"Cannot keep data in {name}: a file is in the way.") from None
        except (OSError, RuntimeError, ValueError) as error:
            raise InvalidInput(f"Cannot keep data in {name}: {error}") from None
        if owner != os.geteuid():
            raise InvalidInput(f"The data in {name} belongs to another user (uid {owner}).")
        return cls(root / _HOME)

    @property
    def data(self) -> Path:
        return self.home / "data"

    @property
    def log(self) -> Path:
        return self.home / "server.log"

    @property
    def started_pid(self) -> Path:
        """Holds the id of the last postmaster that a supervisor started."""
        return self.home / "started.pid"

    def lock(self, name: str) -> Path:
        return self.home / f"{name}.lock"

    def major_version(self) -> int | None:
        if not self.data.exists():
            return None
        try:
            return int((self.data / "PG_VERSION").read_text())
        except (FileNotFoundError, ValueError):
            raise InvalidInput(f"{str(self.data)!r} is damaged: no valid PG_VERSION.") from None

    def runtime(self) -> Path | None:
        """The temporary folder for the socket and any copied programs, if it is still ours."""
        try:
            path = Path((self.home / "runtime").read_text())
            status = path.lstat()
            ours = stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()
            # A copy of the data folder must not take over the original's socket.
            return path if ours and os.path.samefile(path / "home", self.home) else None
        except OSError:
            return None

    def make_runtime(self) -> Path:
        """Reuse the last one, so that the URL holds for users who outlive a server."""
        path = self.runtime()
        if path is None:
            path = Path(tempfile.mkdtemp(prefix="eventstore-", dir=short_temporary_folder()))
            (path / "home").symlink_to(self.home)
            (path / "private").mkdir(mode=0o700)
            path.chmod(0o711)  # Root's server runs its copied programs from here.
            (self.home / "runtime").write_text(str(path))
        return path

    def remove_runtime(self) -> None:
        if path := self.runtime():
            shutil.rmtree(path, ignore_errors=True)


def socket_folder(runtime: Path) -> Path:
    return runtime / "private" / "socket"


def short_temporary_folder() -> str:
    """A socket's path holds about 100 bytes, and libpq splits it at commas."""
    usual = tempfile.gettempdir()
    suits = re.fullmatch(r"[\w/.-]{1,40}", usual, re.ASCII) is not None
    return "/tmp" if os.access("/tmp", os.W_OK) or not suits else usual

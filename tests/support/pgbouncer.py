"""PgBouncer in transaction mode, in front of a server."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from eventstore._embedded.account import Account
from eventstore._embedded.folder import short_temporary_folder
from tests.support.servers import free_port
from tests.support.waiting import eventually

PROGRAM = shutil.which("pgbouncer", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")

CONFIGURATION = """
[databases]
pooled = {server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = {size}
server_round_robin = 1
"""


@contextmanager
def pgbouncer(url, size):
    """Yields the URL of a pooler that deals out `size` sessions in rotation."""
    account, port = Account.choose(), free_port()  # It refuses to run as root.
    server = " ".join(
        f"{name}='{value}'"
        for name, value in conninfo_to_dict(url).items()
        if name in ("host", "port", "dbname", "user", "password")
    )
    with tempfile.TemporaryDirectory(dir=short_temporary_folder()) as name:
        folder = Path(name)
        account.make_folder(folder)
        file = folder / "pgbouncer.ini"
        file.write_text(CONFIGURATION.format(server=server, port=port, size=size))
        file.chmod(0o644)
        with subprocess.Popen([PROGRAM, "--quiet", file], **account.process_options()) as process:
            try:
                eventually(lambda: process.poll() is not None or _listens(port))
                assert process.poll() is None, "PgBouncer did not start"
                yield f"postgresql://anyone@127.0.0.1:{port}/pooled"
            finally:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

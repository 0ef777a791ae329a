"""Real PostgreSQL servers for tests."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from eventstore._embedded import EmbeddedServer
from eventstore._embedded.account import Account
from eventstore._embedded.binaries import find_binaries
from eventstore._embedded.folder import short_temporary_folder
from eventstore._embedded.launch import INITDB_OPTIONS


@contextmanager
def database_url():
    """Yield EVENTSTORE_TEST_URL, else the URL of a container, else that of an embedded server."""
    if url := os.environ.get("EVENTSTORE_TEST_URL"):
        yield url
    elif docker_answers():
        from testcontainers.community.postgres import PostgresContainer

        container = PostgresContainer("postgres:17", driver=None)
        with container.with_command("postgres -c max_connections=300"):
            yield container.get_connection_url()
    else:
        with tempfile.TemporaryDirectory(prefix="eventstore-tests-") as folder:
            server = EmbeddedServer.attach(folder)
            try:
                yield server.url
            finally:
                server.detach()


def docker_answers():
    import docker

    try:
        with closing(docker.from_env(timeout=3)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    """A throwaway server on a loopback port, for tests that stop, break or copy their server.

        with Cluster({"max_connections": 20}) as cluster:    # created and started
            cluster.stop("immediate")
            cluster.start()
            dump = cluster.run("pg_dump", "--schema=eventstore").stdout

    `Cluster(standby_of=primary)` begins as a streaming replica. The programs come from `bindir`,
    else EVENTSTORE_TEST_BINDIR, else from where the embedded server finds them.
    """

    def __init__(self, settings=None, *, bindir=None, standby_of=None):
        self.account = Account.choose()
        self.folder = Path(tempfile.mkdtemp(prefix="eventstore-", dir=short_temporary_folder()))
        self.account.make_folder(self.folder)
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self.settings = dict(settings or {})  # Read at every start.
        self.standby_of = standby_of
        self.bindir = Path(
            bindir
            or (standby_of and standby_of.bindir)
            or os.environ.get("EVENTSTORE_TEST_BINDIR")
            or find_binaries(self.account, self.folder)
        )

    def __enter__(self):
        try:
            self.initdb()
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exc_info):
        self.close()

    @property
    def pid(self):
        return int((self.data / "postmaster.pid").read_text().splitlines()[0])

    def initdb(self):
        if self.standby_of:
            options = ("--write-recovery-conf", "--checkpoint=fast", "--no-sync")
            source = f"--dbname={self.standby_of.url}"
            self.run("pg_basebackup", source, *options, "-D", self.data, as_server=True)
        else:
            self.run("initdb", *INITDB_OPTIONS, "--auth=trust", "--no-sync", as_server=True)
            with (self.data / "postgresql.conf").open("a") as configuration:
                configuration.write("include 'test.conf'\n")

    def start(self):
        address = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
        }
        quoted = {
            name: str(value).replace("'", "''") for name, value in (address | self.settings).items()
        }
        file = self.data / "test.conf"
        file.write_text("".join(f"{name} = '{value}'\n" for name, value in quoted.items()))
        file.chmod(0o644)
        self.run("pg_ctl", "start", "--wait", "--log", self.log, as_server=True)

    def stop(self, mode="fast"):
        """`mode` is pg_ctl's: "smart", "fast", or "immediate", which acts like a crash."""
        self.run("pg_ctl", "stop", "--wait", "--mode", mode, as_server=True)

    def promote(self):
        self.run("pg_ctl", "promote", "--wait", as_server=True)

    def run(self, tool, *args, input=None, check=True, as_server=False):
        """Run one of PostgreSQL's programs, aimed at this server, and capture its output as text.

        `as_server` runs it as the owner of the data, which matters when the tests run as root.
        """
        caller = Account(os.geteuid(), os.getegid())
        options = (self.account if as_server else caller).process_options()
        options["cwd"] = self.folder
        options["env"] |= {
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self.port),
            "PGUSER": "postgres",
            "PGDATABASE": "postgres",
            "PGDATA": str(self.data),
        }
        command = [self.bindir / tool, *map(str, args)]
        result = subprocess.run(
            command, input=input or "", capture_output=True, encoding="utf-8", **options
        )
        if check and result.returncode != 0:
            log = self.log.read_text(errors="replace")[-2000:] if self.log.exists() else ""
            raise RuntimeError(f"{tool} failed:\n{result.stderr}\n{log}")
        return result

    def close(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate", as_server=True, check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

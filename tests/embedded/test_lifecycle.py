"""Sharing the server, and what is left when its users or its own processes die."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from eventstore._embedded import EmbeddedServer, binaries, lifecycle
from eventstore._embedded.account import Account
from eventstore._embedded.folder import Folder
from eventstore._embedded.locks import FileLock
from eventstore._model.errors import Unavailable
from tests.embedded.clients import (
    alive,
    all_end,
    attach,
    detach,
    eventually,
    fork_child_that_detaches,
    postmaster,
    server_processes,
    sql,
    stays_up,
)

STARTED = "SELECT pg_postmaster_start_time()"


@pytest.mark.slow
def test_processes_that_start_at_once_share_a_server_until_the_last_leaves(tmp_path, new_client):
    *others, last = clients = [new_client() for _ in range(5)]
    for client in clients:
        client.call(os.getpid)  # All are up before any begins.
    for client in clients:
        client.send(attach, tmp_path)
    (url,) = {client.receive() for client in clients}
    started, server = sql(url, STARTED), postmaster(tmp_path)

    for client in others:
        client.call(detach)
    assert stays_up(tmp_path, url)
    assert sql(url, STARTED) == started

    last.call(detach)
    assert not alive(server)
    assert not Path(conninfo_to_dict(url)["host"]).parent.parent.exists()


def test_threads_that_come_and_go_always_find_a_server(existing):
    def visit(number):
        server = EmbeddedServer.attach(existing)
        try:
            return sql(server.url, f"SELECT {number}")
        finally:
            server.detach()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(visit, range(18))) == list(range(18))
    assert not (Folder.claim(existing).data / "postmaster.pid").exists()


def test_detaching_twice_counts_once(existing):
    first, second = EmbeddedServer.attach(existing), EmbeddedServer.attach(existing)
    first.detach()
    first.detach()
    with psycopg.connect(second.url, autocommit=True) as still_open:
        assert still_open.execute("SELECT 1").fetchone() == (1,)
        server = postmaster(existing)
        second.detach()
        assert not alive(server)


def test_the_server_outlives_its_killed_starter_but_not_its_last_user(existing, new_client):
    starter, joiner = new_client(), new_client()
    starter.call(attach, existing)
    url = joiner.call(attach, existing)
    server = server_processes(existing)
    starter.kill()
    assert stays_up(existing, url)
    assert sql(url, "SELECT 1") == 1
    joiner.kill()
    all_end(server)


def test_a_forked_child_neither_stops_the_server_nor_keeps_it(existing, new_client):
    parent = new_client()
    url = parent.call(attach, existing)
    server = server_processes(existing)
    child = psutil.Process(parent.call(fork_child_that_detaches))
    try:
        assert stays_up(existing, url)
        assert sql(url, "SELECT 1") == 1
        parent.kill()
        all_end(server)
        assert alive(child)
    finally:
        child.kill()


def test_a_killed_server_comes_back_at_the_same_url_with_its_data(existing, new_client):
    client = new_client()
    url = client.call(attach, existing)
    sql(url, "CREATE TABLE before_the_kill AS SELECT 42 AS answer")
    killed = server_processes(existing)[1:]
    killed[0].kill()
    all_end(killed)
    eventually(lambda: sql(url, "SELECT answer FROM before_the_kill") == 42)
    client.call(detach)


def test_a_killed_supervisor_leaves_no_server_and_the_next_user_revives_it(existing, new_client):
    survivor, newcomer = new_client(), new_client()
    url = survivor.call(attach, existing)
    server = server_processes(existing)
    server[0].kill()
    if sys.platform == "linux":
        all_end(server)
    assert newcomer.call(attach, existing) == url
    assert not alive(server[1])
    newcomer.call(detach)
    assert stays_up(existing, url)
    assert sql(url, "SELECT 1") == 1
    survivor.call(detach)


def test_recovery_after_everything_was_killed_and_its_id_was_reused(existing, new_client):
    client = new_client()
    sql(client.call(attach, existing), "CREATE TABLE before_the_crash AS SELECT 42 AS answer")
    server = server_processes(existing)
    for process in server[:2]:
        process.suspend()
    for process in server[1], server[0]:
        process.kill()
    client.kill()
    all_end(server)

    folder = Folder.claim(existing)
    pid_file = folder.data / "postmaster.pid"
    options = Account.choose().process_options()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **options) as bystander:
        pid_file.write_text(pid_file.read_text().replace(str(server[1].pid), str(bystander.pid), 1))
        folder.started_pid.write_text(str(bystander.pid))
        client = new_client()
        assert sql(client.call(attach, existing), "SELECT answer FROM before_the_crash") == 42
        client.call(detach)
        assert bystander.poll() is None


def test_a_stranger_with_the_id_of_a_dead_server_is_not_signalled(tmp_path, monkeypatch):
    def three_rounds(_):
        yield from range(3)
        last_backend.close()
        yield

    folder = Folder.claim(tmp_path)
    folder.data.mkdir()
    folder.make_runtime()
    monkeypatch.setattr(lifecycle, "patiently", three_rounds)
    with (
        FileLock(folder.lock("postgres")) as last_backend,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger,
    ):
        last_backend.acquire()
        (folder.data / "postmaster.pid").write_text(f"{stranger.pid}\n")
        folder.started_pid.write_text(str(stranger.pid))
        lifecycle._end_orphans(folder)
    folder.remove_runtime()
    assert stranger.returncode == 0


def test_a_server_that_nothing_else_stops_is_signalled(existing):
    server = EmbeddedServer.attach(existing)
    try:
        running = postmaster(existing)
        lifecycle._end_orphans(Folder.claim(existing))
        all_end([running])
    finally:
        server.detach()


def test_a_server_started_by_hand_is_left_alone(existing, public):
    folder, account = Folder.claim(existing), Account.choose()
    postgres = binaries.find_binaries(account, public, folder.major_version()) / "postgres"
    account.make_folder(public / "socket")
    EmbeddedServer.attach(existing).detach()  # Any earlier server has now ended.
    with account.route_to(folder.data) as (name, descriptor):
        by_hand = subprocess.Popen(
            [postgres, "-D", name, "-h", "", "-k", public / "socket"],
            pass_fds=[descriptor],
            **account.process_options(),
        )
    try:
        url = f"postgresql://postgres@/postgres?host={public}/socket&port=5432"
        eventually(lambda: sql(url, "SELECT true"))
        with pytest.raises(Unavailable, match=r"postmaster\.pid.* already exists"):
            EmbeddedServer.attach(existing)
        assert postmaster(existing).pid == by_hand.pid
        with pytest.raises(AssertionError, match="not a supervisor"):
            server_processes(existing)  # Its parent is this very process.
    finally:
        by_hand.send_signal(signal.SIGINT)
        by_hand.wait()


@pytest.mark.slow
def test_a_kill_during_creation_and_a_deleted_folder_leave_nothing_stuck(tmp_path, new_client):
    path = tmp_path / "data"
    creator, successor = new_client(), new_client()
    creator.send(attach, path)
    eventually((path / "embedded-postgres/data.new/PG_VERSION").exists)
    creator.kill()
    assert sql(successor.call(attach, path), "SELECT 1") == 1

    server = server_processes(path)
    shutil.rmtree(path)
    successor.call(detach)
    all_end(server)


INTERRUPTED_PROGRAM = """
import sys, time, psycopg
from eventstore._embedded import EmbeddedServer

connection = psycopg.connect(EmbeddedServer.attach(sys.argv[1]).url, autocommit=True)
try:
    print("ready", flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    connection.execute("CREATE TABLE after_ctrl_c AS SELECT 42 AS answer")
"""


@pytest.mark.slow
def test_ctrl_c_reaches_only_the_program_whose_exit_then_stops_the_server(existing):
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED_PROGRAM, existing],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as program:
        assert program.stdout.readline() == b"ready\n"
        server = postmaster(existing)
        assert os.getpgid(server.pid) != program.pid
        os.killpg(program.pid, signal.SIGINT)
    assert program.returncode == 0
    assert not alive(server)

    again = EmbeddedServer.attach(existing)
    assert sql(again.url, "SELECT answer FROM after_ctrl_c") == 42
    again.detach()
    assert "recovery" not in Folder.claim(existing).log.read_text()

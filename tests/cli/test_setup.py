"""Options, exit statuses, `migrate`, `demo` and `report`."""

import os
from datetime import UTC, datetime

import psycopg
import pytest

from eventstore import Add, Store
from eventstore._cli import reports
from tests.cli.conftest import run_main


def test_help_and_version_need_no_database(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENTSTORE_DATA", str(tmp_path))
    for argv in ([], ["--help"], ["erase", "-h"], ["diff", "-h"], ["import", "-h"], ["--version"]):
        ran = run_main(*argv)
        assert (ran.status, "eventstore" in ran.out) == (0, True)
    assert run_main("import", tmp_path / "absent").status == 2
    assert os.listdir(tmp_path) == []


def test_global_options_go_before_or_after_the_command(store, flags, monkeypatch):
    store.append("a", Add("x"))
    expected = run_main(*flags, "--json", "streams")
    assert [record["name"] for record in expected.records] == ["a"]
    assert run_main("streams", *flags, "--json") == expected
    assert run_main("--tenant", "other", "--json", "streams", *flags) == expected
    monkeypatch.setenv("EVENTSTORE_URL", flags[1])
    assert run_main("streams", *flags[2:], "--json") == expected


@pytest.mark.slow
def test_without_a_url_the_embedded_server_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENTSTORE_DATA", str(tmp_path))
    with Store.embedded() as store:
        store.append("kept/here", Add("x"))
        assert "kept/here" in run_main("streams").out
        monkeypatch.delenv("EVENTSTORE_DATA")
        monkeypatch.setenv("EVENTSTORE_URL", "not a URL")
        assert "kept/here" in run_main("streams", "--data", tmp_path).out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("argv", "status", "message"),
    [
        (["lgo"], 2, "did you mean 'log'?"),
        ([], 2, "name a command"),
        (["log"], 2, "STREAM"),
        (["log", "chat/1", "--lim", "1"], 2, "--lim"),
        (["log", "chat/1", "-n", "-1"], 2, "whole number"),
        (["log", ""], 2, "empty"),
        (["log", "\udcff"], 2, "surrogate"),
        (["log", "chat"], 3, "did you mean 'chat/1'?"),
        (["show", "chat/1", "--at", "yesterday"], 2, "a version, or a time"),
        (["show", "chat/1", "--at", "9"], 3, "9"),
        (["turns", "other"], 3, "no stream 'other'"),
        (["replay", "7"], 2, "UUID"),
        (["replay", "0" * 32], 3, "no record"),
        (["diff", "chat/1"], 2, "BEFORE"),
        (["diff", "chat/1", "--turns", "a", "b"], 2, "--turns"),
        (["blame", "chat/1", "absent"], 3, "'absent'"),
        (["verify", "other"], 3, "'other'"),
        (["export", "other"], 3, "'other'"),
        (["export", "-o", "."], 2, "is a folder"),
        (["export", "-o", "absent/file"], 2, "folder does not exist"),
        (["import", "absent"], 2, "absent: No such file"),
        (["import", "."], 2, "directory"),
        (["report", "-o", "file"], 2, "name the streams"),
        (["report", "other", "-o", "file"], 3, "'other'"),
        (["streams", "--data", "folder"], 2, "cannot go with --url"),
        (["streams", "--url", ""], 2, "URL"),
        (["streams", "--schema", "never_migrated"], 4, "eventstore migrate"),
    ],
)
def test_a_mistake_gets_a_message_and_a_status(
    cli, store, tmp_path, monkeypatch, argv, status, message
):
    monkeypatch.chdir(tmp_path)
    store.append("chat/1", Add("x"))
    ran = cli(*argv)
    assert (ran.status, ran.out) == (status, "")
    assert ran.err.startswith("eventstore: ")
    assert message in ran.err
    assert os.listdir() == []


def test_no_message_shows_a_password(tmp_path):
    address = f"postgresql://me:hunter2@/db?host={tmp_path}"  # No server listens there.
    for argv, status in (
        (["streams", "--url", address], 4),
        (["streams", "--uri", address], 2),
        (["streams", "host=h password=hunter2"], 2),
        ([address, "streams"], 2),
    ):
        ran = run_main(*argv)
        assert (ran.status, "hunter2" in ran.err) == (status, False)


def test_migrate(cli, new_schema):
    schema = "--schema", new_schema()
    assert "up to date" in cli("migrate", *schema).out
    assert cli("migrate", *schema, "--json").records[0]["schema"] == schema[1]
    assert cli("streams", *schema).status == 0


def test_migrate_prints_sql_that_makes_a_working_schema(cli, url, new_schema):
    schema = "--schema", new_schema()
    script = run_main("migrate", "--sql", "--url", "never opened", *schema).out
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(script)
    assert cli("import", "-", *schema, stdin=b'[{"role":"user"}]').status == 0


def test_migrate_passes_citus_on(cli, monkeypatch):
    calls = []
    monkeypatch.setattr(Store, "migrate", lambda _, **options: calls.append(options))
    assert cli("migrate", "--citus").status == 0
    assert calls == [{"citus": True}]


@pytest.mark.slow
def test_demo_migrates_and_writes_its_report(cli, new_schema, tmp_path):
    ran = cli("demo", "--schema", new_schema(), "--report", tmp_path / "demo.html")
    assert (ran.status, "All checks passed" in ran.out) == (0, True)
    assert "<html" in (tmp_path / "demo.html").read_text("utf-8")


def test_a_failed_demo_exits_with_1(cli, monkeypatch):
    monkeypatch.setattr(reports, "run_demo", lambda store, out, report: False)
    ran = cli("demo", "--json")
    assert (ran.status, ran.records) == (1, [{"ok": False, "report": None}])


def test_report(cli, store, tmp_path):
    store.commit({name: [Add(f"said in {name}")] for name in ("a", "b/1", "c")})
    path = tmp_path / "report.html"
    ran = cli("report", "a", "--prefix", "b/", "-o", path, "--json")
    assert ran.records == [{"file": str(path), "streams": ["a", "b/1"]}]
    assert "<html" in path.read_text("utf-8")


def test_a_reports_prefix_takes_a_stream_whose_only_turn_failed(cli, store, tmp_path):
    store.append("chat/1", Add("x"))
    with pytest.raises(ZeroDivisionError):
        store.run("chat/2", lambda turn: 1 / 0)
    for prefix in ("chat/", "ch", ""):
        ran = cli("report", "--prefix", prefix, "-o", tmp_path / "report.html", "--json")
        assert ran.records[0]["streams"] == ["chat/1", "chat/2"]


def test_a_report_can_take_a_stretch_of_time_or_the_last_turns(cli, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(reports, "write_report", lambda *_, **stretch: calls.append(stretch))
    options = "--since", "2026-03-01", "--until", "2026-03-02T01:00+01:00", "--last", 5
    assert cli("report", "a", "-o", tmp_path / "a.html", *options).status == 0
    since, until = (datetime(2026, 3, day, tzinfo=UTC) for day in (1, 2))
    assert calls == [{"since": since, "until": until, "last": 5}]

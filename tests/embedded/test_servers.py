"""The servers that other tests rely on."""

import psycopg
import pytest

from tests.embedded.clients import eventually, sql
from tests.support import servers


@pytest.mark.slow
def test_a_cluster_can_crash_be_dumped_and_fail_over():
    with servers.Cluster({"max_connections": 17}) as primary:
        sql(primary.url, "CREATE TABLE kept AS SELECT 42 AS answer")
        primary.stop("immediate")
        with pytest.raises(psycopg.OperationalError):
            sql(primary.url, "SELECT 1")
        primary.start()
        assert sql(primary.url, "SHOW max_connections") == "17"
        assert "CREATE TABLE public.kept" in primary.run("pg_dump").stdout
        with servers.Cluster(standby_of=primary) as standby:
            standby.promote()
            eventually(lambda: sql(standby.url, "UPDATE kept SET answer = 43 RETURNING true"))
    assert not primary.folder.exists()


@pytest.mark.slow
def test_without_a_url_or_docker_the_suite_gets_an_embedded_server(monkeypatch):
    monkeypatch.delenv("EVENTSTORE_TEST_URL", raising=False)
    monkeypatch.setattr(servers, "docker_answers", lambda: False)
    with servers.database_url() as url:
        assert sql(url, "SELECT 1") == 1
    with pytest.raises(psycopg.OperationalError):
        sql(url, "SELECT 1")

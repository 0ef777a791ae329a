import pytest

from tests.support.proxy import Proxy


@pytest.fixture
def proxy(url):
    with Proxy(url) as started:
        yield started


@pytest.fixture
def leases(sql, options):
    """Returns a function that lists the tenant's streams that a turn holds or queues for."""
    query = """SELECT stream FROM eventstore.leases WHERE tenant = %s
               AND (holder IS NOT NULL AND expires_at > now() OR EXISTS (
                   SELECT FROM eventstore.waiters AS w
                   WHERE (w.tenant, w.stream) = (leases.tenant, leases.stream)))"""
    return lambda: [stream for (stream,) in sql(query, options["tenant"])]

"""URLs as hosts, ORMs and other drivers write them."""

from urllib.parse import urlencode

import pytest
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import URL

from eventstore import Add, InvalidInput, Store
from eventstore._postgres.address import Address

FOREIGN = [
    "supa=base-pooler.x",
    "workaround=supabase-pooler.vercel&uselibpqcompat=true",
    "schema=public&connection_limit=1&pool_timeout=0&socket_timeout=5&pgbouncer=true",
    "statement_cache_size=0&prepared_statement_cache_size=0&command_timeout=60",
    "pool_max_conns=10&default_query_exec_mode=simple_protocol&TimeZone=Asia/Tokyo",
    "currentSchema=app&prepareThreshold=0&reWriteBatchedInserts=true",
    "pool=5&encoding=unicode&prepared_statements=false&serverVersion=16&charset=utf8",
    "x-migrations-table=versions&conn_max_age=600&sslaccept=accept_invalid_certs",
]


@pytest.mark.parametrize("query", FOREIGN)
def test_options_for_another_client_are_left_out(query):
    address = Address(f"postgresql://me@db/app?{query}&connect_timeout=3&")
    assert address.url == "postgresql://me@db/app?connect_timeout=3"


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("sslmode=verify-full&ssl=true", {"sslmode": "verify-full"}),
        ("ssl=true&sslmode=verify-full", {"sslmode": "verify-full"}),
        ("sslMode=verify-ca&ssl=false", {"sslmode": "verify-ca"}),
        ("ssl=True", {"sslmode": "require"}),
        ("ssl=0", {"sslmode": "disable"}),
        ("ssl=verify-full", {"sslmode": "verify-full"}),
        ("sslmode=no-verify", {"sslmode": "require"}),
        ("sslmode=require&sslaccept=strict", {"sslmode": "verify-full"}),
        ("options=-c+x%3D1+-c+y%3Da%2Bb", {"options": "-c x=1 -c y=a+b"}),
        ("options=-c%20TimeZone%3DEtc/GMT+1", {"options": "-c TimeZone=Etc/GMT+1"}),
        ("options=endpoint=ep-1", {"options": "endpoint=ep-1"}),
        ("password=a+b", {"password": "a+b"}),
        ("host=a:5432&host=b:5433", {"host": "a,b", "port": "5432,5433"}),
        ("host=a%3A5432&host=b&port=6", {"host": "a,b", "port": "5432,6"}),
        ("host=a&host=b", {"host": "a,b"}),
        ("host=a,b&port=1,2", {"host": "a,b", "port": "1,2"}),
        ("host=[::1]:5&host=::2", {"host": "::1,::2", "port": "5,"}),
        ("host=/cloudsql/project:region:1", {"host": "/cloudsql/project:region:1"}),
        ("ApplicationName=shop&username=me", {"application_name": "shop", "user": "me"}),
        ("connectTimeout=4", {"connect_timeout": "4"}),
        ("targetServerType=master", {"target_session_attrs": "primary"}),
    ],
)
def test_a_spelling_is_read_as_meant(query, meant):
    assert conninfo_to_dict(Store(f"postgresql:///?{query}").url) == meant


def test_a_plus_is_a_space_where_sqlalchemy_wrote_it():
    query = {"application_name": "a b+c", "host": "/my folder"}
    assert Address(URL.create("postgresql", query=query)).parameters == query
    assert Address(f"postgresql+psycopg:///?{urlencode(query)}").parameters == query


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("sslmod=require", "unknown option 'sslmod'"),
        ("sslfactory=Custom", "unknown option 'sslfactory'"),
        ("sslmode", "cannot be parsed"),
        ("password=%ff", "cannot be parsed"),
        ("password=%00", "cannot be parsed"),
    ],
)
def test_what_is_not_understood_is_refused(query, cause):
    with pytest.raises(InvalidInput, match=cause):
        Store(f"postgresql://me@db/app?{query}")


def test_such_a_url_connects(url, options, sql):
    server = conninfo_to_dict(url)
    live = f"{server.pop('host')}:{server.pop('port', 5432)}"
    server["options"] = f"-c application_name={options['tenant']} -c work_mem=5MB"
    query = urlencode([*server.items(), ("host", live), ("host", "/nowhere:1")])
    with Store(**options | {"url_or_engine": f"postgres:///?{query}&{FOREIGN[2]}"}) as store:
        assert store.append("chat", Add("hello")).version == 1
        assert store.schema == options["schema"]

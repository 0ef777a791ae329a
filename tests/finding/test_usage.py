"""Sums of tokens by day and in a stretch of time, with the cached ones told apart."""

from datetime import UTC, date, datetime

import pytest

from eventstore import InvalidInput, Store
from tests.cli.conftest import cli, flags  # noqa: F401


def reply(model, tokens, cached=0, reasoning=0):
    usage = {
        "prompt_tokens": tokens,
        "completion_tokens": 10,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens_details": {"reasoning_tokens": reasoning},
    }
    choices = [{"message": {"role": "assistant", "content": "Hello"}}]
    return {"object": "chat.completion", "model": model, "choices": choices, "usage": usage}


@pytest.fixture(autouse=True)
def replies(store, sql):
    for ended, response in [
        ("2026-03-01 23:59:59Z", reply("small", 100, cached=60)),
        ("2026-03-02 00:00:00Z", reply("small", 200, cached=20, reasoning=4)),
        ("2026-03-02 12:00:00Z", reply("large", 900)),
    ]:
        with store.turn("chat") as turn:
            turn.add({"role": "user", "content": "Hi"})
            turn.assemble()
            turn.add(response)
            turn.save()
        move = "UPDATE eventstore.turns SET recorded_at = %s WHERE tenant = %s AND id = %s"
        sql(move, ended, store.tenant, turn.id)


def test_days_are_in_utc_and_in_order(options, monkeypatch):
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    with Store(**options) as store:
        totals = store.usage(["day", "model"])
    assert [(t.day, t.model, t.input_tokens, t.cache_read_tokens) for t in totals] == [
        (date(2026, 3, 1), "small", 100, 60),
        (date(2026, 3, 2), "large", 900, 0),
        (date(2026, 3, 2), "small", 200, 20),
    ]


async def test_stretches_that_meet_count_each_reply_once(astore):
    midnight = datetime(2026, 3, 2, tzinfo=UTC)
    (before,) = await astore.usage([], until=midnight)
    (after,) = await astore.usage([], since=midnight)
    assert (before.replies, after.replies, after.reasoning_tokens) == (1, 2, 4)
    with pytest.raises(InvalidInput, match="since"):
        await astore.usage(since=datetime(2026, 3, 2))


def test_the_command_shows_the_kinds_of_tokens_that_there_are(cli):  # noqa: F811
    heading, *rows = cli("usage", "--by", "day").out.splitlines()
    assert heading.split()[-3:] == ["CACHE", "READ", "REASONING"]
    assert rows[1].split() == ["2026-03-02", "2", "1100", "20", "20", "4"]
    (total,) = cli("usage", "--by", "day", "--until", "2026-03-02", "--json").records
    assert (total["day"], total["cache_write_tokens"]) == ("2026-03-01", 0)

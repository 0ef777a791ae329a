"""Under its row-level policy, the documented auditor reads all that the owner does."""

from datetime import timedelta

import pytest

from eventstore import Add, Compact, Prefix, Put, Remove, Store
from tests.audit.scenes import ask_model, busy, exported, fail, user
from tests.audit.test_sql import as_role  # noqa: F401

NOW = timedelta(0)
READS = {
    "snapshot": lambda s: {n: x.messages() for n, x in s.snapshot(Prefix("chat/")).items()},
    "past": lambda s: s.snapshot("long", at=150)["long"].messages(),
    "window": lambda s: [s.snapshot(n, window=2)[n].tail(2) for n in ("long", "edited", "pruned")],
    "excerpt": lambda s: s.excerpt("pruned", values=["v"], fragments=["a"], tail=5),
    "tail": lambda s: s.tail("long", 5, originals=True),
    "read": lambda s: list(s.read("pruned")),
    "blame": lambda s: list(s.blame("pruned", "v")),
    "diff": lambda s: s.diff("edited", 1),
    "streams": lambda s: list(s.streams(values=["v"], fragment="a")),
    "turns": lambda s: list(s.turns(prefix="chat/", outcome="failed")),
    "stats": lambda s: s.stats(),
    "usage": lambda s: s.usage(),
    "follow": lambda s: list(s.follow(wait=False, prefix="chat/")),
    "subscriptions": lambda s: [each.name for each in s.subscriptions()],
    "search": lambda s: s.search("sandals", originals=True, neighbours=True),
    "search in the backlog": lambda s: s.search("boots", neighbours=True),
    "search by meaning": lambda s: s.search("shoes", embed=embed, by="meaning"),
    "runs": lambda s: (list(s.runs.list()), s.runs.get("order")),
    "watch": lambda s: (list(s.runs.watch("failed")), s.runs.unsaved_text("failed")),
    "unfinished": lambda s: s.unfinished(),
    "dry prune": lambda s: (p := s.prune(NOW, originals=True, dry_run=True)).events + p.turns,
    "verify": lambda s: s.verify(),
    "export": lambda s: exported(s)[1:-2],
}


def embed(texts):
    return [[1.0, len(text)] for text in texts]


def fill(store):
    edits = Add(user("one"), id="a"), Add(user("two"), id="b"), Add(user("new"), id="a")
    store.append("pruned", *edits, Remove("b"), Put("v", 1), Put("v", 2))
    store.prune(NOW)
    store.append("edited", *edits, Remove("b"))
    busy(store)
    ask_model(store, "chat/3", "Sandals")
    store.append("long", *(Add(user(f"sandals {n}")) for n in range(300)))
    store.append("long", Compact(user("summary"), 100))
    fail(store, "chat/4", "lost")
    with pytest.raises(ZeroDivisionError):
        store.run("job", lambda t: [t.once("n", str, 1), t.emit("half"), 1 / 0], key="failed")
    store.runs.submit("job", None)
    list(store.subscription("all", wait=False))
    store.search("sandals", embed=embed)
    store.append("edited", Add(user("boots"), id="a"))
    list(store.follow(wait=False))


@pytest.fixture(scope="module")
def stores(url, as_role):  # noqa: F811
    auditor_url, schema = as_role("acme_auditor")
    options = {"schema": schema, "tenant": "acme", "cache_bytes": 0}
    with Store(url, **options) as owner, Store(auditor_url, **options) as auditor:
        fill(owner)
        yield owner, auditor


@pytest.mark.parametrize("read", READS)
def test_the_auditor_gets_the_owners_answer(stores, read):
    owner, auditor = stores
    seen = READS[read](auditor)  # First, since the owner's read may bring the index up to date.
    assert seen
    assert seen == READS[read](owner)


def test_another_tenant_looks_empty(stores):
    owner, auditor = (store.for_tenant("rival") for store in stores)
    ask_model(owner, "chat/1", "Sandals")
    assert owner.search("sandals")
    assert (auditor.search("sandals"), list(auditor.snapshot(Prefix("chat/")))) == ([], [])

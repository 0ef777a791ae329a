"""The manual's recipe for `langgraph.json`, under `langgraph dev`.

That server's dependencies clash with the lock file, so `make langgraph-server` installs it apart.
"""

import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from eventstore import Store
from eventstore.adapters.langgraph import EventStoreMemory, EventStoreSaver

PROGRAM = os.environ.get("LANGGRAPH_PROGRAM")
PAGE = Path(__file__).parents[3] / "docs" / "langgraph.md"
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}
AGENT = """
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt


async def pay(state, *, store):
    answer = interrupt("pay?")
    await store.aput(("users", "7"), "paid", {"answer": answer})
    return {"messages": [("ai", f"paid: {answer}")]}


graph = StateGraph(MessagesState).add_node(pay).add_edge(START, "pay").compile()
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not PROGRAM, reason="`make langgraph-server` runs this"),
]


@contextmanager
def server(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [PROGRAM, "dev", "--no-browser", "--no-reload", "--host=127.0.0.1", f"--port={port}"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **OFFLINE}
    with (
        subprocess.Popen(command, cwd=folder, env=environment) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):

        def call(method, path, **body):
            reply = client.request(method, path, json=body or None).raise_for_status()
            return reply.content and reply.json()

        try:
            while True:
                assert process.poll() is None
                with suppress(httpx.TransportError):
                    call("GET", "/ok")
                    break
                time.sleep(0.2)
            yield call
        finally:
            process.terminate()


def test_an_approval_outlives_the_server(empty_database, tmp_path):
    page = PAGE.read_text("utf-8")
    (tmp_path / "langgraph.json").write_text(re.search(r"```json\n(.*?)```", page, re.S)[1])
    (tmp_path / "persistence.py").write_text(re.search(r"(# persistence.py.*?)```", page, re.S)[1])
    (tmp_path / "agent.py").write_text(AGENT)
    (tmp_path / ".env").write_text(f"EVENTSTORE_URL={empty_database}\n")

    with server(tmp_path) as call:
        thread_id = call("POST", "/threads", metadata={})["thread_id"]
        thread, question = f"/threads/{thread_id}", {"messages": [["user", "secret"]]}
        asked = call("POST", f"{thread}/runs/wait", assistant_id="agent", input=question)
        assert asked["__interrupt__"][0]["value"] == "pay?"

    with server(tmp_path) as call, Store(empty_database) as store:
        call("POST", "/threads", thread_id=thread_id, if_exists="do_nothing")
        paid = call("POST", f"{thread}/runs/wait", assistant_id="agent", command={"resume": "yes"})
        assert [message["content"] for message in paid["messages"]] == ["secret", "paid: yes"]
        latest = EventStoreSaver(store).get({"configurable": {"thread_id": thread_id}})
        assert latest["channel_values"]["messages"][-1].content == "paid: yes"
        assert EventStoreMemory(store).get(("users", "7"), "paid").value == {"answer": "yes"}
        assert len(call("POST", f"{thread}/history", limit=10)) == 3
        (item,) = call("POST", "/store/items/search", namespace_prefix=["users"])["items"]

        copy = f"/threads/{call('POST', f'{thread}/copy')['thread_id']}"
        assert call("GET", f"{copy}/state")["values"] == call("GET", f"{thread}/state")["values"]

        for each in thread, copy:
            call("DELETE", each)
        call("DELETE", "/store/items", namespace=item["namespace"], key=item["key"])
        log = repr([event.change for each in store.streams() for event in store.read(each.name)])
        assert ("secret" in log, "yes" in log, store.verify().ok) == (False, False, True)

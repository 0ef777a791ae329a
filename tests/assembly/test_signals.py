import asyncio
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from psycopg.conninfo import conninfo_to_dict

from eventstore import Add, Assembler, AssemblyError, Conflict, Source
from eventstore._runtime import telemetry
from tests.assembly.histories import user


@pytest.fixture
def otel(monkeypatch):
    """The API lets a process set its providers only once, so this goes behind it."""
    exporter, reader, tracing = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", tracing)
    monkeypatch.setattr(metrics._internal, "_METER_PROVIDER", MeterProvider([reader]))

    def points():
        (scope,) = reader.get_metrics_data().resource_metrics[0].scope_metrics
        return {metric.name: metric.data.data_points for metric in scope.metrics}

    def spans(name):
        return [span for span in exporter.get_finished_spans() if span.name == name]

    def everything():
        return [s.to_json() for s in exporter.get_finished_spans()], reader.get_metrics_data()

    return SimpleNamespace(
        tracer=tracing.get_tracer("app"), spans=spans, points=points, everything=everything
    )


def nested(otel):
    def fetch(turn):
        with otel.tracer.start_as_current_span("query"):
            return "found"

    return Assembler(sources=[Source("rag", fetch)])


def check_nesting(otel, turn):
    for child, parent in [
        ("eventstore.turn", "request"),
        ("eventstore.source", "eventstore.turn"),
        ("query", "eventstore.source"),
        ("model", "eventstore.turn"),
        ("eventstore.commit", "eventstore.turn"),
        ("afterwards", "request"),
    ]:
        assert [span.parent for span in otel.spans(child)] == [otel.spans(parent)[0].context]
    assert dict(otel.spans("eventstore.turn")[0].attributes) == {
        "eventstore.stream": "chat",
        "eventstore.turn.id": turn.id,
        "eventstore.turn.mode": "queue",
        "eventstore.outcome": "committed",
    }


def test_spans_nest(store, otel):
    with otel.tracer.start_as_current_span("request"):
        with store.turn("chat", assembler=nested(otel)) as turn:
            turn.assemble()
            otel.tracer.start_span("model").end()
        otel.tracer.start_span("afterwards").end()
    check_nesting(otel, turn)


async def test_spans_nest_in_a_loop(astore, otel):
    with otel.tracer.start_as_current_span("request"):
        async with astore.turn("chat", assembler=nested(otel)) as turn:
            await turn.assemble()
            otel.tracer.start_span("model").end()
        otel.tracer.start_span("afterwards").end()
    check_nesting(otel, turn)


async def test_a_turn_may_end_in_another_task(astore, otel, caplog):
    turn = astore.turn("chat")
    await asyncio.create_task(turn.__aenter__())
    await asyncio.create_task(turn.__aexit__(None, None, None))
    assert len(otel.spans("eventstore.turn")) == 1
    assert caplog.records == []


def test_trouble_is_measured_without_content(store, otel):
    release = threading.Event()

    def broken(turn):
        raise OSError("secret")

    def lose(turn):
        turn.add(user("secret"))
        tokens.append(turn.assemble().tokens)
        store.append("chat", Add(user("secret")))

    late = Source("late", lambda turn: release.wait(30), timeout=0.01, fallback="secret")
    tokens = []
    with pytest.raises(Conflict):
        store.run("chat", lose, attempts=1, assembler=Assembler("secret", [late]))
    with pytest.raises(AssemblyError):
        store.run("chat", lose, assembler=Assembler(sources=[Source("broken", broken)]))
    release.set()

    points = otel.points()
    failures = [(*p.attributes.values(), p.value) for p in points["eventstore.source.failures"]]
    assert failures == [("late", "timeout", 1), ("broken", "OSError", 1)]
    assert [p.value for p in points["eventstore.context.degraded"]] == [1]
    assert [p.value for p in points["eventstore.conflicts"]] == [1]
    assert [p.sum for p in points["eventstore.context.size"]] == tokens
    assert [p.count for p in points["eventstore.lease.wait"]] == [2]
    assert [p.count for p in points["eventstore.assembly.duration"]] == [1, 1]
    for name, outcomes in ("turn", ["conflict", "failed"]), ("source", ["timeout", "failed"]):
        spans = otel.spans(f"eventstore.{name}")
        assert [span.attributes["eventstore.outcome"] for span in spans] == outcomes
        assert not any(span.status.is_ok for span in spans)
    assert "secret" not in repr(otel.everything())


def test_a_commit_is_a_database_call(store, options, otel):
    store.append("chat", Add(user("Hello")))
    (span,) = otel.spans("eventstore.commit")
    server = conninfo_to_dict(options["url_or_engine"])
    assert span.kind == trace.SpanKind.CLIENT
    assert dict(span.attributes) == {
        "eventstore.commit.streams": 1,
        "eventstore.commit.changes": 1,
        "eventstore.outcome": "committed",
        "db.system.name": "postgresql",
        "db.operation.name": "commit",
        "db.namespace": f"{server['dbname']}|{store.schema}",
        "server.address": server["host"],
        "server.port": int(server["port"]),
    }


def test_a_turn_describes_its_model_calls_without_content(store, otel):
    with store.turn("chat") as turn:
        turn.add(user("secret"))
        for reason in ("tool_calls", "stop"):
            turn.assemble(model="m", max_completion_tokens=9, temperature=0.5, stop=["secret"])
            turn.record_reply(model="m-1", input_tokens=10, output_tokens=2, finish_reason=reason)
    (span,) = otel.spans("eventstore.turn")
    assert {key: value for key, value in span.attributes.items() if key.startswith("gen_ai")} == {
        "gen_ai.conversation.id": "chat",
        "gen_ai.request.model": "m",
        "gen_ai.request.max_tokens": 9,
        "gen_ai.request.temperature": 0.5,
        "gen_ai.response.model": "m-1",
        "gen_ai.response.finish_reasons": ("tool_calls", "stop"),
    }
    sums = [span.attributes[f"eventstore.usage.{side}_tokens"] for side in ("input", "output")]
    assert sums == [20, 4]
    assert "secret" not in repr(otel.everything())


def test_without_a_provider_there_is_no_span():
    assert telemetry.turn_started("chat", "id", "queue") is None
    assert not telemetry.measuring()


def test_a_provider_may_be_set_after_the_store_is_in_use(options):
    script = f"""
import sys
from eventstore import Store
with Store(**{options!r}) as store:
    store.run("chat", lambda turn: turn.assemble())
    assert not any(name.startswith("opentelemetry.sdk") for name in sys.modules)

    from opentelemetry import trace
    from opentelemetry.sdk.trace import TracerProvider
    trace.set_tracer_provider(TracerProvider())
    assert store.run("chat", lambda turn: trace.get_current_span().name) == "eventstore.turn"
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)

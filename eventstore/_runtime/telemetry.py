"""The logger, and OpenTelemetry spans and metrics. They hold names and numbers, never content."""

import logging
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any
from uuid import UUID

from opentelemetry import context, metrics, trace

_SCOPE = "eventstore"
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_TOKENS = tuple(2**power for power in range(8, 21))
_REQUEST_ATTRIBUTES = {
    "model": "gen_ai.request.model",
    "max_tokens": "gen_ai.request.max_tokens",
    "max_completion_tokens": "gen_ai.request.max_tokens",
    "max_output_tokens": "gen_ai.request.max_tokens",
    "temperature": "gen_ai.request.temperature",
    "top_k": "gen_ai.request.top_k",
    "top_p": "gen_ai.request.top_p",
    "seed": "gen_ai.request.seed",
}

logger = logging.getLogger(_SCOPE)
logger.addHandler(logging.NullHandler())


class Span:
    """A started span, which is the current one until it has `ended`."""

    def __init__(self, span: trace.Span) -> None:
        self._span = span
        self._outer = context.get_current()
        context.attach(trace.set_span_in_context(span))

    def model_calls(
        self, stream: str, request: Mapping[str, Any], usage: Sequence[Mapping[str, Any]]
    ) -> None:
        """Describe a turn's model calls by its last request and the usage of all its replies."""
        found = {name: request[key] for key, name in _REQUEST_ATTRIBUTES.items() if key in request}
        if usage:
            found["gen_ai.response.model"] = usage[-1]["model"]
            # Not `gen_ai.usage.*`: back ends add that up over a trace, with the calls' own spans.
            for tokens in (name for name in usage[-1] if name.endswith("_tokens")):
                found[f"eventstore.usage.{tokens}"] = sum(reply[tokens] for reply in usage)
        if found:
            found["gen_ai.conversation.id"] = stream
        self._span.set_attributes(
            {k: v for k, v in found.items() if isinstance(v, str | int | float)}
        )
        if reasons := [reply["finish_reason"] for reply in usage if reply["finish_reason"]]:
            self._span.set_attribute("gen_ai.response.finish_reasons", reasons)

    def ended(self, outcome: str, error: BaseException | None) -> None:
        self._span.set_attribute("eventstore.outcome", outcome)
        if error is not None:
            # Only the class: a message may quote content.
            self._span.set_attribute("error.type", type(error).__name__)
            self._span.set_status(trace.StatusCode.ERROR)
        self._span.end()
        # Unlike `detach`, this also works in a copy of the context that started the span.
        if trace.get_current_span() is self._span:
            context.attach(self._outer)


class _Instruments:
    """The store's histograms and counters at one meter provider."""

    def __init__(self, provider: metrics.MeterProvider) -> None:
        meter = provider.get_meter(_SCOPE)
        self.exported = not type(meter).__module__.startswith(metrics.__name__)  # Not a stand-in.
        duration = partial(meter.create_histogram, explicit_bucket_boundaries_advisory=_SECONDS)
        size = partial(meter.create_histogram, explicit_bucket_boundaries_advisory=_TOKENS)
        self.assembly_time = duration(
            "eventstore.assembly.duration", "s", "Time in assemble(), sources included"
        )
        self.lease_waits = duration("eventstore.lease.wait", "s", "Time queued for a stream")
        self.context_size = size("eventstore.context.size", "{token}", "Tokens in a context")
        self.source_failures = meter.create_counter(
            "eventstore.source.failures", "{failure}", "Sources that failed or timed out"
        )
        self.degraded = meter.create_counter(
            "eventstore.context.degraded", "{context}", "Contexts that hold a fallback"
        )
        self.conflicts = meter.create_counter(
            "eventstore.conflicts", "{conflict}", "Commits refused because a stream had changed"
        )


_instruments_of = lru_cache(maxsize=1)(_Instruments)


def _instruments() -> _Instruments:
    return _instruments_of(metrics.get_meter_provider())


def _tracer() -> trace.Tracer | None:
    """None until the application sets a provider."""
    return _tracer_of(trace.get_tracer_provider())


@lru_cache(maxsize=1)
def _tracer_of(provider: trace.TracerProvider) -> trace.Tracer | None:
    return None if isinstance(provider, trace.ProxyTracerProvider) else provider.get_tracer(_SCOPE)


def turn_started(stream: str, turn_id: UUID, mode: str) -> Span | None:
    if (tracer := _tracer()) is None:
        return None
    about = {
        "eventstore.stream": stream,
        "eventstore.turn.id": str(turn_id),
        "eventstore.turn.mode": mode,
    }
    return Span(tracer.start_span("eventstore.turn", attributes=about))


def database_attributes(server: Mapping[str, Any], schema: str) -> dict[str, str | int]:
    """The `db.*` and `server.*` attributes, from libpq's parameters. Several hosts name none."""
    namespace = "|".join(filter(None, (server.get("dbname"), schema)))
    attributes: dict[str, str | int] = {"db.system.name": "postgresql", "db.namespace": namespace}
    if server.get("host") and "," not in server["host"]:
        attributes["server.address"] = server["host"]
        if str(server.get("port")).isdecimal():
            attributes["server.port"] = int(server["port"])
    return attributes


def commit_started(
    streams: int, changes: int, database: Mapping[str, str | int] = {}
) -> Span | None:
    """`database` is the result of `database_attributes`."""
    if (tracer := _tracer()) is None:
        return None
    attributes = {
        "eventstore.commit.streams": streams,
        "eventstore.commit.changes": changes,
        "db.operation.name": "commit",
        **database,
    }
    return Span(
        tracer.start_span("eventstore.commit", kind=trace.SpanKind.CLIENT, attributes=attributes)
    )


def source_started(name: str) -> Span | None:
    if (tracer := _tracer()) is None:
        return None
    return Span(tracer.start_span("eventstore.source", attributes={"eventstore.source": name}))


def source_failed(name: str, reason: str) -> None:
    _instruments().source_failures.add(1, {"eventstore.source": name, "error.type": reason})


def measuring() -> bool:
    """Whether metrics go anywhere. Asking reads the environment, so a turn asks once."""
    return _instruments().exported


def assembled(seconds: float, tokens: int, degraded: bool) -> None:
    instruments = _instruments()
    instruments.assembly_time.record(seconds)
    instruments.context_size.record(tokens)
    if degraded:
        instruments.degraded.add(1)


def assembly_failed(seconds: float, error: BaseException) -> None:
    _instruments().assembly_time.record(seconds, {"error.type": type(error).__name__})


def conflict() -> None:
    _instruments().conflicts.add(1)


def lease_waited(seconds: float) -> None:
    _instruments().lease_waits.record(seconds)

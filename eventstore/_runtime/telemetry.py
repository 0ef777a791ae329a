"""Spans and metrics, through the OpenTelemetry API. They hold names and numbers, never content.

An application that has set a provider has imported the API. So until its modules are loaded
there is nothing to report to, and each signal costs a look into `sys.modules`.
"""

import sys
from functools import lru_cache
from typing import Any

_SCOPE = "eventstore"
_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_TOKENS = tuple(2**power for power in range(8, 21))


class Span:
    """A started span, which is the current one until it has `ended`."""

    __slots__ = ("_outer", "_span")

    def __init__(self, tracer: Any, name: str, attributes: dict[str, str | int]) -> None:
        from opentelemetry import context, trace

        self._outer = context.get_current()
        self._span = tracer.start_span(name, attributes=attributes)
        context.attach(trace.set_span_in_context(self._span))

    def ended(self, outcome: str, error: BaseException | None) -> None:
        from opentelemetry import context, trace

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
    def __init__(self, provider: Any) -> None:
        meter = provider.get_meter(_SCOPE)

        def histogram(name: str, unit: str, about: str, buckets: tuple[float, ...]) -> Any:
            return meter.create_histogram(
                name, unit, about, explicit_bucket_boundaries_advisory=buckets
            )

        self.assembly_time = histogram(
            "eventstore.assembly.duration", "s", "Time in assemble(), sources included", _SECONDS
        )
        self.context_size = histogram(
            "eventstore.context.size", "{token}", "Tokens in a context", _TOKENS
        )
        self.lease_waits = histogram(
            "eventstore.lease.wait", "s", "Time that a turn queued for its stream", _SECONDS
        )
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


@lru_cache(maxsize=1)
def _tracer_of(provider: Any) -> Any:
    return provider.get_tracer(_SCOPE)


# The API's getters search the environment on every call while no provider is set. Its private
# variables say so at once; should they be renamed, the getters still give the right answer.


def _tracer() -> Any:
    api = sys.modules.get("opentelemetry.trace")
    if getattr(api, "_TRACER_PROVIDER", api) is None:
        return None
    getter = getattr(api, "get_tracer_provider", None)  # Absent while another thread imports it.
    return getter and _tracer_of(getter())


def _instruments() -> _Instruments | None:
    api = sys.modules.get("opentelemetry.metrics")
    if api is None or getattr(getattr(api, "_internal", api), "_METER_PROVIDER", api) is None:
        return None
    getter = getattr(api, "get_meter_provider", None)
    return None if getter is None else _instruments_of(getter())


def turn_started(stream: str, turn_id: str, mode: str) -> Span | None:
    if (tracer := _tracer()) is None:
        return None
    return Span(
        tracer,
        "eventstore.turn",
        {"eventstore.stream": stream, "eventstore.turn.id": turn_id, "eventstore.turn.mode": mode},
    )


def commit_started(streams: int, changes: int) -> Span | None:
    if (tracer := _tracer()) is None:
        return None
    return Span(
        tracer,
        "eventstore.commit",
        {"eventstore.commit.streams": streams, "eventstore.commit.changes": changes},
    )


def source_started(name: str) -> Span | None:
    if (tracer := _tracer()) is None:
        return None
    return Span(tracer, "eventstore.source", {"eventstore.source": name})


def source_failed(name: str, reason: str) -> None:
    if instruments := _instruments():
        instruments.source_failures.add(1, {"eventstore.source": name, "error.type": reason})


def measuring() -> bool:
    """Whether it is worth working out the numbers for `assembled`."""
    return _instruments() is not None


def assembled(seconds: float, tokens: int, degraded: bool) -> None:
    if instruments := _instruments():
        instruments.assembly_time.record(seconds)
        instruments.context_size.record(tokens)
        if degraded:
            instruments.degraded.add(1)


def assembly_failed(seconds: float, error: BaseException) -> None:
    if instruments := _instruments():
        instruments.assembly_time.record(seconds, {"error.type": type(error).__name__})


def conflict() -> None:
    if instruments := _instruments():
        instruments.conflicts.add(1)


def lease_waited(seconds: float) -> None:
    if instruments := _instruments():
        instruments.lease_waits.record(seconds)

"""An ADK plugin that records the model calls of a run in the turn around it."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event, EventActions
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import Runner
from google.genai.types import GenerateContentResponseUsageMetadata

from eventstore import AsyncTurn, Context
from eventstore.adapters._json import json_form, settings_form

_PLUGIN = "eventstore"


@dataclass
class _Call:
    """A model call. All of its callbacks get the same `actions`, which so identify it."""

    actions: EventActions
    request: LlmRequest
    context: Context | None = None
    # As recorded so far:
    reply: list[Any] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def _counts(response: LlmResponse) -> Counter[str]:
    usage = response.usage_metadata or GenerateContentResponseUsageMetadata()
    read = (usage.prompt_token_count or 0) + (usage.tool_use_prompt_token_count or 0)
    written, thoughts = usage.candidates_token_count or 0, usage.thoughts_token_count or 0
    has_thoughts = read + written == usage.total_token_count  # As with OpenAI's models.
    return Counter(
        input_tokens=read,
        output_tokens=written if has_thoughts else written + thoughts,
        cache_read_tokens=usage.cached_content_token_count or 0,
        cache_write_tokens=getattr(response, "cache_creation_token_count", 0) or 0,
        reasoning_tokens=thoughts,
    )


class _Recorder:
    """The model calls of one turn."""

    def __init__(self, turn: AsyncTurn) -> None:
        self._turn = turn
        self.calls: dict[int, _Call] = {}
        self.is_open = True

    def record_request(self, call: _Call) -> None:
        """Callbacks that follow the plugin's may edit a request in place, or answer it without
        the model. So it is recorded at the first sign that the model was called."""
        if call.context is None:
            request = call.request
            call.context = self._turn.record(
                json_form(request.contents), model=request.model, **settings_form(request.config)
            )

    def record_reply(self, call: _Call, response: LlmResponse) -> None:
        """A streamed reply may come in several responses, each with the usage up to then."""
        added = _counts(response) - call.counts
        call.reply += json_form([response.content] if response.content else [])
        self._turn.record_reply(
            call.reply,
            to=call.context,
            model=response.model_version or call.request.model,
            finish_reason=json_form(response.finish_reason),
            **added,
        )
        call.counts += added

    def close(self) -> None:
        """Record the requests that a cancellation cut off. An interrupted turn takes no more."""
        self.is_open = False
        if not self._turn.interrupted:
            for call in self.calls.values():
                self.record_request(call)


# The plugin is shared by all runs of a runner. Tasks inherit this, so it reaches nested agents.
_recorder: ContextVar[_Recorder | None] = ContextVar("eventstore_adk_recorder", default=None)


@contextmanager
def recording(runner: Runner, turn: AsyncTurn) -> Iterator[None]:
    """Record in `turn` the model calls that `runner` makes for this task."""
    if runner.plugin_manager.get_plugin(_PLUGIN) is None:
        # In front, since a plugin that returns a value hides the callback from later ones.
        runner.plugin_manager.plugins.insert(0, _RecordingPlugin(_PLUGIN))
    outer, recorder = _recorder.get(), _Recorder(turn)
    _recorder.set(recorder)
    try:
        yield
    finally:
        _recorder.set(outer)  # Not `reset`, which fails where another task closes a generator.
        recorder.close()


def is_recording() -> bool:
    return _open_recorder() is not None


def _open_recorder() -> _Recorder | None:
    recorder = _recorder.get()
    return recorder if recorder is not None and recorder.is_open else None


class _RecordingPlugin(BasePlugin):
    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        if recorder := _open_recorder():
            actions = callback_context.actions
            recorder.calls[id(actions)] = _Call(actions, llm_request)

    async def after_model_callback(
        self, *, callback_context: CallbackContext, llm_response: LlmResponse
    ) -> None:
        recorder = _open_recorder()
        if recorder and (call := recorder.calls.get(id(callback_context.actions))):
            recorder.record_request(call)
            if not llm_response.partial:
                recorder.record_reply(call, llm_response)

    async def on_model_error_callback(self, *, callback_context: CallbackContext, **_: Any) -> None:
        recorder = _open_recorder()
        if recorder and (call := recorder.calls.get(id(callback_context.actions))):
            recorder.record_request(call)

    async def on_event_callback(self, *, event: Event, **_: Any) -> None:
        recorder, key = _open_recorder(), id(event.actions)
        if recorder and key in recorder.calls and recorder.calls[key].context is None:
            del recorder.calls[key]  # A callback answered in the model's place.

"""Records what the runner passes to a model, and the reply."""

from collections.abc import AsyncIterator
from contextlib import aclosing, nullcontext
from inspect import signature
from typing import Any

from agents import Model, ModelResponse, Usage
from agents.items import TResponseStreamEvent
from agents.models.openai_responses import Converter
from openai.types.responses import Response

from eventstore import AsyncTurn, Context
from eventstore.adapters._json import json_form, settings_form

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
_CALL = signature(Model.get_response)  # `stream_response` has the same.


class RecordingModel:
    """A model that records each call in a turn. All else is the wrapped model's."""

    def __init__(self, model: Model, turn: AsyncTurn) -> None:
        self._model: Any = model
        self._turn = turn
        name = getattr(model, "model", None)
        self._name = name if isinstance(name, str) else type(model).__name__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    async def get_response(self, *arguments: Any, **keywords: Any) -> ModelResponse:
        context = self._record(**_CALL.bind(self, *arguments, **keywords).arguments)
        response: ModelResponse = await self._model.get_response(*arguments, **keywords)
        self._record_reply(response, context)
        return response

    async def stream_response(
        self, *arguments: Any, **keywords: Any
    ) -> AsyncIterator[TResponseStreamEvent]:
        context = self._record(**_CALL.bind(self, *arguments, **keywords).arguments)
        events = self._model.stream_response(*arguments, **keywords)
        async with aclosing(events) if hasattr(events, "aclose") else nullcontext():
            async for event in events:
                if event.type in _LAST_EVENTS:
                    self._record_reply(event.response, context)
                yield event

    def _record(self, /, **call: Any) -> Context:
        tools = Converter.convert_tools(
            call["tools"],
            call["handoffs"],
            allow_opaque_tool_search_surface=True,
            model=self._name,
            tool_choice=call["model_settings"].tool_choice,
        ).tools
        request = {
            "model": self._name,
            "instructions": call["system_instructions"],
            "tools": settings_form(tools),
            "text": json_form(Converter.get_response_format(call["output_schema"]) or None),
            **settings_form(call["model_settings"]),
            "previous_response_id": call["previous_response_id"],
            "conversation_id": call["conversation_id"],
            "prompt": json_form(call["prompt"]),
        }
        given = {name: value for name, value in request.items() if value is not None}
        return self._turn.record(json_form(call["input"]), **given)

    def _record_reply(self, response: ModelResponse | Response, context: Context) -> None:
        usage = response.usage or Usage()
        read, written = usage.input_tokens_details, usage.output_tokens_details
        self._turn.record_reply(
            json_form(response.output),
            to=context,
            model=self._name,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            # Compatible servers leave out the details, or some of them.
            cache_read_tokens=getattr(read, "cached_tokens", 0) or 0,
            cache_write_tokens=getattr(read, "cache_write_tokens", 0) or 0,
            reasoning_tokens=getattr(written, "reasoning_tokens", 0) or 0,
        )

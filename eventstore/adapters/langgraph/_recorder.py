"""A LangChain callback handler that records each model call as a turn on its thread's stream."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, message_chunk_to_message
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables.config import var_child_runnable_config

from eventstore import AsyncTurn, InvalidInput, Turn
from eventstore.adapters._json import json_form, settings_form
from eventstore.adapters.langgraph._erasure import Watch, newest_watch, watch_of
from eventstore.adapters.langgraph._operations import Op, Runner, either
from eventstore.adapters.langgraph._threads import Threads, check_thread_id


class _Call(NamedTuple):
    turn: Turn | AsyncTurn
    parent_run_id: UUID | None
    model: str | None


class _Calls:
    """The model calls in flight. Each has a turn, which is open so that an erasure reaches it."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._open: dict[UUID, _Call] = {}

    def start(
        self, messages: Iterable[BaseMessage], run_id: UUID, event: dict[str, Any]
    ) -> Op[None]:
        metadata = event.get("metadata") or {}
        thread_id, watch = self._thread_of(metadata)
        if thread_id is None:
            return
        request = settings_form(event.get("invocation_params") or {})
        if model := request.get("model") or metadata.get("ls_model_name"):
            request["model"] = model
        stream = self._threads.prefix + thread_id
        turn = yield lambda store: store.turn(stream, mode="optimistic", load=False)
        yield either(lambda _: turn.__enter__(), lambda _: turn.__aenter__())
        self._open[run_id] = _Call(turn, event.get("parent_run_id"), model)
        try:
            if watch is not None:
                yield from watch.check()  # Only now: any later erasure finds the turn.
            turn.record([json_form(message.model_dump()) for message in messages], **request)
        except BaseException as error:
            yield from self.close(run_id, error)
            raise

    def end(self, run_id: UUID, result: LLMResult) -> Op[None]:
        try:
            if call := self._open.get(run_id):
                _record_reply(call, result)
        except Exception as error:
            yield from self.close(run_id, error)
            raise
        yield from self.close(run_id, None)

    def close(self, run_id: UUID, error: BaseException | None) -> Op[None]:
        if call := self._open.pop(run_id, None):
            turn: Any = call.turn
            ending = error and type(error), error, None
            yield either(lambda _: turn.__exit__(*ending), lambda _: turn.__aexit__(*ending))

    def abandon(self, parent_run_id: UUID, error: BaseException) -> Op[None]:
        """End the calls of a run that has failed: LangChain reports no end of a cancelled one."""
        for run_id, call in self._open.copy().items():
            if call.parent_run_id == parent_run_id:
                yield from self.close(run_id, error)

    def _thread_of(self, metadata: dict[str, Any]) -> tuple[str | None, Watch | None]:
        """The thread of this saver's run around the call; failing that, the one in `metadata`,
        which may be an outer run's, or a name that the caller gave to a tracer."""
        config, thread_id = var_child_runnable_config.get() or {}, None
        for place in config.get("configurable", {}), metadata:
            if place.get("thread_id") not in (None, ""):
                thread_id = check_thread_id(place["thread_id"])
                if watch := watch_of(config, self._threads.cache.slot(thread_id)):
                    return thread_id, watch
        if thread_id and not config and "langgraph_node" in metadata:  # From a node's own pool.
            return thread_id, newest_watch(self._threads.cache.slot(thread_id))
        return thread_id, None


def _record_reply(call: _Call, result: LLMResult) -> None:
    generations = [each for candidates in result.generations for each in candidates]
    replies = [
        message_chunk_to_message(g.message) if isinstance(g, ChatGeneration) else AIMessage(g.text)
        for g in generations
    ]
    about, usage = dict(result.llm_output or {}), None
    if replies:  # Each of several candidates carries the usage of the whole call.
        about |= (generations[0].generation_info or {}) | replies[0].response_metadata
        usage = getattr(replies[0], "usage_metadata", None)
    reason = about.get("finish_reason") or about.get("stop_reason")
    call.turn.record_reply(
        [json_form(reply.model_dump()) for reply in replies],
        model=about.get("model_name") or about.get("model") or call.model,
        finish_reason=reason and str(reason),
        **(_counts(usage) if usage else _older_counts(about.get("token_usage") or {})),
    )


def _counts(usage: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's details may start with a service tier, and Anthropic's name a cache's lifetime."""
    details = (usage.get("input_token_details") or {}) | (usage.get("output_token_details") or {})

    def total(ending: str) -> int:
        return sum(count or 0 for name, count in details.items() if name.endswith(ending))

    return {
        "input_tokens": usage["input_tokens"],
        "output_tokens": usage["output_tokens"],
        "cache_read_tokens": total("cache_read"),
        "cache_write_tokens": total("cache_creation") or total("_input_tokens"),
        "reasoning_tokens": total("reasoning"),
    }


def _older_counts(usage: dict[str, Any]) -> dict[str, Any]:
    read, written = (usage.get(f"{of}_tokens_details") or {} for of in ("prompt", "completion"))
    return {
        "input_tokens": usage.get("prompt_tokens") or 0,
        "output_tokens": usage.get("completion_tokens") or 0,
        "cache_read_tokens": read.get("cached_tokens") or 0,
        "reasoning_tokens": written.get("reasoning_tokens") or 0,
    }


class _Recorder(BaseCallbackHandler):
    """Its methods block; LangChain gives them a thread in an async run."""

    raise_error = True  # A call that cannot be recorded fails, as a checkpoint would.

    def __init__(self, run: Callable[[Op[None]], Any], calls: _Calls) -> None:
        self._run = run
        self._calls = calls

    def on_chat_model_start(
        self, serialized: object, messages: list[list[BaseMessage]], *, run_id: UUID, **event: Any
    ) -> Any:
        return self._run(self._calls.start(messages[0], run_id, event))

    def on_llm_start(
        self, serialized: object, prompts: list[str], *, run_id: UUID, **event: Any
    ) -> Any:
        return self._run(self._calls.start(map(HumanMessage, prompts), run_id, event))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> Any:
        return self._run(self._calls.end(run_id, response))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> Any:
        return self._run(self._calls.close(run_id, error))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> Any:
        return self._run(self._calls.abandon(run_id, error))

    def on_chain_end(self, outputs: object, *, run_id: UUID, **_: Any) -> Any:
        return self._run(self._calls.abandon(run_id, GeneratorExit()))


class _AsyncRecorder(_Recorder):
    """For a store that cannot block. LangChain awaits only methods that are declared async."""

    async def on_chat_model_start(self, *arguments: Any, **event: Any) -> None:
        await super().on_chat_model_start(*arguments, **event)

    async def on_llm_start(self, *arguments: Any, **event: Any) -> None:
        await super().on_llm_start(*arguments, **event)

    async def on_llm_end(self, *arguments: Any, **event: Any) -> None:
        await super().on_llm_end(*arguments, **event)

    async def on_llm_error(self, *arguments: Any, **event: Any) -> None:
        await super().on_llm_error(*arguments, **event)

    async def on_chain_error(self, *arguments: Any, **event: Any) -> None:
        await super().on_chain_error(*arguments, **event)

    async def on_chain_end(self, *arguments: Any, **event: Any) -> None:
        await super().on_chain_end(*arguments, **event)


def recorder(runner: Runner, threads: Threads) -> BaseCallbackHandler:
    try:
        runner.blocking  # noqa: B018
    except InvalidInput:
        return _AsyncRecorder(runner.arun, _Calls(threads))
    return _Recorder(runner.run, _Calls(threads))

"""The list of conversations, and one conversation a page at a time."""

import re
from datetime import datetime
from itertools import takewhile
from typing import Any

from eventstore._log import excerpts
from eventstore._log.listing import Streams, Turns, collect
from eventstore._log.scope import Scope
from eventstore._log.search import search
from eventstore._log.search.text import text_of
from eventstore._model import codec
from eventstore._model.changes import HISTORY
from eventstore._model.errors import NotFound
from eventstore._model.names import assigned_version
from eventstore._model.records import StreamInfo
from eventstore._model.state import Fragment
from eventstore._postgres import queries
from eventstore._report.console.messages import said
from eventstore._report.console.parameters import PAGE_ROWS, Parameters, cursor
from eventstore._report.console.turns import stored_turn
from eventstore._runtime.effects import Op

_PREVIEW = 200  # Characters.
_HITS_TO_FILTER = 500
_MOST_TURNS = 500


def conversations(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """The streams that were last written in a stretch of time, newest first; or a search's hits."""
    prefix, since, until = asked.text("prefix"), asked.time("since"), asked.time("until")
    if (words := asked.text("search")) is not None:
        return {"rows": (yield from _hits(scope, words, prefix, since, until))}

    after = None if until is None else StreamInfo("", 0, until)
    if last := asked.after():
        after = StreamInfo(scope.stream_name(last[1]), 0, last[0])
    listing = Streams(scope, prefix, order="recent", limit=PAGE_ROWS + 1, after=after)
    listed = yield from collect(listing)
    found = list(takewhile(lambda stream: since is None or stream.updated_at >= since, listed))
    page, names = found[:PAGE_ROWS], [stream.name for stream in found]
    statement = queries.console.PREVIEWS(tenant=scope.tenant, streams=names)
    last_messages = dict((yield from scope.db.execute(statement)))
    return {
        "rows": [_row(stream, _preview(last_messages.get(stream.name))) for stream in page],
        "after": cursor(page[-1].updated_at, page[-1].name) if found[PAGE_ROWS:] else None,
    }


def _hits(
    scope: Scope, words: str, prefix: str | None, since: datetime | None, until: datetime | None
) -> Op[list[dict[str, Any]]]:
    limit = _HITS_TO_FILTER if since or until else PAGE_ROWS
    hits = yield from search(
        scope, words, prefix, None, limit, "words", None, originals=True, neighbours=False
    )
    streams = yield from collect(Streams(scope, None, names=[hit.stream for hit in hits]))
    in_time = {
        stream.name: stream
        for stream in streams
        if (not since or stream.updated_at >= since) and (not until or stream.updated_at < until)
    }
    return [
        _row(in_time[hit.stream], _excerpt(_text(hit.content), words))
        | {"message": hit.id if hit.section in queries.console.SECTIONS else None}
        for hit in hits
        if hit.stream in in_time
    ][:PAGE_ROWS]


def _row(stream: StreamInfo, preview: str) -> dict[str, Any]:
    facts = {"version": stream.version, "updated_at": stream.updated_at, "erased": stream.erased}
    return {"stream": stream.name, "preview": preview, **facts}


def _preview(body: bytes | None) -> str:
    return "" if body is None else _excerpt(_text(codec.decode(body)), "")


def _text(content: Any) -> str:
    """What a message says, without a framework's ids and times; or else all of its text."""
    return " ".join(each["text"] for each in said(content) or ()).strip() or text_of(content)


def _excerpt(text: str, words: str) -> str:
    found = re.search("|".join(map(re.escape, words.split())), text, re.IGNORECASE)
    start = max(0, found.start() - _PREVIEW // 4) if found else 0
    end = start + _PREVIEW
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))


def conversation(scope: Scope, asked: Parameters) -> Op[dict[str, Any]]:
    """The last messages before a version, compacted ones too, and the turns among them."""
    stream = scope.stream_name(asked.required("stream"))
    of_stream = {"tenant": scope.tenant, "stream": stream}
    before = asked.number("before")
    if before is None and (message := asked.text("message")):
        before = (yield from _place_of(scope, stream, message)) + PAGE_ROWS // 2
    elif before is None and asked.text("turn"):
        turn = yield from stored_turn(scope, asked.turn_id("turn"))
        if (read := turn.parts[-1].facts["reads"].get(stream)) is not None:
            before = read + PAGE_ROWS // 2
    for section in queries.console.SECTIONS:
        excerpt = yield from excerpts.excerpt(
            scope, stream, tail=PAGE_ROWS + 1, section=section, before=before, originals=True
        )
        if excerpt.tail:
            break
    else:
        section = HISTORY
    fragments, has_earlier = excerpt.tail[-PAGE_ROWS:], len(excerpt.tail) > PAGE_ROWS
    erasures = yield from scope.db.execute(queries.console.LAST_ERASURE(**of_stream))
    first = fragments[0].version if has_earlier else erasures[0].version if erasures else 0
    end = excerpt.version + 1 if before is None else min(before, excerpt.version + 1)

    ids = [fragment.id for fragment in fragments]
    statement = queries.console.WRITES(
        **of_stream, section=section, first=first, before=end, ids=ids
    )
    messages = _messages(fragments, (yield from scope.db.execute(statement)))
    later = yield from scope.db.execute(queries.console.TIME_AT(**of_stream, version=end))
    since = messages[0]["at"] if has_earlier and messages else None
    until = later[0].recorded_at if later else None
    listing = Turns(scope, stream, since=since, until=until, limit=_MOST_TURNS, backwards=True)
    turns = yield from collect(listing)
    is_written = excerpt.version or turns
    if not (is_written or (yield from scope.db.execute(queries.console.ANY_RUN(**of_stream)))):
        raise NotFound(f"there is no stream {stream!r}")
    return {
        "version": excerpt.version,
        "messages": messages,
        "turns": turns[::-1],
        "erased_at": erasures[0].recorded_at if erasures and not has_earlier else None,
        "earlier": first if has_earlier else None,
        "later": end + PAGE_ROWS if later else None,
        "until": until,
    }


def _place_of(scope: Scope, stream: str, message: str) -> Op[int]:
    if (version := assigned_version(stream, message)) is not None:
        return version
    name = scope.limits.check_name(message, "a message's id")
    statement = queries.console.PLACE_OF(tenant=scope.tenant, stream=stream, id=name)
    for (version,) in (yield from scope.db.execute(statement)):
        return int(version)
    raise NotFound(f"stream {stream!r} has no message {message!r}")


def _messages(fragments: list[Fragment], writes: list[Any]) -> list[dict[str, Any]]:
    """Each live message with who last wrote it, and a mark for each one that was redacted."""
    live = {fragment.version: fragment for fragment in fragments}
    messages: dict[int, dict[str, Any]] = {}
    for write in writes:
        writer = {"version": write.version, "actor": write.actor, "turn": write.turn_id}
        if write.kind == "replace":
            if write.origin in messages and write.origin in live:
                messages[write.origin] |= writer | {"edited": True}
        elif fragment := live.get(write.version):
            content = {"body": codec.dump(fragment.content), "said": said(fragment.content)}
            messages[write.version] = (
                {"id": fragment.id, "at": write.recorded_at} | writer | content
            )
        elif write.erased:
            messages[write.version] = {"at": write.recorded_at, "redacted": True}
    return list(messages.values())

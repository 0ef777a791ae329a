"""`erase`."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime

from eventstore._cli.console import counted
from eventstore._cli.invocation import Invocation, Status
from eventstore._cli.parser import UsageError
from eventstore._cli.wording import clock
from eventstore._model.errors import NotFound
from eventstore._model.names import FILES, Prefix

_COMMAND = "eventstore erase"
_EXAMPLES = 5


class _Declined(Exception):
    pass


def erase(call: Invocation) -> Status:
    arguments = call.arguments
    if arguments.fragment is not None and arguments.stream is None:
        raise UsageError("--fragment goes with STREAM", _COMMAND)
    if arguments.prefix is not None and arguments.idle is None:
        raise UsageError("--prefix goes with --idle", _COMMAND)
    if arguments.unread and arguments.idle is None:
        raise UsageError("--unread goes with --idle", _COMMAND)
    if arguments.prefix == "":  # Most likely a script's unset variable.
        raise UsageError("--prefix is empty; leave it out to mean all streams", _COMMAND)
    if arguments.under is not None and not arguments.under.endswith("/"):
        raise UsageError("--under takes a path that ends in '/', such as user/7/", _COMMAND)
    if arguments.close and arguments.under is None:
        raise UsageError("--close goes with --under", _COMMAND)
    if arguments.whole_tenant and not arguments.tenant_is_named:
        raise UsageError("--whole-tenant needs --tenant NAME, even for 'default'", _COMMAND)
    if not (arguments.yes or (sys.stdin is not None and sys.stdin.isatty())):
        raise UsageError("there is no terminal to confirm on; add --yes to erase", _COMMAND)
    try:
        if arguments.whole_tenant:
            _tenant(call)
        elif arguments.under is not None:
            _streams_under(call)
        elif arguments.idle is not None:
            _idle_streams(call)
        else:
            _stream(call)
    except _Declined:
        call.console.note("Nothing was erased.")
        return Status.PROBLEMS
    return Status.OK


def _stream(call: Invocation) -> None:
    stream, fragment, actor = call.arguments.stream, call.arguments.fragment, call.arguments.actor
    if fragment is None:
        what = f"stream {stream!r} ({counted(call.version_of(stream), 'event')})"
        _confirm(call, what)
        receipt = call.store.erase(stream, actor=actor)
    else:
        call.version_of(stream)
        _confirm(call, what := f"fragment {fragment!r} of stream {stream!r}")
        receipt = call.store.redact(stream, fragment, actor=actor)
    erased = {"stream": stream, "fragment_id": fragment, "version": receipt.version}
    call.result(erased, f"Erased {what}.")


def _streams_under(call: Invocation) -> None:
    path = call.arguments.under
    owners = [stream.name.removeprefix(FILES) for stream in call.store.streams(FILES + path)]
    try:
        names = sorted({*call.streams_under(path), *owners})
    except NotFound:
        if not (names := owners):
            raise
    if not call.arguments.yes:
        number = _preview(call, names)
        _confirm(call, f"everything under {path!r} ({counted(number, 'stream')})")
    receipt = call.store.erase(Prefix(path), actor=call.arguments.actor, close=call.arguments.close)
    erased = list(receipt.versions)
    call.result({"streams": erased}, f"Erased {counted(len(erased), 'stream')}.")


def _idle_streams(call: Invocation) -> None:
    arguments = call.arguments
    if not arguments.yes:
        since, streams = datetime.now(UTC) - arguments.idle, call.store.streams(arguments.prefix)
        number = _preview(call, (stream.name for stream in streams if stream.updated_at < since))
        _confirm(call, f"the streams unwritten since {clock(since)} UTC (at most {number:,})")
    erased = call.store.erase_idle(
        arguments.idle, prefix=arguments.prefix, actor=arguments.actor, unread=arguments.unread
    )
    call.result({"streams": erased}, f"Erased {counted(len(erased), 'stream')}.")


def _tenant(call: Invocation) -> None:
    tenant = call.store.tenant
    if not call.arguments.yes:
        streams = counted(sum(1 for _ in call.store.streams()), "stream")
        call.console.note(f"This destroys tenant {tenant!r} and its {streams} for good.")
        if call.console.ask("Type the tenant's name to go on:") != tenant:
            raise _Declined
    erased = call.store.erase_tenant()
    sentence = f"Erased tenant {tenant!r} and its {counted(erased, 'stream')}."
    call.result({"tenant": tenant, "streams": erased}, sentence)


def _preview(call: Invocation, names: Iterable[str]) -> int:
    """Show the first few names, and return how many there are."""
    number = 0
    for number, name in enumerate(names, 1):
        if number <= _EXAMPLES:
            call.console.note(f"  {name}")
    if number > _EXAMPLES:
        call.console.note(f"  and {number - _EXAMPLES:,} more")
    return number


def _confirm(call: Invocation, what: str) -> None:
    if not call.arguments.yes:
        call.console.note(f"In tenant {call.store.tenant!r}, this destroys {what} for good.")
        if call.console.ask("Go on? [y/N]").lower() not in ("y", "yes"):
            raise _Declined

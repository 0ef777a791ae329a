"""Every command and option."""

import argparse
import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn, get_args

from eventstore._cli.values import count, duration, encoding, moment, point
from eventstore._model.records import Outcome
from eventstore._runs.records import RunStatus

_DEFAULTS = {"url": None, "data": None, "tenant": None, "schema": "eventstore", "json": False}
_EPILOG = """\
Without a URL, commands run on an embedded PostgreSQL. Try: eventstore demo

exit status: 0 done, 1 problems found, 2 bad input, 3 not found, 4 database error"""
_PASSWORD = re.compile(r"(://[^:/\s]*:).*(?=@)|(password\s*=\s*).*", re.IGNORECASE | re.DOTALL)


class UsageError(Exception):
    """A mistake in the arguments of `command`."""

    def __init__(self, message: str, command: str = "eventstore") -> None:
        super().__init__(message)
        self.command = command


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation would stop working when an option is added.
        super().__init__(**options, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(message, self.prog)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"eventstore {version('context-eventstore')}")
        parser.exit()


class _Commands:
    def __init__(self, parser: _Parser) -> None:
        self._parsers = parser.add_subparsers(title="commands", metavar="COMMAND", prog=parser.prog)
        parser.set_defaults(commands=self._parsers.choices)

    def add(self, name: str, handler: str, summary: str, more: str = "") -> _Parser:
        description = f"{summary[0].upper()}{summary[1:]}. {more}"
        parser = self._parsers.add_parser(name, help=summary, description=description)
        parser.set_defaults(handler=handler)
        _global_options(parser)
        return parser


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="eventstore",
        usage="%(prog)s [OPTIONS] COMMAND ...",
        description="Inspect, audit and move the event logs of LLM agents.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = _Commands(parser)
    _global_options(parser)
    for declare in (_reading, _auditing, _moving, _managing):
        declare(commands)
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse a command line. `UsageError` never shows a password, though it quotes arguments."""
    parser, common = build_parser(), _Parser(prog="eventstore", add_help=False)
    _global_options(common)
    try:
        word, *_ = common.parse_known_args(argv)[1] or ["-"]
        if not word.startswith("-") and word not in (names := parser.get_default("commands")):
            hints = (f"; did you mean '{name}'?" for name in get_close_matches(word, names, 1))
            parser.error(f"unknown command '{word}'{''.join(hints)}")
        arguments = parser.parse_args(argv or ["--help"], argparse.Namespace(**_DEFAULTS))
    except UsageError as error:
        message = str(error)
        for word in (part for each in argv for part in (each, each.partition("=")[2])):
            for quoted in (word, repr(word)[1:-1]):
                message = message.replace(quoted, _PASSWORD.sub(r"\1\2***", quoted))
        raise UsageError(message, error.command) from None
    if "handler" not in arguments:
        parser.error("name a command")
    if arguments.url is not None and arguments.data is not None:
        parser.error("--data is for the embedded server, so it cannot go with --url")
    arguments.tenant_is_named = arguments.tenant is not None
    if not arguments.tenant_is_named:
        arguments.tenant = "default"
    return arguments


def _global_options(parser: _Parser) -> None:
    # With a default, the command's parser would undo an option given before the command.
    add = parser.add_argument_group(
        "global options, before or after the command", argument_default=argparse.SUPPRESS
    ).add_argument
    add("--url", help="the database (default: $EVENTSTORE_URL)")
    add("--data", metavar="FOLDER", help="use the embedded server, with its data in FOLDER")
    add("--tenant", metavar="NAME", help="the tenant (default: default)")
    add("--schema", metavar="NAME", help="the PostgreSQL schema (default: eventstore)")
    add("--json", action="store_true", help="print JSON, one object a line")


def _prefix(parser: _Parser) -> None:
    parser.add_argument("--prefix", metavar="P", help="only streams whose names start with P")


def _full(parser: _Parser) -> None:
    parser.add_argument("--full", action="store_true", help="do not cut lines at the screen's edge")


def _stretch(add: Callable[..., object]) -> None:
    add("--since", type=moment, metavar="TIME", help="from this ISO 8601 time, or 1h or 7d ago")
    add("--until", type=moment, metavar="TIME", help="up to this time")


def _turn_filters(add: Callable[..., object]) -> None:
    add("--actor", metavar="NAME", help="only this actor's turns")
    add("--outcome", choices=get_args(Outcome), help="only turns that ended so")
    _stretch(add)
    add("--fragment", metavar="ID", help="only the turns that wrote this message")
    add("-n", "--limit", type=count, metavar="N", help="only the last N turns")


def _reading(commands: _Commands) -> None:
    streams = commands.add("streams", "listings.streams", "list the streams")
    _prefix(streams)
    streams.add_argument("-n", "--limit", type=count, metavar="N", help="at most N streams")
    streams.add_argument("--recent", action="store_true", help="the last written first")

    log = commands.add("log", "listings.log", "list a stream's events")
    log.add_argument("stream", metavar="STREAM")
    log.add_argument("--after", type=count, default=0, metavar="VERSION", help="only later events")
    log.add_argument("-n", "--limit", type=count, metavar="N", help="at most N events")
    log.add_argument("--backwards", action="store_true", help="newest first")
    _full(log)

    show = commands.add("show", "contents.show", "print a stream's state, now or in the past")
    show.add_argument("stream", metavar="STREAM")
    show.add_argument(
        "--at", type=point, metavar="WHEN", help="a version, or an ISO 8601 time (default: UTC)"
    )

    turns = commands.add("turns", "listings.turns", "list turns and how they ended")
    turns.add_argument("stream", nargs="?", metavar="STREAM", help="default: all")
    _prefix(turns)
    _turn_filters(turns.add_argument)

    runs = commands.add("runs", "runs.runs", "list runs, newest first, or cancel or retry one")
    runs.add_argument("key", nargs="?", metavar="KEY", help="default: all")
    _prefix(runs)
    runs.add_argument(
        "--status", action="append", choices=get_args(RunStatus), help="may be repeated"
    )
    runs.add_argument("--actor", metavar="NAME", help="only this actor's runs")
    runs.add_argument("--since", type=moment, metavar="TIME", help="an ISO 8601 time, or 1h ago")
    runs.add_argument("-n", "--limit", type=count, metavar="N", help="at most N runs")
    action = runs.add_mutually_exclusive_group().add_argument
    action("--cancel", dest="action", action="store_const", const="cancel", help="end KEY for good")
    action("--retry", dest="action", action="store_const", const="retry", help="queue KEY again")

    commands.add("unfinished", "listings.unfinished", "list keyed work that began and stopped")

    replay = commands.add("replay", "contents.replay", "print a turn's request and its reply")
    replay.add_argument("turn", metavar="TURN", help="an id from 'eventstore turns'")
    replay.add_argument(
        "--step",
        type=int,
        default=-1,
        metavar="N",
        help="which of the turn's contexts, from 0 (default: the last)",
    )

    tail = commands.add(
        "tail", "listings.tail", "print events as they are committed", "Ctrl-C ends it."
    )
    _prefix(tail)
    tail.add_argument(
        "--after",
        type=count,
        metavar="POSITION",
        help="resume after this position; 0 is the beginning (default: the end)",
    )
    tail.add_argument(
        "--no-wait",
        action="store_true",
        help="stop at the end; without --after, start at the beginning",
    )
    tail.add_argument("-n", "--limit", type=count, metavar="N", help="stop after N events")
    _full(tail)

    search = commands.add("search", "consumers.search", "find fragments by their words")
    search.add_argument("query", nargs="+", metavar="WORD")
    _prefix(search)
    search.add_argument("--originals", action="store_true", help="also find compacted messages")
    search.add_argument("--neighbours", action="store_true", help="also those beside a match")
    search.add_argument("--section", metavar="NAME", help="only this section")
    search.add_argument("-n", "--limit", type=count, default=10, metavar="N", help="default: 10")
    _full(search)


def _auditing(commands: _Commands) -> None:
    diff = commands.add("diff", "comparisons.diff", "compare two versions or two turns")
    diff.usage = "%(prog)s [OPTIONS] STREAM BEFORE [AFTER]\n       %(prog)s [OPTIONS] --turns A B"
    diff.add_argument("stream", nargs="?", metavar="STREAM")
    diff.add_argument("before", nargs="?", type=point, metavar="BEFORE", help="a version or a time")
    diff.add_argument("after", nargs="?", type=point, metavar="AFTER", help="default: now")
    diff.add_argument("--turns", nargs=2, metavar=("A", "B"), help="compare two turns' contexts")

    blame = commands.add("blame", "comparisons.blame", "list who changed a value or counter")
    blame.add_argument("stream", metavar="STREAM")
    blame.add_argument("name", metavar="NAME")
    _full(blame)

    _prefix(commands.add("stats", "listings.stats", "count streams, events, turns and conflicts"))

    usage = commands.add("usage", "listings.usage", "sum the tokens of model calls")
    groups = "model", "stream", "actor", "day"
    usage.add_argument("--by", nargs="+", choices=groups, default=["model"], help="default: model")
    _prefix(usage)
    _stretch(usage.add_argument)

    verify = commands.add(
        "verify", "verify.verify", "check that the log was not altered", "Exits with 1 if it was."
    )
    verify.add_argument("streams", nargs="*", metavar="STREAM", help="default: all")
    verify.add_argument("--heads", metavar="FILE", help="also check against heads saved earlier")
    verify.add_argument("--save-heads", metavar="FILE", help="save the heads, if all is sound")

    report = commands.add("report", "reports.report", "write streams' timeline as an HTML file")
    report.add_argument("streams", nargs="*", metavar="STREAM")
    report.add_argument("--prefix", metavar="P", help="also the streams whose names start with P")
    _stretch(report.add_argument)
    report.add_argument("--last", type=count, metavar="N", help="only the last N turns")
    report.add_argument("-o", "--output", required=True, metavar="FILE")

    ui = commands.add("ui", "reports.ui", "serve a read-only console", "Ctrl-C ends it.")
    ui.add_argument("--host", default="127.0.0.1", help="where to listen (default: 127.0.0.1)")
    ui.add_argument("--port", type=count, default=0, help="default: a free one")
    ui.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another host name by which browsers may reach it",
    )


def _moving(commands: _Commands) -> None:
    export = commands.add("export", "transfer.export", "write streams to a file, or as a dataset")
    export.add_argument("streams", nargs="*", metavar="STREAM", help="default: all")
    export.add_argument(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        help="compressed if it ends in .gz (default: standard output)",
    )
    add = export.add_argument_group("options for datasets").add_argument
    add("--as", dest="form", choices=["openai"], help="a conversation a line, in the chat format")
    add("--requests", action="store_true", help="a line for each recorded request and its reply")
    add("--prefix", metavar="P", help="only, or also, the streams whose names start with P")
    add("--metadata", action="store_true", help="say in each line where it is from")
    add = export.add_argument_group("which turns --requests takes").add_argument
    add("--turn", action="append", metavar="ID", help="this turn; may be repeated")
    _turn_filters(add)

    load = commands.add(
        "import",
        "transfer.import_file",
        "read an export, or chat transcripts",
        "Transcripts are JSON or JSON Lines from OpenAI, Anthropic, Gemini, the Vercel AI SDK, "
        "LangChain, Pydantic AI, ShareGPT, Claude Code, ChatGPT or Claude.ai; or a table "
        "with a message on each row, as CSV or JSON Lines. "
        "Importing twice adds nothing. Exits with 1 if a record was rejected.",
    )
    load.add_argument("file", metavar="FILE", help="may be gzipped; - is standard input")
    add = load.add_argument_group("options for transcripts").add_argument
    add("--prefix", metavar="P", help="name each stream P + the record's id, else its number")
    add("--messages-field", metavar="NAME", help="where a record has its messages, such as a.b")
    add("--id-field", metavar="NAME", help="where a record has its id, or a row its conversation's")
    add("--actor", metavar="NAME", help="who the log says wrote them (default: import)")
    add("--encoding", type=encoding, metavar="NAME", help="such as cp1252, if it is not Unicode")


def _managing(commands: _Commands) -> None:
    erase = commands.add(
        "erase", "erase.erase", "destroy content for good", "It asks first, unless given --yes."
    )
    forms = (
        "STREAM [--fragment ID]",
        "--under P/ [--close]",
        "--idle DURATION [--prefix P]",
        "--whole-tenant",
    )
    erase.usage = "\n       ".join(f"%(prog)s [OPTIONS] {form}" for form in forms)
    what = erase.add_mutually_exclusive_group(required=True).add_argument
    what("stream", nargs="?", metavar="STREAM")
    # Not --prefix by itself, or a forgotten --idle would erase streams that are in use.
    what("--under", metavar="P/", help="every stream under a path, such as user/7/")
    what("--idle", type=duration, metavar="DURATION", help="streams unwritten for, say, 90d")
    what("--whole-tenant", action="store_true", help="all of the tenant that --tenant names")
    erase.add_argument(
        "--close", action="store_true", help="with --under: also refuse all later writes there"
    )
    erase.add_argument("--fragment", metavar="ID", help="only this fragment of STREAM")
    _prefix(erase)
    erase.add_argument("--unread", action="store_true", help="with --idle, spare what turns read")
    erase.add_argument("--actor", metavar="NAME", help="who the log says erased it")
    erase.add_argument("-y", "--yes", action="store_true", help="do not ask")

    prune = commands.add(
        "prune",
        "prune.prune",
        "delete old records, and old events that no longer count",
        "No stream's state changes. It counts and asks first, unless given --yes.",
    )
    add = prune.add_argument
    add("--older-than", type=duration, required=True, metavar="DURATION", help="such as 90d")
    _prefix(prune)
    add("--originals", action="store_true", help="also the messages that were compacted")
    add("--dry-run", action="store_true", help="only count")
    add("-y", "--yes", action="store_true", help="do not ask")

    subscriptions = commands.add(
        "subscriptions", "consumers.subscriptions", "list subscriptions and their lag, or move one"
    )
    subscriptions.add_argument("name", nargs="?", metavar="NAME", help="default: all")
    action = subscriptions.add_mutually_exclusive_group().add_argument
    for name, meaning in (
        ("skip", "pass over the batch that keeps failing"),
        ("reset", "start again from the beginning"),
        ("delete", "forget the subscription and its position"),
    ):
        action(f"--{name}", dest="action", action="store_const", const=name, help=meaning)

    migrate = commands.add("migrate", "migrate.migrate", "create or upgrade the schema")
    how = migrate.add_mutually_exclusive_group().add_argument
    how("--sql", action="store_true", help="print the SQL; run nothing")
    how("--citus", action="store_true", help="also distribute the tables by tenant, on Citus")
    migrate.add_argument(
        "--from",
        dest="start",
        metavar="REVISION",
        help="with --sql: the schema's present revision, such as 0007 (default: an empty database)",
    )

    demo = commands.add("demo", "reports.demo", "run real races, and a crash with its retry")
    demo.add_argument("--report", metavar="FILE", help="also write it as an HTML file")
    demo.add_argument("--ui", action="store_true", help="then serve the console on it")

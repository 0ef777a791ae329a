"""Run random operations under faults, and check all that the clients were told."""

import argparse
import os
import pickle
import random
import sys
import tempfile
import time
from functools import partial

from tests.chaos.guards import GUARDS
from tests.chaos.run import run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    add("--operations", type=int, default=100_000, help="at least so many (%(default)s)")
    add("--faults", type=int, default=200, help="so many faults (%(default)s)")
    add("--clients", type=int, default=4, help="processes, half of them async (%(default)s)")
    add("--url", help="an existing database to use; implies --no-server-faults")
    add(
        "--no-server-faults",
        action="store_true",
        help="use --url or EVENTSTORE_TEST_URL, and neither stop that server nor fail it over",
    )
    target = parser.add_mutually_exclusive_group().add_argument
    target("--schema", help="a migrated schema there; the run's own tenants stay in it")
    target("--without", choices=GUARDS, help="remove a guard, to see the checker fail")
    options = vars(parser.parse_args())

    if options.pop("no_server_faults") and not options["url"]:
        options["url"] = os.environ.get("EVENTSTORE_TEST_URL")
        if not options["url"]:
            parser.error("--no-server-faults needs --url or EVENTSTORE_TEST_URL")
    if options["schema"] and not options["url"]:
        parser.error("--schema needs an existing database; pass --url")
    if not 2 <= options["clients"] <= 26 or options["operations"] < 1 or options["faults"] < 0:
        parser.error("expected 2 to 26 clients, 1 or more operations, and 0 or more faults")

    say = partial(print, flush=True)
    say(f"Seed {options['seed']}")
    start = time.monotonic()
    report = run(**options, say=say)
    if report.anomalies:
        with tempfile.NamedTemporaryFile(prefix="chaos-", suffix=".pickle", delete=False) as file:
            pickle.dump(report, file)
        say(f"The report, with the whole history, is in {file.name}")
    say(f"{report} in {time.monotonic() - start:.0f} s")
    return 1 if report.anomalies else 0


if __name__ == "__main__":
    sys.exit(main())

"""What a stream should be, written as plainly as possible and without the library's fold."""

import json
from copy import deepcopy
from hashlib import sha256

from eventstore import Add, Adjust, Clear, Compact, Put, Remove, Unset


class Refused(Exception):
    """Its argument is the name of the error that the store should raise."""


class Stream:
    def __init__(self, name):
        self.name = name
        self.version = 0
        self.fragments = []  # Of all sections: [section, id, place, content].
        self.values = {}
        self.counters = {}
        self.edits = []  # (version, section, the first place that it could touch)

    def view(self):
        return ascii(
            (
                self.version,
                sorted(self.fragments, key=lambda f: (f[0], f[2])),
                sorted(self.values.items()),
                sorted(self.counters.items()),
            )
        )

    def after(self, changes, seen=None, before=None):
        """The streams that the changes give, one for each event that they store."""
        streams = [self]
        for change in changes:
            stream = deepcopy(streams[-1])
            stream.version += 1
            if stream._apply(change, seen, self.version if before is None else before) is not False:
                streams.append(stream)
        return streams[1:]

    def _apply(self, change, seen, before):
        assigned = f"{self.version}@{sha256(self.name.encode()).hexdigest()[:8]}"
        live = next((f for f in self.fragments if f[1] == getattr(change, "id", None)), None)
        match change:
            case Add(content) if live:
                if json.dumps(live[3]) == json.dumps(content):
                    return False
                live[3] = content
                self.edits.append((self.version, live[0], live[2]))
            case Add(content, section, fragment_id):
                self.fragments.append([section, fragment_id or assigned, self.version, content])
            case Remove():
                if not live:
                    return False
                self.fragments.remove(live)
                self.edits.append((self.version, live[0], live[2]))
            case Clear(section):
                self._cut(section, self.version)
            case Compact(summary, through, section):
                since = next(v for v in (change.seen, seen, through) if v is not None)
                for version, edited, place in self.edits:
                    if since < version <= before and edited == section and place <= through:
                        raise Refused("Conflict")
                self._cut(section, through)
                self.fragments.append([section, assigned, through, summary])
            case Put(name, value):
                self.values[name] = value
            case Unset(name):
                self.values.pop(name, None)
            case Adjust(name, by, low, high):
                count = self.counters[name] = self.counters.get(name, 0) + by
                if (low is not None and count < low) or (high is not None and count > high):
                    raise Refused("BoundExceeded")

    def _cut(self, section, through):
        self.fragments = [f for f in self.fragments if f[0] != section or f[2] > through]
        self.edits.append((self.version, section, 0))


def view(state):
    """A `State` in the form of `Stream.view`."""
    fragments = [
        [s, f.id, f.version, f.content] for s in state.sections for f in state.fragments(s)
    ]
    return ascii(
        (state.version, fragments, sorted(state.values.items()), sorted(state.counters.items()))
    )

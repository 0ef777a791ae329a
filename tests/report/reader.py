"""Reads a report as a person would: from what is on the page."""

import json
import re
from datetime import UTC, datetime

_READ_PANELS = """() => {
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const text = (root, selector) => root.querySelector(selector)?.textContent;
  return {
    when: text(document, "#when"),
    step: text(document, "#step"),
    totals: text(document, "#context .totals"),
    context: all(document, "#context .item").map((item) => (
      {message: text(item, ".ordinal"), from: text(item, ".from"), json: text(item, ".json")})),
    streams: all(document, "#state .stream").map((stream) => ({
      name: text(stream, "h3 code"),
      version: text(stream, "h3 .tag"),
      groups: all(stream, ".group").map((group) => ({
        kind: group.classList[1],
        title: text(group, "h4"),
        items: all(group, ".item").map((item) => [text(item, ".name, .id"), text(item, ".json")]),
      })),
    })),
  };
}"""

_WALK = f"""() => {{
  const read = {_READ_PANELS};
  const next = document.getElementById("next");
  const seen = [read()];
  while (!next.disabled) {{
    next.click();
    seen.push(read());
  }}
  return seen;
}}"""


class Reader:
    def __init__(self, page, troubles):
        self.page = page
        self.troubles = troubles

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def settled(self):
        """Wait until each part of a console's page has its data."""
        self.page.wait_for_load_state()
        self.page.wait_for_selector("[aria-busy=true]", state="detached")
        return self

    def follow(self, selector=None, *, key=None):
        """Go to another page of the console, by a click or a key."""
        with self.page.expect_navigation():
            self.press(key) if key else self.page.click(selector)
        return self.settled()

    def column(self, heading):
        return self.texts(f"td[data-label^='{heading}']")

    def text(self, selector):
        return self.page.text_content(selector)

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    @property
    def position(self):
        return int(self.text("#position").split("/")[0].replace(",", ""))

    def panels(self):
        return self.page.evaluate(_READ_PANELS)

    def walk(self):
        """The panels at every step, with content shown as JSON."""
        self.press("j", "Home")
        return self.page.evaluate(_WALK)


def exact(data):
    """Tells apart what == does not: the order of keys, and 1 from 1.0."""
    return json.dumps(data)


def instant(panels):
    return datetime.strptime(panels["when"], "%Y-%m-%d %H:%M:%S.%f UTC").replace(tzinfo=UTC)


def turn_id(panels):
    return (found := re.search(r"Turn ([0-9a-f-]{36}) on", panels["step"])) and found[1]


def shown_state(stream):
    groups = {
        (group["kind"], group["title"]): [(key, exact(json.loads(j))) for key, j in group["items"]]
        for group in stream["groups"]
    }
    return stream["version"], groups


def stored_state(state):
    groups = {
        ("counters", "counters"): state.counters.items(),
        ("values", "values"): state.values.items(),
    }
    for name in state.sections:
        groups["section", name] = [(each.id, each.content) for each in state.fragments(name)]
    return f"v{state.version}", {
        group: [(key, exact(content)) for key, content in items]
        for group, items in groups.items()
        if items
    }

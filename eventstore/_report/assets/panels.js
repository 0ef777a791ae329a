// The three panels: what happened in a step, the state after it, and its turn's context.

const STREAMS_SHOWN = 4;
const FACTS_SHOWN = 4;

const VERBS = {
  read: "opens a turn and reads",
  write: "writes",
  saved: "saves its turn so far",
  committed: "commits its turn",
  conflict: "loses with a conflict",
  refused: "is refused by a bound",
  failed: "fails",
};
const COLLISIONS = {
  stale: ["Unguarded write on a stale read", "committed too"],
  conflict: ["Conflict: stopped by the version check", "wrote nothing"],
  refused: ["Refused: a counter would have passed its bound", "wrote nothing"],
};

const headline = (step) => `${actorName(step.actor)} ${VERBS[step.kind]}`;

/** Scroll a panel no further down than it takes to show `element`. */
function scrollPanel(panel, element) {
  panel.scrollTop = 0;
  if (!element) return;
  const [outer, inner] = [panel.getBoundingClientRect(), element.getBoundingClientRect()];
  panel.scrollTop = Math.min(inner.bottom - outer.bottom + 12, inner.top - outer.top - 48);
}

function showStep(step) {
  const { turn } = step;
  const micros = String(step.at % 1e6).padStart(6, "0");
  fill(
    byId("when"),
    `${new Date(step.at / 1000).toISOString().slice(0, 19).replace("T", " ")}.${micros} UTC`,
  );
  const written = new Map(step.writes.map(({ stream, events }) => [stream, events]));
  const events = streamsOf(step).flatMap((stream) =>
    (written.get(stream) ?? []).map((event) => [stream, event]),
  );
  const isLast = turn?.steps.at(-1) === step;
  fill(
    byId("step"),
    el(
      "p.headline",
      actorLabel(step),
      ` ${VERBS[step.kind]}`,
      step.kind === "failed" && [" with ", code(turn.error)],
    ),
    paged(step.collisions, (collision) => collisionCard(step, collision), 0),
    step.kind === "read" && paged([...turn.reads], readCard, 0),
    paged(events, (pair) => eventCard(...pair), 0),
    step.kind === "committed" && !events.length && note("It wrote nothing to these streams."),
    step.kind === "saved" && isLast && note("This turn has not ended, or its process died."),
    step.metadata !== undefined && contentCard(texts[step.metadata], "metadata"),
    turn &&
      note(
        "Turn ",
        code(turn.id),
        " on ",
        code(turn.stream),
        `, ${turn.mode} mode`,
        turn.key && [", key ", code(turn.key)],
      ),
  );
  scrollPanel(byId("step"));
}

function readCard([name, version]) {
  return el(
    "div.item",
    el("div.head", tag("read"), el("span.what", code(name)), el("span.from", `v${version}`)),
    gist(name, version),
  );
}

/** A stream at a version in a few lines, with the names in `first` ahead of the others. */
function gist(name, version, first = new Set()) {
  const stream = streams.get(name);
  if (!stream) return el("div.gist", "not in this report");
  const { sections, values, counters } = fold(stream, version);
  const named = [...counters.values(), ...values.values()];
  const lines = [
    ...named.filter((event) => first.has(event.name)),
    ...named.filter((event) => !first.has(event.name)),
  ]
    .slice(0, FACTS_SHOWN)
    .map((event) =>
      el("div", `${event.name} = `, el("b", shorten(valueOf(event).slice(0, 200), 60))),
    );
  const filled = [...sections].filter(([, live]) => live.length).slice(0, FACTS_SHOWN);
  lines.push(
    ...filled.map(([section, live]) => el("div", `${section}: ${plural(live.length, "fragment")}`)),
  );
  if (stream.erased[0] <= version) lines.push(el("span.erased", "erased content"));
  return el("div.gist", lines.length ? lines : "empty");
}

function collisionCard(step, { kind, stream, read, found, rival: index, rival_actor: rivalActor }) {
  const rival = steps[index];
  const [title, fate] = COLLISIONS[kind];
  const written = (by) => by?.writes.find((write) => write.stream.name === stream)?.events ?? [];
  const contested = new Set([...written(rival), ...written(step)].map((event) => event.name));
  const reading = (version, otherwise) =>
    version === undefined
      ? el("div.label", otherwise)
      : [el("div.label", `read v${version}`), gist(stream, version, contested)];
  const side = (who, result, seen) => el("div.side", el("div.head", who, result), seen);

  const sides = [];
  if (rival) {
    const result = stepLink(
      rival,
      `${kind === "stale" ? "first" : "won"}: v${written(rival).at(-1).version}`,
    );
    sides.push(
      side(actorLabel(rival), result, reading(rival.turn?.reads.get(stream), "no read on record")),
    );
  } else if (found > read) {
    sides.push(
      side(
        el("span.actor", actorName(rivalActor)),
        el("span", "won"),
        reading(undefined, "not in this report"),
      ),
    );
  }
  if (stream !== undefined)
    sides.push(side(actorLabel(step), el("span.fate", fate), reading(read, "did not read it")));

  let story = "The log does not say which stream it was.";
  if (kind === "conflict" && stream !== undefined && found <= read) {
    story = [
      "No write came between: other runs were queued for ",
      code(stream),
      ", or its history was replaced.",
    ];
  } else if (kind === "refused" && rival && !(found > read)) {
    story = [`${actorName(rival.actor)} was the last to move a counter of `, code(stream), "."];
  } else if (stream !== undefined) {
    story = [
      code(stream),
      ` had moved from v${read} to v${found}`,
      kind === "stale" ? ", and nothing checked it." : ".",
    ];
  }
  return el(`div.collision.${kind}`, el("h3", title), el("p", story), el("div.sides", sides));
}

function showState(step) {
  const wanted = view.stream ? [view.stream] : streamsOf(step);
  const others = wanted.length - STREAMS_SHOWN;
  fill(
    byId("state"),
    wanted.slice(0, STREAMS_SHOWN).map((stream) => streamState(stream, step)),
    others > 0 && note(`This step touches ${plural(others, "more stream")}; choose one above.`),
  );
  const first = byId("state").firstElementChild;
  const latest = (selector) => [...(first?.querySelectorAll(selector) ?? [])].at(-1);
  scrollPanel(byId("state"), latest(".changed") ?? latest(".item"));
}

function streamState(stream, step) {
  const version = versionAfter(stream, step);
  const { sections, values, counters } = fold(stream, version);
  const sorted = (map) => [...map].sort(([a], [b]) => (a < b ? -1 : 1));
  const marked = (element, event) => (
    element.classList.toggle("changed", event.step === step),
    element
  );

  function group([kind, title, events, draw]) {
    const changed = events.findLastIndex((event) => event.step === step);
    const list = paged(
      events,
      (event) => marked(draw(event), event),
      changed < 0 ? undefined : changed,
    );
    return el(`div.group.${kind}`, el("h4", title), list);
  }
  const row = (event) =>
    el(
      "div.item.row",
      el("code.name", event.name),
      clipped("pre.json", valueOf(event)),
      versionLink(event),
    );
  const card = (event) =>
    contentCard(event.body, el("span.id", idOf(stream, event)), " · ", versionLink(event));
  const groups = [
    ["counters", "counters", sorted(counters).map(([, event]) => event), row],
    ["values", "values", sorted(values).map(([, event]) => event), row],
    ...sorted(sections).map(([name, live]) => ["section", name, live, card]),
  ].filter(([, , events]) => events.length);
  const erased = bisect(stream.erased, (other) => other > version);
  return el(
    "div.stream",
    el("h3", code(stream.name), tag(`v${version}`)),
    erased > 0 && erasedNote(`The content of ${plural(erased, "event")} was erased.`),
    groups.length ? paged(groups, group, 0) : !erased && note("Empty."),
  );
}

function showContext(step, chosen) {
  const { turn } = step;
  const contexts = turn?.contexts ?? [];
  const call = chosen ?? (step.kind === "read" ? 0 : clamp(step.built - 1, 0, contexts.length - 1));
  const picker = el(
    "select",
    contexts.map((_, index) => el("option", `Call ${index + 1} of ${contexts.length}`)),
  );
  Object.assign(picker, {
    selectedIndex: call,
    ariaLabel: "Call",
    onchange: () => showContext(step, picker.selectedIndex),
  });
  if (chosen === undefined) fill(byId("calls"), contexts.length > 1 && picker);

  let content;
  if (!turn) content = note("No turn is on record for this write, so it has no context.");
  else if (turn.erased || contexts[call]?.erased)
    content = erasedNote("This turn's context was erased.");
  else if (!turn.contexts)
    content = note(
      "This turn's context is in ",
      code(turn.stream),
      ", which is not in this report.",
    );
  else if (!contexts.length) content = note("This turn built no context.");
  else content = contextView(turn, readContext(turn, contexts[call]));
  fill(byId("context"), content);
  scrollPanel(byId("context"), byId("context").querySelector(".list")?.lastElementChild);
}

const MENDS = { close: "closes the unanswered call in", move: "moved up from", keep: "from" };

function contextView(turn, { rows, counts, dropped, sources }) {
  const total = counts.reduce((sum, count) => sum + count, 0);
  const origin = (event) => [event.step?.turn === turn ? "this turn · " : "", versionLink(event)];

  function draw({ kind, body, event, source, origins, shortened, message }) {
    if (kind === "omitted") return note("An orphan result was left out here: ", versionLink(event));
    const from = {
      instructions: () => "instructions",
      history: () => ["history · ", origin(event)],
      section: () => ["section ", el("b", event.section), " · ", origin(event)],
      source: () => [
        "source ",
        el("b", source.name),
        source.degraded ? [" ", tag(`fallback: ${source.degraded}`, "warn")] : null,
      ],
      mended: () => [
        tag(shortened ? "shortened" : "repaired", "warn"),
        origins.map((each) => [` ${MENDS[each.verb]} `, versionLink(each.event)]),
      ],
    }[kind]();
    const card = contentCard(body, from);
    const shared = kind === "source" || kind === "section";
    card.classList.add(shared ? "background" : "message");
    card.firstChild.prepend(
      el("span.ordinal", `${message}`),
      ...(shared ? [tag("background", "source")] : []),
    );
    if (!shared) card.firstChild.lastChild.append(` · ${plural(counts[message - 1], "token")}`);
    return card;
  }

  const tokens = plural(total, "token") + (counts.includes(null) ? " besides the background" : "");
  const empty = sources.filter((source) => source.empty);
  const summary = el(
    "div.summary",
    el("p.totals", `${plural(counts.length, "message")}, ${tokens}`),
    dropped.length > 0 &&
      note(
        tag("budget", "warn"),
        ` dropped ${plural(dropped.length, "message")}, from `,
        versionLink(dropped[0]),
        " to ",
        versionLink(dropped.at(-1)),
      ),
    empty.map(({ name, degraded }) =>
      note("Source ", code(name), " was empty ", degraded && tag(`fallback: ${degraded}`, "warn")),
    ),
  );
  return [summary, paged(rows, draw)];
}

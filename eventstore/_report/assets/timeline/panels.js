// Two panels: what happened in a step, and the state after it.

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
    isLast && turn.message !== undefined && clipped("p.error", turn.message),
    isLast && fallbackTags(fallbacksOf(turn)),
    paged(step.collisions, (collision) => collisionCard(step, collision), 0),
    step.kind === "read" && paged([...turn.reads], readCard, 0),
    paged(events, (pair) => eventCard(...pair), placeOfSought(events, ([, e]) => [e.body]) ?? 0),
    step.kind === "committed" && !events.length && note("It wrote nothing to these streams."),
    step.kind === "saved" && isLast && note("This turn has not ended, or its process died."),
    isLast && callsView(turn.id, turn.calls, turnLink),
    isLast &&
      turn.usage &&
      el("p.note.usage", `${plural(turn.usage.length, "model call")}: ${tokensUsed(turn.usage)}`),
    step.metadata !== undefined && contentCard(texts[step.metadata], "metadata"),
    turn && aboutTurn(turn),
  );
  scrollPanel(byId("step"));
}

/** A link to the end of another turn, if the report has it. */
function turnLink(id, label) {
  return turnsById.has(id) ? stepLink(turnsById.get(id).steps.at(-1), label) : label;
}

function aboutTurn(turn) {
  const attempts = attemptsAt.get(turn.work);
  const attempt = (each, index) => {
    const label = `${index + 1} (${each.steps.at(-1).kind})`;
    return [index > 0 && ", ", each === turn ? el("b", label) : turnLink(each.id, label)];
  };
  return [
    attempts.length > 1 && el("p.note.attempts", "Attempts: ", attempts.map(attempt)),
    note(
      "Turn ",
      data.served ? link("a", `turn?id=${turn.id}`, code(turn.id)) : code(turn.id),
      " on ",
      code(turn.stream),
      `, ${turn.mode} mode`,
      turn.key && [", key ", code(turn.key)],
    ),
  ];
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
  if (version < stream.start) return el("div.gist", "before this report's stretch");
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

function describeBound([name, count, by, minimum, maximum]) {
  const result = BigInt(count) + BigInt(by);
  const limit =
    minimum !== null && result < BigInt(minimum)
      ? `below its minimum of ${minimum}`
      : `above its maximum of ${maximum}`;
  const move = `${signed(by)} would have left it at ${result}`;
  return [code(name), ` stood at ${count}; ${move}, ${limit}.`];
}

function collisionCard(step, collision) {
  const { kind, stream, read, found, bound, rival: index, rival_actor: rivalActor } = collision;
  const rival = steps[index];
  const [title, fate] = COLLISIONS[kind];
  const written = (by) => by?.writes.find((write) => write.stream.name === stream)?.events ?? [];
  const contested = new Set([...written(rival), ...written(step)].map((event) => event.name));
  const reading = (version, otherwise) =>
    version === undefined
      ? el("div.label", otherwise)
      : [el("div.label", `read v${version}`), gist(stream, version, contested)];
  const side = (who, result, turn, seen) =>
    el(
      "div.side",
      el("div.head", who, result),
      turn && el("div.label.turn", `turn …${turn.id.slice(-6)} on `, code(turn.stream)),
      seen,
    );

  const sides = [];
  if (rival) {
    const role = kind === "stale" ? "first" : found > read ? "won" : "moved it last";
    const result = stepLink(rival, `${role}: v${written(rival).at(-1).version}`);
    const seen = reading(rival.turn?.reads.get(stream), "no read on record");
    sides.push(side(actorLabel(rival), result, rival.turn, seen));
  } else if (kind === "conflict" && found > read) {
    sides.push(
      side(
        el("span.actor", actorName(rivalActor)),
        el("span", "won"),
        undefined,
        reading(undefined, "not in this report"),
      ),
    );
  }
  if (stream !== undefined) {
    const seen = reading(read, "did not read it");
    sides.push(side(actorLabel(step), el("span.fate", fate), step.turn, seen));
  }

  let story =
    kind === "refused"
      ? "The counter, and who moved it, are unknown: the turn's record was erased or is too old."
      : "The log does not say which stream it was.";
  if (kind === "conflict" && stream !== undefined && found <= read) {
    story = [
      "No write came between: other runs were queued for ",
      code(stream),
      ", or its history was replaced.",
    ];
  } else if (kind === "refused" && rival && !(found > read)) {
    story = [`${actorName(rival.actor)} was the last to move it, in `, code(stream), "."];
  } else if (kind === "refused" && stream !== undefined && !(found > read)) {
    story = ["The counter is in ", code(stream), "."];
  } else if (stream !== undefined) {
    story = [
      code(stream),
      ` had moved from v${read} to v${found}`,
      kind === "stale" ? ", and nothing checked it." : ".",
    ];
  }
  const other = rival?.turn ? "two turns" : "a write and a turn";
  return el(
    `div.collision.${kind}`,
    el("h3", title),
    bound && el("p.bound", describeBound(bound)),
    el("p", story, rival?.actor === step.actor && ` The sides are ${other} of one actor.`),
    el("div.sides", sides),
    rival &&
      el(
        "div.first-write",
        el("div.label", `What ${actorName(rival.actor)} wrote first`),
        paged(written(rival), (event) => eventCard(streams.get(stream), event), 0),
      ),
  );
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
  scrollPanel(byId("state"), latest(".changed") ?? latest(".item, .redacted"));
}

function streamState(stream, step) {
  const version = versionAfter(stream, step);
  const { sections, values, counters } = fold(stream, version, [], true);
  const sorted = (map) => [...map].sort(([a], [b]) => (a < b ? -1 : 1));
  const marked = (element, event) => (
    element.classList.toggle("changed", event.step === step),
    element
  );

  function group([kind, title, events, draw]) {
    const changed = events.findLastIndex((event) => event.step === step);
    const focus = placeOfSought(events) ?? (changed < 0 ? undefined : changed);
    const list = paged(events, (event) => marked(draw(event), event), focus);
    const onlyMarks = events.every((event) => event.body === null);
    return el(onlyMarks ? "div.list" : `div.group.${kind}`, el("h4", title), list);
  }
  const row = (event) =>
    el(
      "div.item.row",
      el("code.name", event.name),
      clipped("pre.json", valueOf(event), event.body),
      versionLink(event),
    );
  const card = (event) =>
    event.body === null
      ? el("p.erased.redacted", "Redacted · ", versionLink(event))
      : contentCard(event.body, el("span.id", idOf(stream, event)), " · ", versionLink(event));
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

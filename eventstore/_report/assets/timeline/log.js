// The report's data, linked up, and the fold. Tests hold the fold equal to the store's.

const { steps, turns, texts } = data;

function eventOf([kind, section, name, origin, text, tokens], version) {
  const body = text === null ? null : (texts[text] ?? UNREAD);
  return { version, kind, section, name, origin, tokens, body };
}

const streams = new Map();
for (const stream of data.streams) {
  stream.events = stream.events
    .flatMap((row, index, rows) => (Array.isArray(row) ? [row] : Array(row).fill(rows[index - 1])))
    .map((row, index) => eventOf(row, index + 1));
  for (const event of stream.events.slice(0, stream.start)) event.early = true;
  for (const version of stream.erased) stream.events[version - 1].erased = true;
  streams.set(stream.name, stream);
}

for (const turn of turns) {
  const calls = (turn.calls ?? []).map((call) => ({
    ...call,
    inputs: texts[call.inputs],
    result: texts[call.result],
  }));
  Object.assign(turn, { steps: [], reads: new Map(turn.reads), calls });
}
const turnsById = new Map(turns.map((turn) => [turn.id, turn]));
const attemptsAt = Map.groupBy(turns, (turn) => turn.work);

const actors = [...new Set(steps.map((step) => step.actor))].sort(byName);
const hues = new Map(actors.map((actor, number) => [actor, `hue-${number % 6}`]));

steps.forEach((step, index) => {
  Object.assign(step, { index, hue: hues.get(step.actor), turn: turns[step.turn] });
  step.turn?.steps.push(step);
  step.collisions ??= [];
  step.writes = (step.writes ?? []).map(([name, first, last]) => {
    const stream = streams.get(name);
    const events = stream.events.slice(first - 1, last);
    for (const event of events) event.step = step;
    return { stream, events };
  });
});

const collided = steps.filter((step) => step.collisions.length);

/** The sources that fell back in a turn, each with its reason and the first context that has it. */
function fallbacksOf({ contexts = [] }) {
  const found = new Map();
  contexts.forEach(({ sources = [] }, call) => {
    for (const { name, degraded } of sources) {
      if (degraded && !found.has(name)) found.set(name, { name, degraded, call });
    }
  });
  return [...found.values()];
}

const actorName = (actor) => actor ?? "(no actor)";

/** The streams that a step is about, the contested ones first. */
function streamsOf(step) {
  const names = new Set([
    ...step.collisions.map((collision) => collision.stream),
    ...step.writes.map((write) => write.stream.name),
    ...(step.turn?.reads.keys() ?? []),
  ]);
  return [...names].filter((name) => streams.has(name)).map((name) => streams.get(name));
}

/** How many of `items` come before the first for which `isPast` holds. */
function bisect(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

const versionAfter = (stream, step) =>
  bisect(stream.events, (event) => !event.early && event.step.index > step.index);
const HOLDS_A_FRAGMENT = new Set(["add", "replace", "compact"]);
const placeOf = (event) => event.origin ?? event.version;
const idOf = (stream, event) => event.name ?? event.version + stream.idSuffix;

/**
 * The events that are live at a version, by what they hold. `unstored` follow that version.
 * With `marks`, a redacted fragment keeps its place, as an event without a body.
 */
function fold(stream, version, unstored = [], marks = false) {
  const wiped = marks && (stream.events.findLast(({ kind }) => kind === "erase")?.version ?? 0);
  const [sections, values, counters] = [new Map(), new Map(), new Map()];
  for (const event of stream.events.slice(0, version).concat(unstored)) {
    const { kind, section, name, body } = event;
    if (section !== null) {
      if (!sections.has(section)) sections.set(section, []);
      const live = sections.get(section);
      const redacted = kind === "redact" || (event.erased && HOLDS_A_FRAGMENT.has(kind));
      let added = body === null || redacted ? [] : [event];
      if (redacted && marks && event.version > wiped) added = [{ ...event, body: null }];
      if (kind === "add") live.push(...added);
      else {
        const last = placeOf(event);
        const first = kind === "compact" || kind === "clear" ? 0 : last;
        const start = bisect(live, (other) => placeOf(other) >= first);
        live.splice(start, bisect(live, (other) => placeOf(other) > last) - start, ...added);
      }
    } else if (kind === "erase") {
      for (const map of [sections, values, counters]) map.clear();
    } else if (name !== null) {
      const map = kind === "adjust" ? counters : values;
      if (body === null) map.delete(name);
      else map.set(name, event);
    }
  }
  return { sections, values, counters };
}

const unpack = (packed) =>
  packed.flatMap((item) => (item.run === undefined ? [item] : unpack(data.runs[item.run])));

/** A recorded context as rows, in the order in which the model got them. */
function readContext(turn, context) {
  const unstored = turn.unstored
    .slice(0, context.version - context.stored)
    .map((row, index) => eventOf(row, context.stored + index + 1));
  const { sections } = fold(streams.get(turn.stream), context.stored, unstored);
  const history = sections.get("history") ?? [];
  const counted = context.tokens && unpack(context.tokens);
  const sources = context.sources ?? [];
  const rows = [];
  const counts = [];

  function message(estimate, ...parts) {
    counts.push(counted ? counted[counts.length] : estimate);
    for (const part of parts.flat()) rows.push({ ...part, message: counts.length });
  }

  if (context.instructions) {
    message(context.instructions.tokens, {
      kind: "instructions",
      body: texts[context.instructions.text],
    });
  }
  for (const piece of unpack(context.pieces)) {
    if (Array.isArray(piece)) {
      for (const event of history.slice(...piece)) {
        const tokens = event.tokens;
        message(tokens, { kind: "history", body: event.body, event });
      }
    } else if (piece.background) {
      const shown = (context.sections ?? []).flatMap((name) => sections.get(name));
      message(
        shown.length ? null : context.sourceTokens,
        sources
          .filter((source) => !source.empty)
          .map((source) => ({ kind: "source", body: texts[source.text], source })),
        shown.map((event) => ({ kind: "section", body: event.body, event })),
      );
    } else if (piece.kind) {
      message(piece.tokens, { kind: piece.kind, body: texts[piece.text] });
    } else {
      const origins = piece.origins.map(([verb, index]) => ({ verb, event: history[index] }));
      if (piece.text === undefined) rows.push({ kind: "omitted", ...origins[0] });
      else
        message(piece.tokens, {
          kind: "mended",
          body: texts[piece.text],
          origins,
          shortened: piece.shortened,
        });
    }
  }
  const dropped = (context.dropped ?? []).flatMap((span) => history.slice(...span));
  return { rows, counts, dropped, sources };
}

// Ways into a long report: a search of its text, and lists of its streams, collisions and failures.

const AROUND_MATCH = 60;
const LIST_BUTTONS = ["streams", "collisions", "failures"];
let listed = null;

function entry(action, ...parts) {
  return button("button.entry", parts, () => {
    showList(null);
    action();
  });
}

function streamEntry(stream) {
  const isAbout = (step) => streamsOf(step).includes(stream);
  const clashes = collided.filter(
    ({ turn, collisions }) =>
      turn.stream === stream.name || collisions.some((each) => each.stream === stream.name),
  );
  const counts = [
    plural(stream.events.length - stream.start, "event"),
    plural(turns.filter((turn) => turn.stream === stream.name).length, "turn"),
    plural(clashes.length, "collision"),
  ];
  const open = () => jump((steps.findLast(isAbout) ?? view.step).index, { stream });
  return entry(open, code(stream.name), el("span.from", counts.join(" · ")));
}

function stepEntry(step, parts, choices) {
  const open = () => jump(step.index, { stream: undefined, ...choices });
  return entry(open, parts, el("span.from", `step ${number(step.index + 1)}`));
}

function collisionEntry(step) {
  const [{ kind, stream }] = step.collisions;
  const where = stream !== undefined && code(stream);
  return stepEntry(step, [tag(MARKS[kind], kind), actorLabel(step), where]);
}

/** What went wrong in a turn, collisions aside. `words` tell of it, and find it in a search. */
function failuresOf(turn) {
  const step = turn.steps.at(-1);
  const failure = (noun, words, call) => ({ step, noun, words: words.filter(Boolean), call });
  return [
    ...turn.calls
      .filter(({ state }) => state === "raised")
      .map(({ name, error, message }) => failure("failed call", [name, "raised", error, message])),
    ...fallbacksOf(turn).map(({ name, degraded, call }) =>
      failure("fallback", ["source", name, "fell back:", degraded], call),
    ),
    ...(step.kind === "failed" ? [failure("failed turn", [turn.error, turn.message])] : []),
  ];
}

const failures = turns.flatMap(failuresOf).sort((a, b) => a.step.index - b.step.index);

function failureEntry({ step, noun, words, call }) {
  const excerpt = el("span.excerpt", shorten(words.join(" ").slice(0, 1000), 200));
  const parts = [tag(noun, "warn"), actorLabel(step), code(step.turn.stream), excerpt];
  return stepEntry(step, parts, { call });
}

/** Stored JSON as the text that it stands for, so that a quote or a new line can be found. */
const readable = (body) =>
  body.replace(/\\(u.{4}|.)/g, (escape) => JSON.parse(`"${escape}"`).replace(/\s/, " "));

const wordsOf = (query) => query.toLowerCase().split(/\s+/).filter(Boolean);

/** The stored texts that a turn shows besides its events, each with the context that has it. */
function* textsOf({ contexts = [], unstored = [], calls }) {
  for (const [call, context] of contexts.entries()) {
    const { sources = [], reply = [], request = [], pieces = [], instructions = {} } = context;
    const numbers = [
      ...[instructions, ...sources, ...unpack(pieces)].map((part) => part.text),
      ...unstored.slice(0, context.version - context.stored).map((row) => row[4]),
      ...request.map(([, text]) => text),
      ...reply,
    ];
    for (const text of numbers) yield [texts[text], call];
  }
  for (const { inputs, result } of calls) yield* [[inputs], [result]];
}

/** What the page says of a step in its own words, and the names that it shows there. */
function labelsOf(step) {
  const { turn, actor, kind, collisions } = step;
  const labels = collisions.map((collision) => MARKS[collision.kind]);
  if (!turn) return [actor ?? ""];
  if (step === turn.steps.at(-1)) {
    labels.push(
      ...[actor, kind, turn.id, turn.key, turn.error].map((label) => label ?? ""),
      ...turn.calls.flatMap(({ name, key = "" }) => [name, key]),
      ...(turn.usage ?? []).map(({ model, finish_reason: reason }) => [model, reason].join(" ")),
      ...(turn.contexts ?? []).flatMap(({ sources = [] }) => sources.map(({ name }) => name)),
    );
  }
  return labels;
}

/** Each match is a function that draws it, since only a page of them is shown. */
function matchesOf(query) {
  const words = wordsOf(query);
  const has = (text) => words.every((word) => text.toLowerCase().includes(word));
  const excerpt = (text) => {
    const [at, end] = findWord(text, words) ?? [0, 0];
    const before = text.slice(Math.max(0, at - AROUND_MATCH), at);
    const after = text.slice(end, end + AROUND_MATCH);
    return el("span.excerpt", before, el("mark", text.slice(at, end)), after);
  };
  const failed = failures.filter(({ noun, words }) => has([noun, ...words].join(" ")));
  const matches = [
    ...data.streams.filter(({ name }) => has(name)).map((stream) => () => streamEntry(stream)),
    ...failed.map((failure) => () => failureEntry(failure)),
  ];

  const placesOf = new Map(texts.filter((text) => has(readable(text))).map((text) => [text, []]));
  for (const stream of data.streams) {
    for (const { body, name, step, version } of stream.events) {
      const place = { step, stream, label: `${stream.name} v${version}` };
      if (placesOf.has(body)) placesOf.get(body).push(place);
      else if (name !== null && has(name)) matches.push(() => placeEntry(place, excerpt(name)));
    }
  }
  const listedAlready = new Set(failed.map(({ step }) => step));
  for (const step of steps) {
    const label = step.turn ? `turn on ${step.turn.stream}` : "write";
    placesOf.get(texts[step.metadata])?.push({ step, label: "metadata" });
    const found = !listedAlready.has(step) && labelsOf(step).find(has);
    if (found) matches.push(() => placeEntry({ step, label }, excerpt(found)));
    if (!placesOf.size || step !== step.turn?.steps.at(-1)) continue;
    for (const [body, call] of textsOf(step.turn)) {
      const places = placesOf.get(body);
      const isNew = places && places.at(-1)?.step?.turn !== step.turn;
      if (isNew) places.push({ step, label, call });
    }
  }

  for (const [body, places] of placesOf) {
    const draw = (place, text) => placeEntry(place, text, { words, body });
    const others = () => paged(places.slice(1), (place) => draw(place), 0);
    if (!places.length) continue;
    matches.push(() => [
      draw(places[0], excerpt(readable(body))),
      places.length > 1 && unfolding("places", plural(places.length - 1, "more place"), others),
    ]);
  }
  return matches;
}

function placeEntry({ step, stream, label, call }, excerpt, sought = null) {
  if (step) return stepEntry(step, [code(label), excerpt], { call, sought });
  const open = () => jump(0, { stream, sought });
  return entry(open, code(label), excerpt, el("span.from", "before the first step"));
}

const LISTS = {
  streams: () => [plural(streams.size, "stream"), paged(data.streams, streamEntry, 0)],
  collisions: () => [plural(collided.length, "collision"), paged(collided, collisionEntry, 0)],
  failures: () => [plural(failures.length, "failure"), paged(failures, failureEntry, 0)],
  search() {
    const matches = matchesOf(byId("search").value.trim());
    return [plural(matches.length, "result"), paged(matches, (draw) => draw(), 0)];
  },
};

function showList(name) {
  listed = name;
  for (const id of LIST_BUTTONS) byId(id).ariaPressed = id === name;
  const [count, list] = LISTS[name]?.() ?? [];
  fill(byId("finder"), name && [el("h4", count), list]);
}

const showMatches = () => showList(byId("search").value.trim() ? "search" : null);

// Ways into a long report: a search of its text, and lists of its streams and its collisions.

const AROUND_MATCH = 60;
let listed = null;

function entry(action, ...parts) {
  return button("button.entry", parts, () => {
    showList(null);
    action();
  });
}

function chooseStream(stream) {
  view.stream = stream;
  byId("stream").selectedIndex = data.streams.indexOf(stream) + 1;
  showState(view.step);
}

function streamEntry(stream) {
  const isAbout = (step) => streamsOf(step).includes(stream);
  const clashes = collided.filter((step) => step.collisions.some((c) => c.stream === stream.name));
  const counts = [
    plural(stream.events.length - stream.start, "event"),
    plural(turns.filter((turn) => turn.stream === stream.name).length, "turn"),
    plural(clashes.length, "collision"),
  ];
  const open = () => {
    chooseStream(stream);
    jump((steps.findLast(isAbout) ?? view.step).index);
  };
  return entry(open, code(stream.name), el("span.from", counts.join(" · ")));
}

function stepEntry(step, ...parts) {
  const open = () => {
    chooseStream(undefined);
    jump(step.index);
  };
  return entry(open, parts, el("span.from", `step ${number(step.index + 1)}`));
}

function collisionEntry(step) {
  const [{ kind, stream }] = step.collisions;
  const where = stream !== undefined && code(stream);
  return stepEntry(step, tag(MARKS[kind], kind), actorLabel(step), where);
}

/** Stored JSON as the text that it stands for, so that a quote or a new line can be found. */
const readable = (body) =>
  body.replace(/\\(u.{4}|.)/g, (escape) => JSON.parse(`"${escape}"`).replace(/\s/, " "));

/** The texts that a turn holds besides its events. */
function textsOf({ contexts = [], unstored = [], results = [] }) {
  const numbers = contexts.flatMap(({ sources = [], reply = [], pieces = [], instructions }) => [
    ...[instructions ?? {}, ...sources, ...unpack(pieces)].map((part) => part.text),
    ...reply,
  ]);
  numbers.push(...unstored.map((row) => row[4]), ...results.map(([, text]) => text));
  return numbers.map((number) => texts[number]);
}

/** Each match is a function that draws it, since only a page of them is shown. */
function matchesOf(query) {
  const words = query.toLowerCase().split(/\s+/);
  const has = (text) => words.every((word) => text.toLowerCase().includes(word));
  const found = new Set(texts.filter((text) => has(readable(text))));
  const excerpt = (text) => {
    const at = Math.max(0, text.toLowerCase().indexOf(words[0]));
    const end = at + words[0].length;
    const before = text.slice(Math.max(0, at - AROUND_MATCH), at);
    const after = text.slice(end, end + AROUND_MATCH);
    return el("span.excerpt", before, el("mark", text.slice(at, end)), after);
  };

  const matches = data.streams
    .filter(({ name }) => has(name))
    .map((stream) => () => streamEntry(stream));
  for (const stream of data.streams) {
    for (const { body, name, step, version } of stream.events) {
      const inBody = found.has(body);
      if (!inBody && !(name !== null && has(name))) continue;
      matches.push(() => {
        const parts = [code(`${stream.name} v${version}`), excerpt(inBody ? readable(body) : name)];
        if (step) return stepEntry(step, parts);
        const open = () => (chooseStream(stream), jump(0));
        return entry(open, parts, el("span.from", "before the first step"));
      });
    }
  }
  for (const turn of turns) {
    const names = [turn.id, turn.key ?? "", ...(turn.calls ?? []).map((call) => call.name)];
    const body = found.size && textsOf(turn).find((text) => found.has(text));
    const text = body ? readable(body) : names.find(has);
    if (text === undefined) continue;
    matches.push(() => stepEntry(turn.steps.at(-1), code(`turn on ${turn.stream}`), excerpt(text)));
  }
  return matches;
}

const LISTS = {
  streams: () => [plural(streams.size, "stream"), paged(data.streams, streamEntry, 0)],
  collisions: () => [plural(collided.length, "collision"), paged(collided, collisionEntry, 0)],
  search() {
    const matches = matchesOf(byId("search").value.trim());
    return [plural(matches.length, "result"), paged(matches, (draw) => draw(), 0)];
  },
};

function showList(name) {
  listed = name;
  for (const id of ["streams", "collisions"]) byId(id).ariaPressed = id === name;
  const [count, list] = LISTS[name]?.() ?? [];
  fill(byId("finder"), name && [el("h4", count), list]);
}

const showMatches = () => showList(byId("search").value.trim() ? "search" : null);

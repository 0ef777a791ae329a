// The address says what is on screen, as in #12&stream=chat%2F1&call=2,
// and the browser's Back undoes a jump.

// Browsers limit how often a page may change its address.
const CHANGES_AT_ONCE = 40;
const CHANGES_MS = 15_000;
let changes = [];
let postponed;

function addressOfView() {
  const { step, stream, call, sought, raw } = view;
  const choices = Object.entries({
    stream: stream?.name,
    call: call === undefined ? undefined : call + 1,
    find: sought?.words.join(" "),
    text: sought ? texts.indexOf(sought.body) : undefined,
    json: raw ? 1 : undefined,
  }).filter(([, value]) => value !== undefined);
  return `#${step.index + 1}${choices.length ? "&" : ""}${new URLSearchParams(choices)}`;
}

function remember() {
  clearTimeout(postponed);
  const now = performance.now();
  changes = changes.filter((time) => time > now - CHANGES_MS);
  if (changes.length < CHANGES_AT_ONCE) {
    changes.push(now);
    history.replaceState(null, "", addressOfView());
  } else postponed = setTimeout(() => history.replaceState(null, "", addressOfView()), 300);
}

/** Go to a step as if by a link. */
function jump(index, choices) {
  if (index !== view.step.index || choices) {
    if (location.hash !== addressOfView()) history.replaceState(null, "", addressOfView());
    history.pushState(null, "", `#${index + 1}`);
  }
  visit(index, choices);
}

/** In place of a step's number, the address may have a turn's id, for that turn's end. */
function followAddress() {
  const [asked, ...rest] = location.hash.slice(1).split("&");
  const choices = new URLSearchParams(rest.join("&"));
  const wanted = /^\d+$/.test(asked) ? Number(asked) - 1 : turnsById.get(asked)?.steps.at(-1).index;
  const call = Number(choices.get("call"));
  const body = texts[choices.get("text")];
  visit(wanted ?? collided[0]?.index ?? 0, {
    stream: streams.get(choices.get("stream")),
    call: Number.isInteger(call) && call > 0 ? call - 1 : undefined,
    sought: typeof body === "string" ? { words: wordsOf(choices.get("find") ?? ""), body } : null,
    raw: choices.has("json"),
  });
  if (asked && view.step.index !== wanted) {
    fill(
      byId("notice"),
      `There is no step ${shorten(asked, 20)}: this report has ${plural(steps.length, "step")}. `,
      `This is step ${number(view.step.index + 1)}.`,
    );
  }
}

// The header, the controls and the keyboard.

const PLAY_MS = 700;
const PAGE_STEPS = 25;
const scored = scenes.filter((scene) => scene.verdict !== undefined);
let player = null;

/** `choices` may set the `stream`, and for this step only the model `call` and what is `sought`. */
function show(index, choices = {}) {
  const step = steps[clamp(index, 0, steps.length - 1)];
  if (step !== view.step) Object.assign(view, { call: undefined, sought: null });
  Object.assign(view, choices, { step });
  byId("stream").selectedIndex = data.streams.indexOf(view.stream) + 1;
  byId("raw").ariaPressed = view.raw;
  byId("scrubber").value = step.index + 1;
  byId("scrubber").style.setProperty(
    "--played",
    `${(100 * step.index) / Math.max(1, steps.length - 1)}%`,
  );
  byId("scrubber").ariaValueText = printable(headline(step));
  fill(byId("position"), `${number(step.index + 1)} / ${number(steps.length)}`);
  byId("back").disabled = step === steps[0];
  byId("next").disabled = step === steps.at(-1);
  byId("previous-collision").disabled = !collisionBefore();
  byId("next-collision").disabled = !collisionAfter();
  for (const scene of scored) scene.card.ariaCurrent = scene.steps.includes(step);
  fill(byId("notice"));
  remember();
  reveal(step);
  drawTimeline();
  showStep(step);
  showState(step);
  showContext(step);
  for (const id of ["context", "state", "step"]) {
    byId(id).querySelector("mark")?.scrollIntoView({ block: "center" });
  }
}

/** Go to a step at the reader's wish. */
function visit(index, choices) {
  pause();
  show(index, choices);
}

const collisionBefore = () => collided.findLast((step) => step.index < view.step.index);
const collisionAfter = () => collided.find((step) => step.index > view.step.index);

function pause() {
  clearInterval(player);
  player = null;
  fill(byId("play"), "Play");
}

function playOrPause() {
  if (player !== null) return visit(view.step.index);
  if (view.step === steps.at(-1)) show(0);
  fill(byId("play"), "Pause");
  player = setInterval(() => {
    const next = view.step.index + 1;
    (next < steps.length - 1 ? show : visit)(next);
  }, PLAY_MS);
}

const toggleRaw = () => show(view.step.index, { raw: !view.raw });

function sceneCard(scene) {
  const { title, amount, limit, unit, verdict } = scene;
  const scale = Math.max(...scored.flatMap((each) => [each.amount, each.limit]));
  const part = (kind, size) => {
    const element = el(`span.${kind}`);
    element.style.width = `${(100 * Math.max(0, size)) / scale}%`;
    return size > 0 && element;
  };
  const content = [
    el("span.title", title),
    el("span.figure", el("b", number(amount)), ` ${unit} of ${number(limit)}`),
    el(
      "span.bar",
      part("within", Math.min(amount, limit)),
      part("spare", limit - amount),
      part("excess", amount - limit),
    ),
    el("span.verdict", verdict),
  ];
  const climax = scene.steps.find((step) => step.collisions.length) ?? scene.steps.at(-1);
  return button(`button.card.scene${amount > limit ? ".over" : ""}`, content, () =>
    jump(climax.index),
  );
}

function drawHeader() {
  const events = data.streams.reduce((sum, stream) => sum + stream.events.length - stream.start, 0);
  const usage = turns.flatMap((turn) => (!turn.aside && turn.usage) || []);
  const earlier = data.streams.reduce((sum, stream) => sum + stream.start, 0);
  const unguarded = collided.filter((step) => markOf(step) === "stale").length;
  const aside = turns.filter((turn) => turn.aside).length;
  const kinds = Map.groupBy(failures, (failure) => failure.noun);
  const counts = [
    plural(streams.size, "stream"),
    plural(events, "event"),
    plural(turns.length - aside, "turn"),
    plural(collided.length, "collision"),
  ];
  document.title = `${printable(data.title)} · eventstore`;
  fill(byId("title"), data.title);
  fill(
    byId("summary"),
    "Tenant ",
    code(data.tenant),
    ` · ${counts.join(" · ")}`,
    unguarded > 0 && [", ", el("b", `${number(unguarded)} unguarded`)],
    [...kinds].map(([noun, found]) => [" · ", el("b", plural(found.length, noun))]),
    usage.length > 0 && ` · ${tokensUsed(usage)}`,
    aside > 0 && ` · ${plural(aside, "other turn")} in between, without contexts`,
    earlier > 0 && ` · ${plural(earlier, "earlier event")} not shown as steps`,
  );
  fill(
    byId("scenes"),
    scored.map((scene) => (scene.card = sceneCard(scene))),
  );
  fill(
    byId("stream"),
    el("option", "Streams of this step"),
    data.streams.map(({ name }) => el("option", printable(name))),
  );
}

const actions = {
  back: () => visit(view.step.index - 1),
  next: () => visit(view.step.index + 1),
  play: playOrPause,
  raw: toggleRaw,
  theme: toggleTheme,
  ...Object.fromEntries(LIST_BUTTONS.map((id) => [id, () => showList(listed === id ? null : id)])),
  "previous-collision": () => jump((collisionBefore() ?? view.step).index),
  "next-collision": () => jump((collisionAfter() ?? view.step).index),
};
const keys = {
  ArrowLeft: actions.back,
  ArrowRight: actions.next,
  PageUp: () => turnPage(-1),
  PageDown: () => turnPage(1),
  Home: () => visit(0),
  End: () => visit(steps.length - 1),
  " ": playOrPause,
  p: actions["previous-collision"],
  n: actions["next-collision"],
  j: toggleRaw,
  "/": () => byId("search").select(),
};

/** Scrolls the long panel that has the focus or the pointer. Without one, it moves in time. */
function turnPage(direction) {
  const panel = [":focus-within", ":hover"]
    .map((state) => document.querySelector(`.panel${state}`))
    .find((each) => each?.scrollHeight > each?.clientHeight);
  if (panel) panel.scrollBy(0, direction * 0.85 * panel.clientHeight);
  else visit(view.step.index + direction * PAGE_STEPS);
}

function onKey(event) {
  if (event.key === "Escape") {
    showList(null);
    return byId("search").blur();
  }
  const action = keys[event.key] ?? keys[event.key.toLowerCase()];
  const takers = event.key === " " ? "#search, select, button, summary" : "#search";
  const taken = event.target.matches(takers);
  if (!action || taken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
}

for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
byId("scrubber").max = steps.length;
byId("scrubber").oninput = (event) => visit(event.target.valueAsNumber - 1);
byId("stream").onchange = (event) =>
  show(view.step.index, { stream: data.streams[event.target.selectedIndex - 1] });
byId("search").oninput = byId("search").onfocus = showMatches;
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter") return;
  byId("finder").querySelector(".entry")?.click();
  byId("search").blur();
};
byId("lanes").onclick = (event) => visit((stepAtPointer(event) ?? view.step).index);
scroller.onscroll = drawTimeline;
addEventListener("keydown", onKey);
// After a click with the mouse, Space should play, and not press that button again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
addEventListener("pointerdown", (event) => {
  if (!event.target.closest("#finder, #tools")) showList(null);
});
addEventListener("hashchange", followAddress);
addEventListener("resize", () => {
  layOutTimeline();
  drawTimeline();
});

if (data.served) drawTabs();
drawHeader();
drawLegend();
layOutTimeline();
followAddress();

// The lanes. The scroller is as large as the whole log, and one SVG redraws the part in view.

const longestName = actors.reduce((length, actor) => Math.max(length, actorName(actor).length), 0);
const NAME_LENGTH = clamp(longestName, 8, innerWidth < 900 ? 12 : 24);
const GUTTER = 44 + 7.5 * NAME_LENGTH;
const TOP = 30;
const lanes = assignLanes();
const LANE = lanes.length > 5 ? 29 : 36;
const MARKS = {
  read: "read",
  write: "commit",
  conflict: "conflict",
  refused: "refused",
  stale: "unguarded stale write",
  failed: "failed",
};
const GLYPHS = {
  conflict: "M-3-3l6 6m0-6l-6 6",
  refused: "M-4 0h8",
  stale: "M0-4.5v5m0 3.5v.1",
  failed: "M-3 3l6-6",
};

const scroller = byId("timeline");
let pitch = 0;
const xOf = (step) => GUTTER + (step.index + 0.5) * pitch - scroller.scrollLeft;
const yOf = (lane) => TOP + (lane + 0.5) * LANE - scroller.scrollTop;

const scenes = data.scenes.map((scene) => ({
  ...scene,
  steps: steps.filter((step) =>
    streamsOf(step).some((stream) => stream.name.startsWith(scene.prefix)),
  ),
}));

/** Gives each step a lane. An actor has as many as it had turns and writes going on at once. */
function assignLanes() {
  const all = [];
  const ofActor = Map.groupBy(steps, (step) => step.actor);
  for (const actor of actors) {
    const own = [];
    for (const step of ofActor.get(actor)) {
      const together = step.turn?.steps ?? [step];
      if (together[0] !== step) continue;
      let free = own.findIndex((lane) => lane.steps.at(-1).index < step.index);
      if (free < 0) free = own.push({ actor, isFirst: !own.length, steps: [] }) - 1;
      for (const each of together) {
        each.lane = all.length + free;
        own[free].steps.push(each);
      }
    }
    all.push(...own);
  }
  return all;
}

function markOf(step) {
  return step.collisions[0]?.kind ?? (step.kind in MARKS ? step.kind : "write");
}

function mark(kind, attributes = {}) {
  const glyph = GLYPHS[kind];
  const shapes = [svg("circle", { r: glyph ? 9.5 : kind === "read" ? 5 : 7 })];
  if (glyph) shapes.push(svg("path", { d: glyph }));
  return svg("g", { ...attributes, class: `mark ${kind} ${attributes.class ?? ""}` }, ...shapes);
}

const titleWidth = (scene) => 7 * scene.title.length;

function layOutTimeline() {
  const forTitles = scenes.map((scene) => (titleWidth(scene) + 16) / scene.steps.length);
  pitch = clamp(Math.max((scroller.clientWidth - GUTTER - 8) / steps.length, ...forTitles), 34, 88);
  byId("extent").style.width = `${GUTTER + steps.length * pitch}px`;
  byId("extent").style.height = `${TOP + lanes.length * LANE + 6}px`;
  drawTicks();
}

function reveal(step) {
  const [x, y] = [xOf(step), yOf(step.lane)];
  const { clientWidth: width, clientHeight: height } = scroller;
  if (x < GUTTER + pitch || x > width - pitch) scroller.scrollLeft += x - (GUTTER + width) / 2;
  if (y < TOP + LANE / 2 || y > height - LANE / 2) scroller.scrollTop += y - height / 2;
}

function drawTimeline() {
  const { clientWidth: width, clientHeight: height, scrollLeft } = scroller;
  const first = Math.floor(scrollLeft / pitch);
  const last = Math.ceil((scrollLeft + width - GUTTER) / pitch);
  const inView = (lane) => yOf(lane) > TOP - LANE && yOf(lane) < height + LANE;
  const crosses = (from, to) => from.index <= last && to.index >= first;
  const tone = (step) => `${step.hue}${step.index > view.step.index ? " future" : ""}`;
  const visibleLanes = [...lanes.keys()].filter(inView);
  const shapes = [];

  for (const scene of scenes) {
    const [x, end] = [xOf(scene.steps[0]) - pitch / 2 + 2, xOf(scene.steps.at(-1)) + pitch / 2 - 2];
    const over = scene.amount > scene.limit ? " over" : "";
    const left = Math.max(x, GUTTER) + 10; // The title stays in view for as long as it fits.
    shapes.push(
      svg("rect", { class: `band${over}`, x, y: 4, width: end - x, height: height - 6, rx: 8 }),
    );
    if (left + titleWidth(scene) <= Math.min(end, width)) {
      const title = printable(scene.title);
      shapes.push(svg("text", { class: `band-title${over}`, x: left, y: 21 }, title));
    }
  }
  for (const lane of visibleLanes) {
    shapes.push(
      svg("line", { class: "rail", x1: GUTTER, x2: width, y1: yOf(lane), y2: yOf(lane) }),
    );
  }
  shapes.push(
    svg("line", {
      class: "cursor",
      x1: xOf(view.step),
      x2: xOf(view.step),
      y1: TOP - 2,
      y2: height - 4,
    }),
  );

  for (const turn of turns) {
    const [from, to] = [turn.steps[0], turn.steps.at(-1)];
    if (!crosses(from, to) || !inView(from.lane)) continue;
    const [x, end] = [Math.max(xOf(from), 0) - 11, Math.min(xOf(to), width) + 11];
    if (end <= x) continue;
    shapes.push(
      svg("rect", {
        class: `span ${tone(from)}`,
        x,
        y: yOf(from.lane) - 11,
        width: end - x,
        height: 22,
        rx: 11,
      }),
    );
  }
  const visible = steps.slice(first, last + 1);
  for (const step of visible) {
    const rival = steps[step.collisions[0]?.rival];
    if (rival)
      shapes.push(
        svg("path", { class: `clash ${markOf(step)} ${tone(step)}`, d: curve(rival, step) }),
      );
  }
  for (const step of visible.filter((each) => inView(each.lane))) {
    const group = mark(markOf(step), {
      class: tone(step),
      transform: `translate(${xOf(step)} ${yOf(step.lane)})`,
    });
    group.append(svg("title", {}, printable(headline(step))));
    if (step === view.step) group.append(svg("circle", { class: "halo", r: 14 }));
    shapes.push(group);
  }

  shapes.push(svg("rect", { class: "gutter", width: GUTTER, height }));
  for (const lane of visibleLanes) {
    const { actor, isFirst } = lanes[lane];
    const name = actorName(actor);
    shapes.push(svg("circle", { class: `swatch ${hues.get(actor)}`, cx: 20, cy: yOf(lane), r: 4 }));
    if (!isFirst && lane !== visibleLanes[0]) continue;
    shapes.push(
      svg(
        "text",
        { class: "lane", x: 31, y: yOf(lane) + 4 },
        shorten(name, NAME_LENGTH),
        svg("title", {}, printable(name)),
      ),
    );
  }
  if (!scenes.length) {
    shapes.push(svg("rect", { class: "gutter", width, height: TOP - 4 }));
    for (const step of visible.filter((each) => each.index % 5 === 4 || each.index === 0)) {
      shapes.push(svg("text", { class: "axis", x: xOf(step), y: 19 }, number(step.index + 1)));
    }
  }
  byId("lanes").setAttribute("width", width);
  byId("lanes").setAttribute("height", height);
  byId("lanes").replaceChildren(...shapes);
}

function curve(from, to) {
  const [x1, y1, x2, y2] = [Math.max(xOf(from), 0), yOf(from.lane), xOf(to), yOf(to.lane)];
  if (y1 === y2) return `M${x1} ${y1}Q${(x1 + x2) / 2} ${y1 - LANE} ${x2} ${y2}`;
  return `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${x2} ${y1} ${x2} ${y2}`;
}

/** The collisions along the scrubber, at most one to a tick. An unguarded one shows first. */
function drawTicks() {
  const room = byId("track").clientWidth - 16;
  const ticks = new Map();
  for (const step of collided) {
    const x = 8 + 3 * Math.round((room * step.index) / Math.max(1, steps.length - 1) / 3);
    if (ticks.get(x) !== "stale") ticks.set(x, markOf(step));
  }
  const shapes = [...ticks].map(([x, kind]) =>
    svg("rect", { class: kind, x: x - 1.5, width: 3, height: 7, rx: 1 }),
  );
  byId("ticks").replaceChildren(...shapes);
}

function drawLegend() {
  const icon = (kind) =>
    svg("svg", { viewBox: "-11 -11 22 22", width: 15, height: 15 }, mark(kind));
  const key = (name) => el("kbd", name);
  fill(
    byId("legend"),
    Object.entries(MARKS).map(([kind, label]) => el("span", icon(kind), label)),
    el(
      "span.keys",
      key("←"),
      key("→"),
      "step",
      key("Space"),
      "play",
      key("P"),
      key("N"),
      "collisions",
    ),
  );
}

/** The nearest step in the lane under the pointer, if that is on its bar or close to it. */
function stepAtPointer({ clientX, clientY }) {
  const { left, top } = scroller.getBoundingClientRect();
  const [x, y] = [clientX - left, clientY - top];
  if (x < GUTTER) return undefined;
  const index = (x + scroller.scrollLeft - GUTTER) / pitch - 0.5;
  if (y < TOP) return steps[Math.round(index)];
  const own = lanes[Math.floor((y + scroller.scrollTop - TOP) / LANE)]?.steps ?? [];
  const next = bisect(own, (step) => step.index > index);
  const [before, after] = [own[next - 1], own[next]];
  const nearest = !before || (after && after.index - index < index - before.index) ? after : before;
  const onBar = before?.turn && before.turn === after?.turn;
  return nearest && (onBar || Math.abs(nearest.index - index) < 1) ? nearest : undefined;
}

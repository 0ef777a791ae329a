// Stored content on the page. However long a list or a text is, only a window of it is drawn.

const PAGE_ROWS = 30;
const CLIP = 1200;
const CHUNK = 50_000;
const ROLES = new Set(["system", "developer", "user", "assistant", "tool"]);

const view = { step: steps[0], raw: false, stream: null };

const tag = (label, tone = "plain") => el(`span.tag.${tone}`, label);
const note = (...children) => el("p.note", children);
const erasedNote = (text) => el("p.erased", text);
const code = (text) => el("code", text);
const stepLink = (step, label) => button("button.link", label, () => jump(step.index));
const actorLabel = (step) => el(`span.actor.${step.hue}`, actorName(step.actor));

function versionLink(event) {
  if (event.step) return stepLink(event.step, `v${event.version}`);
  return event.early ? `v${event.version}` : "a pending change that is not in the log";
}

/** A line that unfolds. What it holds is drawn only then. */
function unfolding(description, summary, draw) {
  const element = el(`details.${description}`, el("summary", summary));
  element.addEventListener("toggle", () => element.append(el("div.list", draw())), { once: true });
  element.addEventListener("toggle", () => element.open && element.closest(".panel")?.scroll(0, 0));
  return element;
}

function clipped(description, text) {
  const element = el(description);
  function show(length) {
    if (text.codePointAt(length - 1) > 0xffff) length++;
    const rest = text.length - length;
    const more =
      rest > 0 &&
      button("button.link.more", `${plural(rest, "more character")}`, () => show(length + CHUNK));
    fill(element, text.slice(0, length), more);
  }
  show(CLIP);
  return element;
}

/** A list that opens on its last page, or on the page that holds `focus`. */
function paged(items, draw, focus = items.length - 1) {
  const element = el("div.list");
  const lastStart = Math.max(0, items.length - PAGE_ROWS);
  function show(wanted) {
    const start = clamp(wanted, 0, lastStart);
    const move = (label, to, disabled) =>
      Object.assign(
        button("button", label, () => show(to)),
        { disabled },
      );
    const pager =
      lastStart > 0 &&
      el(
        "div.pager",
        move("First", 0, start === 0),
        move("Earlier", start - PAGE_ROWS, start === 0),
        el("span", `${number(start + 1)}–${number(start + PAGE_ROWS)} of ${number(items.length)}`),
        move("Later", start + PAGE_ROWS, start === lastStart),
        move("Last", lastStart, start === lastStart),
      );
    fill(element, pager, items.slice(start, start + PAGE_ROWS).map(draw));
  }
  show(focus - PAGE_ROWS + 1);
  return element;
}

/** A message shows its role and its text, and then any other members as JSON. */
function contentCard(body, ...provenance) {
  const card = (role, ...parts) =>
    el("div.item", el("div.head", role, el("span.from", provenance)), parts);
  if (body === UNREAD) return card(null, note("Written before the stretch of this report."));
  if (view.raw) return card(null, clipped("pre.json", body));
  const value = parseExactly(body);
  if (typeof value === "string") return card(null, clipped("div.prose", value));
  const role = value instanceof Map && value.get("role");
  if (typeof role !== "string") return card(null, clipped("pre.json", pretty(value)));
  const text = value.get("content");
  value.delete("role");
  if (typeof text === "string") value.delete("content");
  return card(
    tag(role, ROLES.has(role) ? role : "plain"),
    typeof text === "string" && clipped(role === "tool" ? "pre.json" : "div.prose", text),
    value.size > 0 && clipped("pre.json.rest", pretty(value)),
  );
}

const shownJson = (text) => (view.raw ? text : pretty(parseExactly(text)));
const signed = (digits) => digits.replace(/^(?=\d)/, "+");

function valueOf(event) {
  if (event.kind === "adjust") return parseExactly(event.body).get("count").text;
  return shownJson(event.body);
}

function describeAdjustment(event) {
  const terms = new Map([...parseExactly(event.body)].map(([name, term]) => [name, term.text]));
  const bounds = ["minimum", "maximum"].filter((name) => (terms.get(name) ?? "null") !== "null");
  return [
    `${signed(terms.get("by"))} → ${terms.get("count")}`,
    ...bounds.map((name) => `${name} ${terms.get(name)}`),
  ].join(", ");
}

function eventCard(stream, event) {
  const { kind, section, name, body, origin } = event;
  const where = el("span.from", `${stream.name} v${event.version}`);
  const line = (...parts) =>
    el("div.item", el("div.head", tag(kind), el("span.what", parts), where));
  if (kind === "erase") return line("All earlier content was destroyed.");
  if (kind === "redact") return line("A fragment was destroyed.");
  if (event.erased) return line(el("span.erased", "erased"));
  if (kind === "adjust") return line(code(name), " ", describeAdjustment(event));
  if (kind === "put") return line(code(name), " = ", clipped("code.inline", valueOf(event)));
  if (body === null) return line(code(name ?? section));
  const action = { add: "added to", replace: "replaced in", compact: `summary to v${origin} of` }[
    kind
  ];
  return contentCard(body, `${action} ${section} · ${stream.name} v${event.version}`);
}

// Stored content on the page. However long a list or a text is, only a window of it is drawn.

const PAGE_ROWS = 30;
const CLIP = 1200;
const CHUNK = 50_000;
const ROLES = new Set(["system", "developer", "user", "assistant", "tool"]);

const UNREAD = Symbol("a body that lies before the report's stretch");

const data = JSON.parse(byId("data").textContent);
// With `raw`, content is shown as its stored JSON. `sought` has the `words` of a search, and the
// `body` that they were found in.
const view = { raw: false, sought: null };

const tag = (label, tone = "plain") => el(`span.tag.${tone}`, label);
const note = (...children) => el("p.note", children);
const erasedNote = (text) => el("p.erased", text);
const code = (text) => el("code", text);

function tokensUsed(usage) {
  const sum = (name) => usage.reduce((total, entry) => total + (entry[name] ?? 0), 0);
  const part = (name, words) => (sum(name) ? ` (${number(sum(name))} ${words})` : "");
  const input = `${number(sum("input_tokens"))} tokens in${part("cache_read_tokens", "cached")}`;
  return `${input}, ${number(sum("output_tokens"))} out${part("reasoning_tokens", "reasoning")}`;
}

/** Names with their values. A pair whose value is null, false or undefined is left out. */
function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== false && (value ?? null) !== null);
  const draw = ([name, value]) => el(`div.${name.split(" ")[0]}`, el("dt", name), el("dd", value));
  return known.length > 0 && el("dl.facts", known.map(draw));
}

/** A line that unfolds. What it holds is drawn only then. */
function unfolding(description, summary, draw, open = false) {
  const element = el(`details.${description}`, el("summary", summary));
  const unfold = () => element.childElementCount === 1 && element.append(el("div.list", draw()));
  if ((element.open = open)) unfold();
  else {
    element.ontoggle = () => {
      unfold();
      if (element.open && element.closest(".summary")) element.closest(".panel")?.scroll(0, 0);
    };
  }
  return element;
}

const isSought = (body) => body === view.sought?.body;

/** Where in a list the sought text is. Undefined if it is not there. */
function placeOfSought(items, bodiesOf = (item) => [item.body]) {
  const index = view.sought ? items.findLastIndex((item) => bodiesOf(item).some(isSought)) : -1;
  return index < 0 ? undefined : index;
}

/** The start and end of the first of `words` that a text has, in any case. */
function findWord(text, words) {
  for (const word of words) {
    const found = new RegExp(word.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&"), "iu").exec(text);
    if (found) return [found.index, found.index + found[0].length];
  }
  return null;
}

/** A stretch of `text`: its start, or the part around the words that were sought in `body`. */
function clipped(description, text, body = text) {
  const element = el(description);
  const found = isSought(body) && findWord(text, view.sought.words);
  const whole = (at) => (text.codePointAt(at - 1) > 0xffff ? at + 1 : at);
  function show(from, to) {
    const [start, end] = [whole(Math.max(0, from)), whole(to)];
    const more = (count, words, action) =>
      count > 0 && button("button.link.more", plural(count, words), action);
    const [at, past] = found || [start, start];
    fill(
      element,
      more(start, "earlier character", () => show(start - CHUNK, end)),
      text.slice(start, at),
      found && el("mark", text.slice(at, past)),
      text.slice(past, end),
      more(text.length - end, "more character", () => show(start, end + CHUNK)),
    );
  }
  if (found && found[1] > CLIP) show(found[0] - CLIP / 4, found[1] + CLIP / 4);
  else show(0, CLIP);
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

/** A line for each tool call of a chat message. Undefined if the calls have any other form. */
function toolCallLines(calls) {
  const member = (value, name) => (value instanceof Map ? value.get(name) : undefined);
  const terms = [calls].flat().map((call) => {
    const called = member(call, "function");
    return [member(call, "id"), member(called, "name"), member(called, "arguments")];
  });
  if (!terms.length || !terms.flat().every((term) => typeof term === "string")) return undefined;
  return terms.map(([id, name, given]) =>
    el(
      "div.head.called",
      tag("call", "tool"),
      clipped("code.inline", `${name}(${given})`),
      el("span.label", id),
    ),
  );
}

/** A message shows its role and its text, and then any other members as JSON. */
function contentCard(body, ...provenance) {
  const card = (role, ...parts) =>
    el("div.item", el("div.head", role, el("span.from", provenance)), parts);
  if (body === UNREAD) return card(null, note("Written before the stretch of this report."));
  if (view.raw) return card(null, clipped("pre.json", body));
  const value = parseExactly(body);
  if (typeof value === "string") return card(null, clipped("div.prose", value, body));
  const role = value instanceof Map && value.get("role");
  if (typeof role !== "string") return card(null, clipped("pre.json", pretty(value), body));
  const text = value.get("content");
  value.delete("role");
  if (typeof text === "string" || text?.text === "null") value.delete("content");
  const calls = !isSought(body) && toolCallLines(value.get("tool_calls"));
  if (calls) value.delete("tool_calls");
  return card(
    tag(role, ROLES.has(role) ? role : "plain"),
    typeof text === "string" && clipped(role === "tool" ? "pre.json" : "div.prose", text, body),
    calls,
    value.size > 0 && clipped("pre.json.rest", pretty(value), body),
  );
}

const shownJson = (text) => (view.raw ? text : pretty(parseExactly(text)));
const jsonBlock = (text) => clipped("pre.json", shownJson(text), text);

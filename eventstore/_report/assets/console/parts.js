// What the console's views are made of. A view's address holds all of its state.

const REFRESH_MS = 3000;
const TONES = {
  good: ["committed", "done"],
  busy: ["running"],
  warn: ["saved", "conflict", "refused", "stalled", "interrupted"],
  bad: ["failed"],
};

const asked = Object.fromEntries(new URLSearchParams(location.search));

function address(page, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${page}?${new URLSearchParams(given)}`.replaceAll("%2F", "/") : page;
}

async function read(name, parameters) {
  const response = await fetch(address(`api/${name}`, parameters)).catch(() => {
    throw new Error("The console's server does not answer.");
  });
  const answer = await response.json().catch(() => ({
    error: `The server answered with status ${response.status}, and without data. Reload the page.`,
  }));
  if (answer.error) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

function problem({ message, status }) {
  const element = el(status === 410 ? "p.erased" : "p.problem", capital(message));
  return Object.assign(element, { role: "alert" });
}

/**
 * A part of the page that asks for its own data, and so holds up no other part. It asks again
 * for as long as `again(answer)` gives a pause, and is redrawn when the answer has changed.
 */
function loaded(name, parameters, draw, again = () => false) {
  const element = el("div.part", el("p.note.waiting", "Loading…"));
  let [shown, pause] = [];
  async function load() {
    try {
      if (document.hidden && shown) return;
      const answer = await read(name, parameters);
      pause = again(answer);
      if (shown !== (shown = JSON.stringify(answer))) keepingFocus(element, draw(answer));
    } catch (error) {
      shown = undefined;
      fill(element, problem(error));
    } finally {
      element.ariaBusy = false;
      if (pause) setTimeout(load, pause);
    }
  }
  element.ariaBusy = true;
  load();
  return element;
}

function keepingFocus(element, content) {
  const href = element.contains(document.activeElement) && document.activeElement.href;
  fill(element, content);
  if (href) [...element.querySelectorAll("a")].find((each) => each.href === href)?.focus();
}

/** Name the view. `kind` says what the name is, and `tools` stand beside it. */
function entitle(kind, name, ...tools) {
  document.title = `${printable(name ?? kind)} · eventstore`;
  fill(byId("title"), name ? [el("span.kind", kind), " ", el("span.name", name)] : kind);
  fill(byId("tools"), tools, button("button", "Theme", toggleTheme));
}

function rawButton() {
  const toggle = () => location.replace(address(data.page, { ...asked, json: view.raw ? "" : 1 }));
  const about = { id: "raw", ariaPressed: view.raw, title: "Show content as the stored JSON (J)" };
  return Object.assign(button("button", "JSON", toggle), about);
}

const card = (title, ...content) => el("section.card", el("h2", title), el("div.content", content));
const toneOf = (status) => Object.keys(TONES).find((tone) => TONES[tone].includes(status));
const statusTag = (status) => tag(status, toneOf(status));
const secondsBetween = (from, to) => (new Date(to) - new Date(from)) / 1000;
const shortId = (id) => `…${id.slice(-8)}`;
const turnLink = (id, label = code(shortId(id))) => link("a", address("turn", { id }), label);
const runLink = (key) => link("a", address("run", { key }), code(key));
const streamLink = (stream) => link("a", address("conversation", { stream }), code(stream));
const timelineOf = (turn) => `${address("timeline", { turn })}#${turn}`;
const errorOf = ({ error, error_message: message }) => [error, message].filter(Boolean).join(": ");

function time(text) {
  const shown = new Date(text).toISOString().slice(0, 19).replace("T", " ");
  return Object.assign(el("time", shown), { dateTime: text });
}

const HINTS = {
  prefix: "user/7/",
  since: "1h, 7d or a date",
  until: "now",
  search: "words in a message",
  message: "a message's id",
};

/** Fields that narrow a list. `choices` has the options of those that offer some. */
function filters(names, choices = {}, kept = {}) {
  function field(name) {
    const options = choices[name]?.map((value) =>
      Object.assign(el("option", value || "any"), { value }),
    );
    const control = el(options ? "select" : "input", options);
    Object.assign(control, { name, value: asked[name] ?? "" });
    if (!options) Object.assign(control, { placeholder: HINTS[name] ?? "", spellcheck: false });
    return el("label", el("span", capital(name)), control);
  }
  const form = el("form.filters", names.map(field), el("button.primary", "Find"));
  form.role = "search";
  form.onsubmit = (event) => {
    event.preventDefault();
    const values = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
    location.assign(address(data.page, { ...kept, ...Object.fromEntries(values) }));
  };
  return form;
}

/** `columns` maps "Heading.class" to a function of a row. A click on a row follows its first link. */
function table(columns, rows) {
  const parts = Object.entries(columns).map(([name, draw]) => [...name.split(/(?=\.)/), "", draw]);
  const heading = ([name, classes]) => Object.assign(el(`th${classes}`, name), { scope: "col" });
  function line(row) {
    const cells = parts.map((part) => {
      const cell = el(`td${part[1]}`, part.at(-1)(row));
      cell.dataset.label = part[0];
      return cell;
    });
    const element = el("tr", cells);
    element.onclick = (event) => {
      if (event.target.closest("a") || !getSelection().isCollapsed) return;
      element.querySelector("a")?.click();
    };
    return element;
  }
  return el("table", el("thead", el("tr", parts.map(heading))), el("tbody", rows.map(line)));
}

/** A page of a list, with links to the next page and back to the first. */
function listing(columns, { rows, after }, empty) {
  const page = (label, from) =>
    link("a.button", address(data.page, { ...asked, after: from }), label);
  return [
    rows.length ? el("div.card", table(columns, rows)) : el("p.card.empty", empty),
    el("div.buttons.pages", asked.after && page("Newest"), after && page("Older", after)),
  ];
}

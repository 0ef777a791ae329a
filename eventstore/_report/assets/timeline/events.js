// Events on the page, and links to the steps that wrote them.

const stepLink = (step, label) => button("button.link", label, () => jump(step.index));
const actorLabel = (step) => el(`span.actor.${step.hue}`, actorName(step.actor));

function versionLink(event) {
  if (event.step) return stepLink(event.step, `v${event.version}`);
  return event.early ? `v${event.version}` : "a pending change that is not in the log";
}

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
  if (kind === "put") return line(code(name), " = ", clipped("code.inline", valueOf(event), body));
  if (body === null) return line(code(name ?? section));
  const action = { add: "added to", replace: "replaced in", compact: `summary to v${origin} of` }[
    kind
  ];
  return contentCard(body, `${action} ${section} · ${stream.name} v${event.version}`);
}

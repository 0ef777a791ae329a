// The third panel: a turn's request to its model, and the reply.

function showContext(step, chosen) {
  const { turn } = step;
  const contexts = turn?.contexts ?? [];
  const call = chosen ?? (step.kind === "read" ? 0 : clamp(step.built - 1, 0, contexts.length - 1));
  const picker = el(
    "select",
    contexts.map((_, index) => el("option", `Call ${index + 1} of ${contexts.length}`)),
  );
  Object.assign(picker, {
    selectedIndex: call,
    ariaLabel: "Call",
    onchange: () => showContext(step, picker.selectedIndex),
  });
  if (chosen === undefined) fill(byId("calls"), contexts.length > 1 && picker);

  let content;
  if (step.ofOtherTurn) content = note("This write's turn ended outside the report's stretch.");
  else if (!turn) content = note("No turn is on record for this write, so it has no context.");
  else if (turn.erased || contexts[call]?.erased)
    content = erasedNote("This turn's context was erased.");
  else if (!turn.contexts)
    content = note(
      "This turn's context is in ",
      code(turn.stream),
      ", which is not in this report.",
    );
  else if (!contexts.length) content = note("This turn built no context.");
  else content = contextView(turn, contexts[call]);
  fill(byId("context"), content);
  scrollPanel(byId("context"), byId("context").querySelector(":scope > .list")?.lastElementChild);
}

const MENDS = { close: "closes the unanswered call in", move: "moved up from", keep: "from" };

/** The rest of a request: the model, the tools and the parameters. */
function requestView({ request, request_tokens: tokens }) {
  const values = new Map(request.map(([name, text]) => [name, texts[text]]));
  const model = values.has("model") && parseExactly(values.get("model"));
  const others = [...values.keys()].filter((name) => name !== "model" || typeof model !== "string");
  const gist = [typeof model === "string" && model, ...others, plural(tokens, "token")];
  return unfolding("request", [tag("request"), ` ${gist.filter(Boolean).join(" · ")}`], () =>
    [...values].map(([name, text]) =>
      el("div.item", el("div.head", code(name)), clipped("pre.json", shownJson(text))),
    ),
  );
}

function replyView(turn, { step, reply = [] }) {
  const usage = (turn.usage ?? []).filter((entry) => entry.step === step);
  if (!usage.length && !reply.length) return null;
  const { model, finish_reason: reason } = usage.at(-1) ?? {};
  const gist = [model, usage.length && tokensUsed(usage), reason].filter(Boolean).join(" · ");
  const summary = [tag("reply", "assistant"), ` ${gist}`];
  if (!reply.length) return el("p.note.reply", summary);
  return unfolding("reply", summary, () => reply.map((text) => contentCard(texts[text])));
}

function contextView(turn, context) {
  const { rows, counts, dropped, sources } = readContext(turn, context);
  const total = counts.reduce((sum, count) => sum + count, context.request_tokens ?? 0);
  const origin = (event) => [event.step?.turn === turn ? "this turn · " : "", versionLink(event)];

  function draw({ kind, body, event, source, origins, shortened, message }) {
    if (kind === "omitted") return note("An orphan result was left out here: ", versionLink(event));
    const from = {
      instructions: () => "instructions",
      recorded: () => "recorded with the request",
      kept: () => "kept background",
      history: () => ["history · ", origin(event)],
      section: () => ["section ", el("b", event.section), " · ", origin(event)],
      source: () => [
        "source ",
        el("b", source.name),
        source.degraded ? [" ", tag(`fallback: ${source.degraded}`, "warn")] : null,
      ],
      mended: () => [
        tag(shortened ? "shortened" : "repaired", "warn"),
        origins.map((each) => [` ${MENDS[each.verb]} `, versionLink(each.event)]),
      ],
    }[kind]();
    const card = contentCard(body, from);
    const shared = kind === "source" || kind === "section";
    card.classList.add(shared ? "background" : "message");
    card.firstChild.prepend(
      el("span.ordinal", `${message}`),
      ...(shared ? [tag("background", "source")] : []),
    );
    if (!shared) card.firstChild.lastChild.append(` · ${plural(counts[message - 1], "token")}`);
    return card;
  }

  const tokens = plural(total, "token") + (counts.includes(null) ? " besides the background" : "");
  const empty = sources.filter((source) => source.empty);
  const summary = el(
    "div.summary",
    el("p.totals", `${plural(counts.length, "message")}, ${tokens}`),
    context.request && requestView(context),
    replyView(turn, context),
    dropped.length > 0 &&
      unfolding(
        "dropped",
        [tag("budget", "warn"), ` dropped ${plural(dropped.length, "message")}`],
        () => paged(dropped, (event) => contentCard(event.body, "dropped · ", origin(event))),
      ),
    empty.map(({ name, degraded }) =>
      note("Source ", code(name), " was empty ", degraded && tag(`fallback: ${degraded}`, "warn")),
    ),
  );
  return [summary, paged(rows, draw)];
}

// What a turn did: a request to its model with the reply, and its calls through `once`.

const BRIEF = 140; // Longer inputs and results of calls are folded.
// A context among a call's inputs is stored as its digests, which tell a reader nothing.
const CONTEXT_ALONE = /^\[\{"context":"[0-9a-f]{64}","request":"[0-9a-f]{64}"\}\]$/;

const fallbackTag = ({ degraded }) => tag(`fallback: ${degraded}`, "warn");

function fallbackTags(sources) {
  return sources.map((source) => note("Source ", code(source.name), " ", fallbackTag(source)));
}

/** The rest of a request: the model, the tools and the parameters. */
function parametersView({ parameters, parameterTokens }) {
  const values = new Map(parameters);
  const model = values.has("model") && parseExactly(values.get("model"));
  const others = [...values.keys()].filter((name) => name !== "model" || typeof model !== "string");
  const gist = [typeof model === "string" && model, ...others, plural(parameterTokens, "token")];
  return unfolding(
    "request",
    [tag("request"), ` ${gist.filter(Boolean).join(" · ")}`],
    () =>
      parameters.map(([name, text]) => el("div.item", el("div.head", code(name)), jsonBlock(text))),
    [...values.values()].some(isSought),
  );
}

function replyView({ reply, usage, showsReply = reply.some(isSought) }) {
  if (!usage.length && !reply.length) return null;
  const { model, finish_reason: reason } = usage.at(-1) ?? {};
  const gist = [model, usage.length && tokensUsed(usage), reason].filter(Boolean).join(" · ");
  const summary = [tag("reply", "assistant"), ` ${gist}`];
  if (!reply.length) return el("p.note.reply", summary);
  return unfolding("reply", summary, () => reply.map((text) => contentCard(text)), showsReply);
}

/**
 * A request as the model got it. Each of its `rows` has a `body`, a `kind`, and the number of the
 * `message` that it is, or is a part of. `counts` has each message's tokens. `describe` and
 * `describeDropped` say where a row and a `dropped` message are from.
 */
function requestView(request) {
  const { rows, describe, counts, sources, dropped, describeDropped, parameters } = request;
  const total = counts.reduce((sum, count) => sum + count, request.parameterTokens ?? 0);
  const tokens = plural(total, "token") + (counts.includes(null) ? " besides the background" : "");

  function draw(row) {
    if (row.body === undefined) return note(describe(row));
    const card = contentCard(row.body, describe(row));
    const shared = row.kind === "source" || row.kind === "section";
    card.classList.add(shared ? "background" : "message");
    card.firstChild.prepend(
      el("span.ordinal", `${row.message}`),
      ...(shared ? [tag("background", "source")] : []),
    );
    if (!shared) card.firstChild.lastChild.append(` · ${plural(counts[row.message - 1], "token")}`);
    return card;
  }

  const summary = el(
    "div.summary",
    el("p.totals", `${plural(counts.length, "message")}, ${tokens}`),
    parameters && parametersView(request),
    replyView(request),
    dropped.length > 0 &&
      unfolding(
        "dropped",
        [tag("budget", "warn"), ` dropped ${plural(dropped.length, "message")}`],
        () => paged(dropped, (each) => contentCard(each.body, "dropped · ", describeDropped(each))),
      ),
    fallbackTags(sources.filter((source) => source.degraded && !source.empty)),
    sources
      .filter((source) => source.empty)
      .map((each) =>
        note("Source ", code(each.name), " was empty ", each.degraded && fallbackTag(each)),
      ),
  );
  return [summary, paged(rows, draw, placeOfSought(rows))];
}

/** The calls of the turn `id`. `linkTo(id, label)` leads to another attempt. */
function callsView(id, calls, linkTo) {
  function fate({ state, earlier }) {
    const attempt = earlier ? linkTo(earlier, "an earlier attempt") : "an earlier attempt";
    if (state === "reused") return ["reused from ", attempt];
    const words = { made: "made", raised: "raised", began: "began, and has no result" }[state];
    if (!earlier) return words;
    return [`${words} again`, earlier !== id && [", after it raised in ", attempt]];
  }
  function brief(text) {
    const gist = CONTEXT_ALONE.test(text) ? "the assembled request" : text.slice(0, BRIEF);
    if (gist === text || isSought(text)) return jsonBlock(text);
    return unfolding("long", gist, () => jsonBlock(text));
  }
  const draw = (call) =>
    el(
      `div.item.${call.state}`,
      el(
        "div.call",
        el("div.head", tag("call"), el("span.what", code(call.name)), el("span.from", fate(call))),
        call.result && brief(call.result),
        call.error && clipped("p.error", [call.error, call.message].filter(Boolean).join(": ")),
      ),
      facts([
        ["inputs", call.inputs && brief(call.inputs)],
        ["key", call.key && code(call.key)],
        ["took", typeof call.seconds === "number" && duration(call.seconds)],
      ]),
    );
  const focus = placeOfSought(calls, ({ inputs, result }) => [inputs, result]);
  return calls.length > 0 && el("div.calls", paged(calls, draw, focus ?? 0));
}

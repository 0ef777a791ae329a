// The list of conversations, and one conversation as its user saw it.

function conversationsPage() {
  entitle("Conversations");
  const words = (asked.search ?? "").split(/\s+/).filter(Boolean);
  function preview({ preview: text, erased }) {
    if (erased) return el("span.erased", "erased");
    const [at, end] = findWord(text, words) ?? [0, 0];
    const found = end > 0 && el("mark", text.slice(at, end));
    return el("span.excerpt.brief", text.slice(0, at), found, text.slice(end));
  }
  const columns = {
    "Conversation.lead": ({ stream, message }) =>
      link("a", address("conversation", { stream, message }), code(stream)),
    [words.length ? "Match.wide" : "Last message.wide"]: preview,
    "Events.number": (row) => number(row.version),
    "Last written (UTC)": (row) => time(row.updated_at),
  };
  return [
    filters(["prefix", "search", "since", "until"]),
    loaded("conversations", asked, (answer) =>
      listing(columns, answer, "No conversation matches."),
    ),
  ];
}

function conversationPage() {
  const { stream } = asked;
  const rename = (until) =>
    entitle(
      "Conversation",
      stream,
      link("a.button", address("turns", { stream }), "Turns"),
      link("a.button", address("timeline", { stream, until }), "Timeline"),
      rawButton(),
    );
  const page = (label, before) =>
    link("a.button", address("conversation", { stream, before, json: asked.json }), label);
  rename();

  function draw({ messages, turns, erased_at: erasedAt, earlier, later, until }) {
    // A turn's line follows the messages that it committed at the same instant.
    const items = [
      ...messages.map((message) => [message.at, messageView(message)]),
      ...turns.map((turn) => [turn.recorded_at, turnLine(turn)]),
      ...(erasedAt
        ? [[erasedAt, el("p.erased", "All earlier content was erased at ", time(erasedAt))]]
        : []),
    ].sort(([a], [b]) => (a < b ? -1 : a > b));
    rename(until);
    requestAnimationFrame(() => {
      const chosen =
        document.querySelector(".chosen") ?? document.querySelector(".chat > :last-child");
      chosen?.scrollIntoView({ block: "center" });
    });
    return el(
      "div.chat",
      earlier && el("div.buttons.pages", page("Earlier", earlier)),
      !messages.length &&
        !erasedAt &&
        note("It has no stored messages."),
      items.map(([, element]) => element),
      later ? el("div.buttons.pages", page("Later", later), page("Latest")) : openRuns(stream),
    );
  }
  return loaded("conversation", asked, draw);
}

function messageView(message) {
  if (message.redacted) return el("p.erased", "A message was redacted here.");
  const { id, at, body, said, turn, version, edited } = message;
  const role = said?.at(-1).role;
  const isReply = role === "assistant";
  const writer = turn ? { id: turn } : { stream: asked.stream };
  const element = el(
    `article.said.${ROLES.has(role) ? role : "other"}`,
    said && !view.raw ? said.map(utterance) : contentCard(body),
    el(
      "div.from",
      role && !isReply && role !== "user" && `${role} · `,
      link("a.quiet", address("conversation", { stream: asked.stream, message: id }), time(at)),
      edited && " · edited",
      isReply && [" · ", link("a.request", address("turn", { ...writer, version }), "Request")],
    ),
  );
  // Back returns to the message whose request was opened.
  element.querySelector(".request")?.addEventListener("click", () => history.replaceState(id, ""));
  element.classList.toggle("chosen", id === (history.state ?? asked.message));
  return element;
}

function utterance({ text, others, calls, results }) {
  const folded = (label, name, content) =>
    unfolding(
      "tool",
      [tag(label, "tool"), " ", name && code(name), " ", shorten(content.slice(0, 400), 70)],
      () => clipped("pre.json", content),
    );
  return [
    results.map((result) => folded("result", null, result)),
    (text || others.length > 0) &&
      el(
        "div.bubble",
        others.map((kind) => [tag(kind), " "]),
        text && clipped("div.prose", text),
      ),
    calls.map(([name, given]) => folded("call", name, given)),
  ];
}

function turnLine(turn) {
  const took = duration(secondsBetween(turn.opened_at, turn.recorded_at));
  const gist = [turn.actor, took, turn.usage.input_tokens > 0 && tokensUsed([turn.usage])];
  return el(
    turn.id === asked.turn ? "div.ending.chosen" : "div.ending",
    el(
      "p",
      turnLink(turn.id, "Turn"),
      " ",
      statusTag(turn.outcome),
      " ",
      gist.filter(Boolean).join(" · "),
    ),
    turn.outcome !== "committed" && el("p", causeOf(turn)),
  );
}

/** The work that is under way on a stream. Once some of it has ended, the page has more to show. */
function openRuns(stream) {
  const replies = new Map();
  const reply = (key) => replies.get(key) ?? replies.set(key, liveReply(key)).get(key);
  function draw({ rows }) {
    const open = rows.filter((run) => run.stream === stream).reverse();
    const ended = [...replies.keys()].some((key) => !open.some((run) => run.key === key));
    return [
      ended &&
        el(
          "div.buttons.pages",
          link("a.button", address("conversation", { stream }), "Show the new messages"),
        ),
      open.map((run) => [
        el("div.ending", el("p", "Run ", runLink(run.key), " ", statusTag(run.status))),
        reply(run.key),
      ]),
    ];
  }
  return loaded("runs", { prefix: stream, status: OPEN }, draw, () => REFRESH_MS);
}

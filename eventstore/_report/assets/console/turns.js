// The list of turns, and one turn: its request, its calls, and its difference from another.

const OUTCOMES = ["", "committed", "not committed", "failed", "conflict", "refused", "saved"];
const FORMS = { chat: "OpenAI Chat", responses: "OpenAI Responses", anthropic: "Anthropic" };

/** Why a turn did not commit. A collision leads to the timeline. */
function causeOf(turn, brief = ".brief") {
  const { conflict, outcome } = turn;
  const timeline = link("a", timelineOf(turn.id), "Timeline");
  if (conflict) {
    return [
      "Lost ",
      code(conflict.stream),
      conflict.actor && ` to ${conflict.actor}`,
      " · ",
      timeline,
    ];
  }
  if (outcome === "refused") return ["A counter would have passed its bound · ", timeline];
  if (outcome === "saved") return "It has saved, and is still running or was killed.";
  return turn.error && clipped(`span.error${brief}`, errorOf(turn));
}

function turnsPage() {
  entitle("Turns");
  const names = [
    asked.stream ? "stream" : "prefix",
    "actor",
    "outcome",
    "since",
    "until",
    "message",
  ];
  const tokens = ({ usage }) =>
    usage.input_tokens + usage.output_tokens > 0 &&
    `${number(usage.input_tokens)} + ${number(usage.output_tokens)}`;
  const columns = {
    "Outcome.lead": (turn) => statusTag(turn.outcome),
    "Ended (UTC).lead": (turn) => turnLink(turn.id, time(turn.recorded_at)),
    Conversation: (turn) => streamLink(turn.stream),
    Actor: (turn) => turn.actor,
    "Took.number": (turn) => duration(secondsBetween(turn.opened_at, turn.recorded_at)),
    "Calls.number": (turn) => turn.calls.length > 0 && number(turn.calls.length),
    "Tokens.number": tokens,
    "Cause.wide": (turn) => [causeOf(turn), turn.erased && [" ", el("span.erased", "erased")]],
  };
  return [
    filters(names, { outcome: OUTCOMES }),
    loaded("turns", asked, (answer) => listing(columns, answer, "No turn matches.")),
  ];
}

/** An attempt that was killed before it saved has no page, so its name is not a link. */
const attemptLinker = (attempts) => (id, label) =>
  attempts.find((attempt) => attempt.id === id)?.outcome ? turnLink(id, label) : label;

function attemptLine(attempt, index) {
  const label = `Attempt ${index + 1}`;
  const isLink = attempt.outcome && attempt.id !== asked.id;
  return el(
    "div",
    el(
      "div.head",
      isLink ? turnLink(attempt.id, label) : el("b", label),
      attempt.outcome
        ? statusTag(attempt.outcome)
        : tag("no record: still running, or killed", "warn"),
      el("span.from", time(attempt.opened_at)),
    ),
    attempt.error && clipped("p.error", errorOf(attempt)),
  );
}

function turnPage() {
  entitle("Turn", asked.id, rawButton());
  if (!asked.id && asked.version) {
    // No turn wrote this reply, but one may have recorded it.
    return loaded("origin", asked, (found) => location.replace(address("turn", found)));
  }
  return loaded("turn", asked, ({ record: turn, bound, usage, attempts, previous }) => {
    const { id, stream } = turn;
    const around = link("a.button", address("conversation", { stream, turn: id }), "Conversation");
    entitle("Turn", id, around, link("a.button", timelineOf(id), "Timeline"), rawButton());
    const about = facts([
      ["Conversation", streamLink(stream)],
      ["Actor", turn.actor],
      ["Run", turn.key && runLink(turn.key)],
      ["Ended (UTC)", time(turn.recorded_at)],
      ["Took", duration(secondsBetween(turn.opened_at, turn.recorded_at))],
      ["Usage", usage.length > 0 && tokensUsed(usage)],
      ["Winner", turn.conflict?.turn_id && turnLink(turn.conflict.turn_id)],
      [
        "Counter",
        bound.name && [code(bound.name), ` stood at ${bound.count} in `, code(bound.stream)],
      ],
    ]);
    const { calls } = attempts.find((attempt) => attempt.id === id);
    const erased = turn.erased && erasedNote("This turn's requests were erased.");
    const absent = erased || (!turn.steps && note("This turn built no request."));
    return [
      el(
        "section.card.content",
        el("p.headline", statusTag(turn.outcome), " ", causeOf(turn, "")),
        about,
      ),
      el(
        "div.columns",
        card(
          "What the model saw",
          absent || loaded("request", asked, (request) => replayView(turn, usage, request)),
        ),
        el(
          "div.part",
          card(
            "Calls",
            callsView(id, calls, attemptLinker(attempts)) || note("It recorded no call."),
          ),
          attempts.length > 1 && card("Attempts", attempts.map(attemptLine)),
          !absent && card("Difference", differenceView(id, attempts, previous)),
        ),
      ),
    ];
  });
}

function replayView({ id, stream, steps, reads }, usage, request) {
  const { step } = request;
  const inChat = (message, label) => link("a", address("conversation", { stream, message }), label);
  // What the turn added itself may never have been stored, so that leads to the turn's place.
  const place = (message, version) =>
    version > reads[stream]
      ? link("a", address("conversation", { stream, turn: id }), "added by this turn")
      : inChat(message, `v${version}`);
  const origin = ({ kind, name, version, fragment_id: message }) =>
    ({
      instructions: "instructions",
      recorded: "recorded with the request",
      history: ["history · ", place(message, version)],
      repair: [tag("repaired", "warn"), " ", place(message, version)],
    })[kind] ?? [`${kind} `, el("b", name)];
  function describe({ parts, shortened }) {
    const each = new Map(parts.map((part) => [`${part.kind} ${part.name}`, origin(part)]));
    const origins = [...each.values()].map((part, index) => [index > 0 && ", ", part]);
    return [shortened && [tag("shortened", "warn"), " "], origins];
  }
  const choice = (_, index) =>
    Object.assign(
      link("a.button", address("turn", { ...asked, version: "", step: index }), `${index + 1}`),
      {
        ariaCurrent: index === step,
      },
    );
  return [
    steps > 1 &&
      el("nav.buttons.steps", el("span.note", "Model call"), Array.from({ length: steps }, choice)),
    copyButtons(id, step),
    requestView({
      ...request,
      rows: request.rows.map((row, index) => ({
        ...row,
        kind: row.parts[0].kind,
        message: index + 1,
      })),
      counts: request.rows.map(({ parts }) => parts.reduce((sum, part) => sum + part.tokens, 0)),
      describe,
      describeDropped: (each) => inChat(each.id, "in the conversation"),
      usage: usage.filter((entry) => entry.step === step),
      showsReply: true,
    }),
  ];
}

function copyButtons(id, step) {
  const result = Object.assign(el("div.copied"), { role: "status" });
  async function copy(form) {
    try {
      const { text } = await read("provider-form", { id, step, form });
      try {
        await navigator.clipboard.writeText(text);
        fill(result, note(`Copied for ${FORMS[form]}.`));
      } catch {
        // Browsers offer the clipboard only to localhost and HTTPS.
        const box = Object.assign(el("textarea"), {
          value: text,
          readOnly: true,
          ariaLabel: "Request",
        });
        fill(
          result,
          note("The browser keeps its clipboard from this page. Copy it from here:"),
          box,
        );
        box.select();
      }
    } catch (error) {
      fill(result, problem(error));
    }
  }
  const buttons = Object.entries(FORMS).map(([form, name]) =>
    button("button", name, () => copy(form)),
  );
  return [el("div.buttons.copy", el("span.note", "Copy for"), buttons), result];
}

/** It opens on the attempt before this one, or else on the turn before. */
function differenceView(id, attempts, previous) {
  const named = attempts.map((attempt, index) => ({ ...attempt, label: `Attempt ${index + 1}` }));
  const earlier = named.slice(
    0,
    named.findIndex((each) => each.id === id),
  );
  const against = asked.against ?? earlier.findLast((each) => each.steps)?.id ?? previous;
  const offered = named.filter((each) => each.steps && each.id !== id);
  if (previous) offered.unshift({ id: previous, label: "The turn before" });
  const to = (other) => address("turn", { ...asked, against: other });
  const choice = (each) =>
    Object.assign(link("a.button", to(each.id), each.label), { ariaCurrent: each.id === against });
  const other = Object.assign(el("input"), {
    placeholder: "Another turn's id",
    ariaLabel: "Compare with",
  });
  other.onkeydown = ({ key }) => key === "Enter" && location.assign(to(other.value.trim()));
  const draw = ({ rows }) => [
    note(
      rows.length
        ? "How this request differs from that of "
        : "This request is the same as that of ",
      turnLink(against),
    ),
    paged(rows, differenceCards, 0),
  ];
  return [
    el("div.buttons", offered.map(choice), other),
    against
      ? loaded("difference", { ...asked, against }, draw)
      : note("Enter a turn's id to compare its request with this one."),
  ];
}

function differenceCards({ what, before, after }) {
  const [was, now] = [before, after].map((text) => text && shownJson(text));
  function side(sign, body, text, other) {
    if (!body) return null;
    const label = `${sign === "added" ? "+" : "−"} ${what}`;
    const element = other
      ? el("div.item", el("div.head", el("span.from", label)), changedPart(text, other))
      : contentCard(body, label);
    element.classList.add(sign);
    return element;
  }
  return [side("removed", before, was, now), side("added", after, now, was)];
}

/** The stretch of `text` in which it differs from `other`, marked, with some words around it. */
function changedPart(text, other) {
  const [own, theirs] = [text, other].map((each) => each.split(/(?<=\s)|(?=\s)|(?<=\\n)/));
  const shortest = Math.min(own.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shortest && own[start] === theirs[start]) start++;
  while (end < shortest - start && own.at(-1 - end) === theirs.at(-1 - end)) end++;
  const part = (from, to) => own.slice(Math.max(0, from), to).join("");
  const stop = own.length - end;
  return el(
    "pre.json",
    start > 40 && "…",
    part(start - 40, start),
    clipped("mark", part(start, stop)),
    part(stop, stop + 40),
    end > 40 && "…",
  );
}

// The third panel: a turn's request to its model, and the reply.

function showContext(step) {
  const { turn } = step;
  const contexts = turn?.contexts ?? [];
  const call = clamp(
    view.call ?? (step.kind === "read" ? 0 : step.built - 1),
    0,
    contexts.length - 1,
  );
  // A picker that is in use stays, so that it keeps the focus.
  const inUse = byId("calls").contains(document.activeElement) && view.call !== undefined;
  const picker = inUse ? document.activeElement : el("select");
  fill(
    picker,
    contexts.map((_, index) => el("option", `Call ${index + 1} of ${contexts.length}`)),
  );
  Object.assign(picker, {
    selectedIndex: call,
    ariaLabel: "Call",
    onchange: () => show(step.index, { call: picker.selectedIndex }),
  });
  if (!inUse) fill(byId("calls"), contexts.length > 1 && picker);

  let content;
  if (step.ofOtherTurn || turn?.aside)
    content = note("This turn ended outside the stretch that was asked for, so it has no context.");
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

function contextView(turn, context) {
  const { rows, counts, dropped, sources } = readContext(turn, context);
  const origin = (event) => [event.step?.turn === turn ? "this turn · " : "", versionLink(event)];

  function describe({ kind, event, source, origins, shortened }) {
    return {
      omitted: () => ["An orphan result was left out here: ", versionLink(event)],
      instructions: () => "instructions",
      recorded: () => "recorded with the request",
      kept: () => "kept background",
      history: () => ["history · ", origin(event)],
      section: () => ["section ", el("b", event.section), " · ", origin(event)],
      source: () => [
        "source ",
        el("b", source.name),
        source.degraded && [" ", fallbackTag(source)],
      ],
      mended: () => [
        tag(shortened ? "shortened" : "repaired", "warn"),
        origins.map((each) => [` ${MENDS[each.verb]} `, versionLink(each.event)]),
      ],
    }[kind]();
  }

  return requestView({
    rows,
    describe,
    counts,
    sources,
    dropped,
    describeDropped: origin,
    parameters: context.request?.map(([name, text]) => [name, texts[text]]),
    parameterTokens: context.request_tokens,
    reply: (context.reply ?? []).map((text) => texts[text]),
    usage: (turn.usage ?? []).filter((entry) => entry.step === context.step),
  });
}

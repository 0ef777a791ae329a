// The list of runs, and one run with its attempts and its live reply.

const LIVE_MS = 500;
const STATUSES = {
  running: "An attempt is alive.",
  queued: "It waits for a worker, its time, its retry or its stream's lease.",
  stalled: "Its attempt died or fell silent. A worker, or a turn under its key, takes it up.",
  failed: "Its last attempt raised, and no worker will retry it.",
  interrupted: "An interrupt, or an erasure of its stream, stopped it.",
  cancelled: "It was cancelled for good.",
  done: "It committed, or its handler returned.",
};
const OPEN = ["running", "queued", "stalled"];

function tookOf({ started_at: from, ended_at: to }) {
  return Boolean(from && to) && duration(secondsBetween(from, to));
}

function runsPage() {
  entitle("Runs");
  const { status: chosen = "", prefix, actor, since } = asked;
  const counters = {};
  const choice = (status) => {
    const label = [capital(status || "all"), (counters[status] = el("span.count"))];
    const element = link("a.button", address("runs", { status, prefix, actor, since }), label);
    return Object.assign(element, {
      ariaCurrent: status === chosen,
      title: STATUSES[status] ?? "",
    });
  };
  const showCounts = ({ counts, most }) =>
    Object.entries(counts).forEach(([status, count]) => {
      const shown = count > most ? `${most}+` : `${count}`;
      fill(counters[status], count > 0 && tag(shown, toneOf(status)));
    });
  const columns = {
    "Status.lead": (run) => statusTag(run.status),
    "Key.lead": (run) => runLink(run.key),
    Conversation: (run) => streamLink(run.stream),
    Actor: (run) => run.actor,
    "Submitted (UTC)": (run) => time(run.submitted_at),
    "Took.number": tookOf,
    "Attempts.number": (run) => number(run.attempts),
    "Error.wide": (run) => run.error && el("span.error.brief", errorOf(run).slice(0, 400)),
  };
  const empty = "No run matches. A run is a turn with a key, or work that was submitted.";
  return [
    el("nav.buttons.statuses", ["", ...Object.keys(STATUSES)].map(choice)),
    filters(["prefix", "actor", "since"], {}, { status: chosen }),
    loaded(
      "runs",
      asked,
      (answer) => listing(columns, answer, empty),
      () => REFRESH_MS,
    ),
    Object.assign(
      loaded("run-counts", { prefix, actor, since }, showCounts, () => REFRESH_MS),
      {
        hidden: true,
      },
    ),
  ];
}

function runPage() {
  const rename = (...tools) => entitle("Run", asked.key, tools, rawButton());
  const live = liveReply(asked.key);
  rename();
  function draw({ run, input, result, attempts }) {
    rename(link("a.button", address("conversation", { stream: run.stream }), "Conversation"));
    const about = facts([
      ["Conversation", streamLink(run.stream)],
      ["Actor", run.actor],
      ["Attempts", number(run.attempts)],
      ["Submitted (UTC)", time(run.submitted_at)],
      ["Started", run.started_at && time(run.started_at)],
      ["Ended", run.ended_at && time(run.ended_at)],
      ["Took", tookOf(run)],
    ]);
    const status = el("p.headline", statusTag(run.status), " ", STATUSES[run.status]);
    const attempt = (each, index) =>
      el(
        "div.attempt",
        attemptLine(each, index),
        callsView(each.id, each.calls, attemptLinker(attempts)),
      );
    return [
      el("section.card.content", status, run.error && clipped("p.error", errorOf(run)), about),
      el(
        "div.columns",
        el(
          "div.part",
          input && card("Input", contentCard(input)),
          live,
          result && card("Result", contentCard(result)),
        ),
        card(
          "Attempts",
          attempts.map(attempt),
          !attempts.length && note("No attempt has left a record."),
        ),
      ),
    ];
  }
  return loaded("run", asked, draw, ({ run }) => OPEN.includes(run.status) && REFRESH_MS / 3);
}

/** What a run has emitted, for as long as the store keeps that. It follows an open run. */
function liveReply(key) {
  const draw = ({ chunks, open }) => {
    const parts = chunks.map(({ kind, text }) =>
      kind === "text"
        ? el("div.prose", text)
        : el("div.item", tag(kind.replace("_", " "), "tool"), clipped("pre.json", text)),
    );
    return (
      chunks.length > 0 &&
      card([open ? "Live reply" : "Reply as it was streamed"], el("div.live", parts))
    );
  };
  return loaded("live-reply", { key }, draw, ({ open }) => open && LIVE_MS);
}

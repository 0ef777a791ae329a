// Tokens by day and model.

const DAY_MS = 86_400_000;
const MOST_BARS = 120;
const HUES = [0, 4, 5, 1, 2, 3]; // In this order, neighbours in a bar differ most.
const MODELS_NAMED = HUES.length - 1; // The others share the last colour.
const MEASURES = {
  all: (row) => row.input_tokens + row.output_tokens,
  input: (row) => row.input_tokens,
  output: (row) => row.output_tokens,
};
const SUMS = {
  "Replies.number": "replies",
  "Input.number": "input_tokens",
  "Cache read.number": "cache_read_tokens",
  "Cache write.number": "cache_write_tokens",
  "Output.number": "output_tokens",
  "Reasoning.number": "reasoning_tokens",
};

const compact = new Intl.NumberFormat("en-US", { notation: "compact" }).format;
const sumOf = (rows, measure) => rows.reduce((sum, row) => sum + measure(row), 0);
const modelOf = (row) => row.model ?? "(no model)";

function usagePage() {
  entitle("Usage");
  asked.since ??= "30d";
  asked.tokens = Object.hasOwn(MEASURES, asked.tokens) ? asked.tokens : "all";
  const measure = MEASURES[asked.tokens];

  function draw({ rows }) {
    if (!rows.length) return el("p.card.empty", "No reply's usage is recorded in this stretch.");
    const models = [...Map.groupBy(rows, modelOf)].sort(
      ([, a], [, b]) => sumOf(b, measure) - sumOf(a, measure),
    );
    const hues = new Map(
      models.map(([name], rank) => [name, `hue-${HUES[Math.min(rank, MODELS_NAMED)]}`]),
    );
    const swatch = (name) => [el(`span.swatch.${hues.get(name)}`), name];
    const sums = Object.entries(SUMS).map(([heading, field]) => [
      heading,
      ([, group]) => number(sumOf(group, (row) => row[field])),
    ]);
    const sumTable = (heading, draw, groups) =>
      el(
        "div.card",
        table(Object.fromEntries([[heading, ([name]) => draw(name)], ...sums]), groups),
      );
    const days = Map.groupBy(rows, (row) => row.day);
    return [
      card("Tokens by day (UTC) and model", chart(days, hues, measure)),
      sumTable("Model.lead", swatch, models),
      note("Cache reads and writes are a part of the input, and reasoning of the output."),
      sumTable("Day.lead", dayLink, [...days].reverse()),
    ];
  }
  return [
    filters(["prefix", "since", "until", "tokens"], { tokens: Object.keys(MEASURES) }),
    loaded("usage", asked, draw),
  ];
}

const dayAfter = (day, days = 1) =>
  new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
const turnsOn = (day) =>
  address("turns", { prefix: asked.prefix, since: day, until: dayAfter(day) });
const dayLink = (day) => link("a", turnsOn(day), day);

/** A bar for each day up to the last with any tokens. Each leads to that day's turns. */
function chart(days, hues, measure) {
  const [first, last] = [[...days.keys()][0], [...days.keys()].at(-1)];
  const count = clamp(1 + (Date.parse(last) - Date.parse(first)) / DAY_MS, 7, MOST_BARS);
  const shown = Array.from({ length: count }, (_, index) => dayAfter(last, index + 1 - count));
  const most = Math.max(2, ...shown.map((day) => sumOf(days.get(day) ?? [], measure)));
  const unit = 10 ** Math.floor(Math.log10(most));
  const top = unit * [1, 2, 4, 6, 8, 10].find((times) => times * unit >= most);

  function bar(day) {
    const ofModel = Map.groupBy(days.get(day) ?? [], modelOf);
    const amounts = [...hues.keys()]
      .filter((name) => ofModel.has(name))
      .map((name) => [name, sumOf(ofModel.get(name), measure)]);
    const segments = amounts.map(([name, amount]) => {
      const segment = el(`span.${hues.get(name)}`);
      segment.style.height = `${(100 * amount) / top}%`;
      return segment;
    });
    const title = printable(
      [day, ...amounts.map(([name, n]) => `${name}: ${number(n)}`)].join("\n"),
    );
    // The table of days has the same links, for the keyboard.
    return Object.assign(link("a.day", turnsOn(day), segments), { title, tabIndex: -1 });
  }
  const legend = [...hues].slice(0, MODELS_NAMED + 1).map(([name, hue], rank) => {
    const isRest = rank === MODELS_NAMED && hues.size > MODELS_NAMED + 1;
    return el("span", el(`span.swatch.${hue}`), isRest ? "others" : name);
  });
  const dates = [shown[0], shown[count >> 1], last].map((day) => el("span", day));
  return [
    el(
      "div.chart",
      el(
        "div.scale",
        [top, top / 2, 0].map((amount) => el("span", compact(amount))),
      ),
      el("div.days", shown.map(bar)),
      el("div.dates", dates),
    ),
    el("div.legend", legend),
    first < shown[0] && note(`The chart has the last ${MOST_BARS} days. The tables have all.`),
  ];
}

// Draws the view that the address names, and listens to the keyboard.

const PAGES = {
  runs: runsPage,
  run: runPage,
  conversations: conversationsPage,
  conversation: conversationPage,
  turns: turnsPage,
  turn: turnPage,
  usage: usagePage,
};

/** Move the focus to the next row of a list, or the next reply of a conversation. */
function moveFocus(direction) {
  const rows = [...document.querySelectorAll("tbody tr:has(a), .said:has(.request)")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  const row = at < 0 ? rows.at(direction > 0 ? 0 : -1) : rows[at + direction];
  (row?.querySelector(".request") ?? row?.querySelector("a"))?.focus();
  return row;
}

const KEYS = {
  "/": () => document.querySelector(".filters input")?.select() ?? true,
  j: () => byId("raw")?.click(),
  ArrowDown: () => moveFocus(1),
  ArrowUp: () => moveFocus(-1),
};

addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.activeElement.blur();
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (isShortcut(event) && action?.()) event.preventDefault();
});

view.raw = "json" in asked;
drawTabs(TABS.find((name) => name.startsWith(data.page)));
if (data.error) entitle("Timeline");
fill(byId("view"), data.error ? problem({ message: data.error }) : PAGES[data.page]());

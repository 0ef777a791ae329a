// What is around every view: the theme, and the console's tabs.

const TABS = ["runs", "conversations", "turns", "usage"];
const capital = (word) => word[0].toUpperCase() + word.slice(1);

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
  if (data.served) sessionStorage.setItem("eventstore-theme", dataset.theme);
}

/** All addresses are relative, so the console works wherever it is mounted. */
function drawTabs(current) {
  const tab = (name, index) =>
    Object.assign(link("a", name, capital(name)), {
      ariaCurrent: name === current ? "page" : null,
      title: `Key: ${index + 1}`,
    });
  const tenant = el("span.tenant", "tenant ", code(data.tenant));
  fill(byId("tabs"), el("span.brand", "eventstore"), TABS.map(tab), tenant);
  const theme = sessionStorage.getItem("eventstore-theme");
  if (theme) document.documentElement.dataset.theme = theme;
  addEventListener("keydown", (event) => {
    if (isShortcut(event) && TABS[event.key - 1]) location.assign(TABS[event.key - 1]);
  });
  // A page that the browser kept for Back could show content that has been erased since.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}

function isShortcut({ target, ctrlKey, metaKey, altKey }) {
  return !(ctrlKey || metaKey || altKey || target.matches("input, select, textarea"));
}

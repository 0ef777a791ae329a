// The address ends in the step on screen, and the browser's Back undoes a jump.

// Browsers limit how often a page may change its address.
const CHANGES_AT_ONCE = 40;
const CHANGES_MS = 15_000;
let changes = [];
let postponed;

const addressOfStep = () => `#${view.step.index + 1}`;

function remember() {
  clearTimeout(postponed);
  const now = performance.now();
  changes = changes.filter((time) => time > now - CHANGES_MS);
  if (changes.length < CHANGES_AT_ONCE) {
    changes.push(now);
    history.replaceState(null, "", addressOfStep());
  } else postponed = setTimeout(() => history.replaceState(null, "", addressOfStep()), 300);
}

/** Go to a step as if by a link. */
function jump(index) {
  if (index !== view.step.index) {
    if (location.hash !== addressOfStep()) history.replaceState(null, "", addressOfStep());
    history.pushState(null, "", `#${index + 1}`);
  }
  visit(index);
}

function followAddress() {
  const asked = location.hash.slice(1);
  const wanted = /^\d+$/.test(asked) ? Number(asked) - 1 : undefined;
  visit(wanted ?? collided[0]?.index ?? 0);
  if (asked && view.step.index !== wanted) {
    fill(
      byId("notice"),
      `There is no step ${shorten(asked, 20)}: this report has ${plural(steps.length, "step")}. `,
      `This is step ${number(view.step.index + 1)}.`,
    );
  }
}

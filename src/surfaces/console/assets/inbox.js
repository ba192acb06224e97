// The inbox's keys and ticks. Its rows are redrawn, so they are looked up at each use.

const all = (selector) => [...document.querySelectorAll(selector)];
const boxes = () => all(".inbox [name=call]");
const currentRow = () => document.activeElement?.closest(".rows > li");

function showTicks() {
  const output = document.querySelector("[data-ticked]");
  if (!output) return;
  const ticked = boxes().filter((box) => box.checked).length;
  output.value = `${ticked} ticked`;
  document.querySelector("[data-tick-all]").checked = ticked === boxes().length;
}

function move(step) {
  const rows = all(".rows > li");
  const row = rows[currentRow() ? rows.indexOf(currentRow()) + step : 0];
  row?.querySelector("h3 a").focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

const focus = (selector) => document.querySelector(selector)?.focus();

// As on a call's page, a letter only leads to a button, and Enter presses it.
const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  x: () => currentRow()?.querySelector("[name=call]")?.click(),
  a: () => focus("#approve-ticked"),
  r: () => focus("#reject-ticked"),
  "/": () => focus("[name=q]"),
};

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Escape") return target.blur();
  if (target.matches("[type=search], select") || !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key]();
}

if (document.querySelector("form.search")) {
  document.addEventListener("keydown", onKey);
  document.addEventListener("redrawn", showTicks);
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-tick-all]")) for (const box of boxes()) box.checked = target.checked;
    showTicks();
  });
  showTicks();
}

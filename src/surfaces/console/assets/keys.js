// The keys for deciding a call. A letter only leads to a button, and Enter presses it, so that
// one stray key decides nothing.

const forms = [...document.querySelectorAll("form:has([data-key])")];
let current;

function choose(form) {
  if (!forms.includes(form)) return;
  current?.removeAttribute("data-current");
  current = form;
  current.setAttribute("data-current", "");
}

const formAround = (element) => element?.closest(".call")?.querySelector("form.controls");

function use(control) {
  if (control.matches("a")) return control.click();
  if (!control.matches("summary")) return control.focus();
  control.parentElement.open = true;
  control.parentElement.querySelector("[data-original]").focus();
}

function onKey(event) {
  const { key, target } = event;
  const isInField = target.matches("input, textarea, select");
  // A key that is held down must not go on to decide the next call.
  if (event.repeat && key === "Enter" && !target.matches("textarea")) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Escape") return target.blur();
  if (isInField || event.repeat) return;
  const control = [...current.querySelectorAll("[data-key]")].find((it) => it.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  use(control);
}

if (forms.length > 0) {
  const linked = () => formAround(document.getElementById(location.hash.slice(1)));
  choose(forms.find((form) => form.querySelector("[data-key=a]")) ?? forms[0]);
  choose(linked());
  addEventListener("hashchange", () => choose(linked()));
  for (const type of ["focusin", "click"]) {
    document.addEventListener(type, ({ target }) => choose(formAround(target)));
  }
  document.addEventListener("keydown", onKey);
}

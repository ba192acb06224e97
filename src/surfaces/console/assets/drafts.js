// Keeps what is typed about a call for as long as the tab is open, so that deciding another call,
// a reload or an outage loses none of it.

const PREFIX = "draft ";

// An edit is kept under the value that it changes, so it never undoes someone else's later edit.
const keyOf = (field) =>
  `${PREFIX}${field.form.dataset.draft} ${field.name} ${field.dataset.original ?? ""}`;

function keep(field) {
  try {
    sessionStorage.setItem(keyOf(field), field.value);
  } catch {
    // The storage is full or turned off. The field itself still holds the text.
  }
}

function restore(field) {
  const draft = sessionStorage.getItem(keyOf(field));
  if (draft === null || draft === field.value) return;
  field.value = draft;
  field.closest("details")?.setAttribute("open", "");
}

for (const field of document.querySelectorAll(
  "[data-draft] :is([name=comment], [data-original])",
)) {
  field.addEventListener("input", () => keep(field));
  if ("posted" in field.form.dataset) keep(field);
  else restore(field);
}

document.querySelector("form[action=logout]")?.addEventListener("submit", () => {
  const drafts = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  for (const key of drafts) sessionStorage.removeItem(key);
});

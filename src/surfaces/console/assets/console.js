// Every page works without this. It keeps pages current, and shows times in the reader's zone.

const POLL_MS = 2000;
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];
const relative = new Intl.RelativeTimeFormat("en");
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function distance(date) {
  const seconds = (date - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  if (unit) return relative.format(Math.round(seconds / length), unit);
  return seconds > 5 ? "in under a minute" : "just now";
}

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.title = time.dateTime;
    time.textContent = "relative" in time.dataset ? distance(date) : absolute.format(date);
  }
}

// A tick is named by its call and revision, so it never carries over to something unread.
function replace(old, fresh) {
  const ticked = [...old.querySelectorAll("[name=call]:checked")].map((box) => box.id);
  const focused = document.activeElement?.id;
  old.replaceWith(fresh);
  for (const id of ticked) document.getElementById(id)?.setAttribute("checked", "");
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function refresh(live) {
  const headers = { "If-None-Match": `"${live.dataset.version}"` };
  const reply = await fetch(live.dataset.source, { headers });
  if (reply.redirected) return location.assign(reply.url);
  if (reply.status !== 200) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const fresh = page.querySelector("[data-live]");
  live.dataset.version = fresh.dataset.version;
  const content = (it) => it.innerHTML.replace(/<time datetime="(.*?)".*?<\/time>/g, "$1");
  if (live.dataset.live === "announce") live.querySelector("[data-changed]").hidden = false;
  else if (content(live) !== content(fresh)) replace(live, fresh);
}

async function keepCurrent() {
  const live = document.querySelector("[data-live]");
  document.title = live?.dataset.title ?? document.title;
  showTimes();
  if (!live) return;
  await new Promise((resolve) => setTimeout(resolve, document.hidden ? 10 * POLL_MS : POLL_MS));
  // The server may be restarting; the next round asks again.
  await refresh(live).catch(() => {});
  keepCurrent();
}

// Each call has a form of its own, so sending one would lose an edit that was typed in another.
document.addEventListener("submit", (event) => {
  const fields = [...document.querySelectorAll(".edit-fields :is(input, textarea)")];
  const others = fields.filter((field) => field.form !== event.target);
  const hasEdit = others.some((it) => it.value !== it.defaultValue || "typed" in it.dataset);
  if (hasEdit && !confirm("An edit on this page is not saved yet. Discard it?")) {
    event.preventDefault();
  }
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-tick-all]")) return;
  for (const box of target.form.querySelectorAll("[name=call]")) box.checked = target.checked;
});

keepCurrent();

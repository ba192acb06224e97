// Every page works without this. It keeps pages current, and shows times in the reader's zone.

const POLL_MS = 2000;
const POLL_TIMEOUT_MS = 20_000;
const DOUBLE_CLICK_MS = 1500;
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
  for (const box of fresh.querySelectorAll("[name=call]")) box.checked = ticked.includes(box.id);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("redrawn"));
}

const outage = document.createElement("p");
outage.className = "notice bad outage";
outage.role = "alert";

function showOutage(words) {
  if (outage.isConnected) return;
  outage.textContent = `sayso cannot be reached, and is being tried again. ${words}`;
  document.body.append(outage);
}

function endOutage() {
  outage.remove();
}

async function refresh(live) {
  const headers = { "If-None-Match": `"${live.dataset.version}"` };
  const reply = await fetch(live.dataset.source, {
    headers,
    signal: AbortSignal.timeout(POLL_TIMEOUT_MS),
  });
  if (reply.redirected) return location.assign(reply.url);
  if (reply.status >= 500) throw new Error(`the server answered ${reply.status}`);
  if (reply.status !== 200) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const fresh = page.querySelector("[data-live]");
  live.dataset.version = fresh.dataset.version;
  // Scripts write the times and the count of ticks, so those differ on an unchanged page.
  const content = (it) =>
    it.innerHTML.replace(/<time datetime="(.*?)".*?<\/time>|<output.*?<\/output>/g, "$1");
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
  await refresh(live).then(endOutage, () => showOutage("This page may be out of date."));
  keepCurrent();
}

let sentAt = -Infinity;

addEventListener("submit", (event) => {
  const method = event.submitter?.formMethod || event.target.method;
  if (event.defaultPrevented || method !== "post") return;
  if (outage.isConnected) {
    // The browser's own error page would replace this one, with all that is typed in it.
    event.preventDefault();
    endOutage();
    showOutage("Nothing was sent, and what you typed is kept.");
  } else if (event.timeStamp - sentAt < DOUBLE_CLICK_MS) {
    event.preventDefault();
  } else {
    sentAt = event.timeStamp;
  }
});

// A reload of the answer to a form now reads the page, and does not send the form again.
if (document.querySelector("[data-posted]")) history.replaceState(null, "", location.href);

keepCurrent();

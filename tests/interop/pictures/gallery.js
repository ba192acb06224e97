// Draws the console's page for varied calls in every state, for people to look through.
//
//   node pictures/gallery.js FOLDER [--calls REGEX] [--states REGEX] [--views REGEX]

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";

import { launchBrowser } from "../support/browser.js";
import { press, signInLink } from "../support/console.js";
import { MIA, Sayso } from "../support/sayso.js";
import { requestIn, STATE_SETTINGS, STATES } from "../support/states.js";
import { CALLS, FORMATS } from "./calls.js";

const RECORDED_PER_FILE = 8;
const VIEWS = {
  "wide-light": [1280, "light"],
  "wide-dark": [1280, "dark"],
  "narrow-light": [390, "light"],
  "narrow-dark": [390, "dark"],
};

/** From each file, calls of all sizes up to its largest. A line without a tool is a command. */
function recordedCalls(folder) {
  const files = readdirSync(folder).filter((name) => name.endsWith(".jsonl"));
  return files.sort().flatMap((file) => {
    const text = readFileSync(join(folder, file), "utf8");
    // Two runs often make the same call.
    const withoutRun = (line) => JSON.stringify({ ...JSON.parse(line), run: undefined });
    const lines = [...new Set(text.trim().split("\n").map(withoutRun))];
    lines.sort((one, other) => other.length - one.length);
    return Array.from({ length: RECORDED_PER_FILE }, (_, at) => {
      // Most calls are short and alike, so the sample leans to the long ones.
      const line = JSON.parse(lines[Math.floor(lines.length * (at / RECORDED_PER_FILE) ** 3)]);
      const call = line.tool
        ? { tool: line.tool, arguments: line.arguments }
        : { tool: "bash", arguments: { command: line.command } };
      return [`${file.replace(".jsonl", "").replace(/\W/g, "-")}-${at + 1}`, call];
    });
  });
}

function indexPage(calls, states, views) {
  const picture = (file) =>
    `<a href="${file}"><img src="${file}" alt="${file}" title="${file}" loading="lazy"></a>`;
  const rows = calls.flatMap(([name]) => [
    `<h2>${name}</h2>`,
    ...views.map(
      (view) => `<p>${states.map((it) => picture(`${name}.${it}.${view}.png`)).join("")}`,
    ),
  ]);
  const style = "p { display: flex; gap: 8px } img { width: 420px }";
  return `<!doctype html><title>sayso gallery</title><style>${style}</style>${rows.join("\n")}`;
}

const filter = { type: "string", default: "" };
const { values, positionals } = parseArgs({
  options: { calls: filter, states: filter, views: filter },
  allowPositionals: true,
});
if (positionals.length !== 1) {
  console.error("Name one folder for the pictures: npm run gallery -- FOLDER");
  process.exit(2);
}
const [folder] = positionals;
const traces = process.env.SAYSO_TEST_TRACES;
if (!traces) console.log("SAYSO_TEST_TRACES is not set, so no recorded call is drawn.");
const all = [...Object.entries(CALLS), ...(traces ? recordedCalls(traces) : [])];
const calls = all.filter(([name]) => name.match(values.calls));
const states = STATES.filter((name) => name.match(values.states));
const views = Object.keys(VIEWS).filter((name) => name.match(values.views));
mkdirSync(folder, { recursive: true });

const faults = [];
let drawn = 0;
const sayso = await Sayso.start(FORMATS + STATE_SETTINGS);
const browser = await launchBrowser();
try {
  const page = await browser.newPage();
  await page.goto(await signInLink(sayso, MIA));
  await press(page, "Sign in");

  async function draw(stem, request) {
    const reply = await page.goto(`${sayso.url}/requests/${request.id}`);
    if (!reply.ok()) faults.push(`${stem}: the page answers ${reply.status()}`);
    for (const view of views) {
      const [width, colorScheme] = VIEWS[view];
      await page.setViewportSize({ width, height: 700 });
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(folder, `${stem}.${view}.png`), fullPage: true });
      drawn++;
      const isWider = await page.locator("html").evaluate((it) => it.scrollWidth > it.clientWidth);
      if (isWider) faults.push(`${stem}.${view}: it scrolls sideways`);
    }
  }

  for (const [name, call] of calls) {
    const requests = await Promise.allSettled(states.map((it) => requestIn(it, sayso, call)));
    for (const [at, { value, reason }] of requests.entries()) {
      if (value) await draw(`${name}.${states[at]}`, value);
      else faults.push(`${name}.${states[at]}: ${reason.message}`);
    }
  }
} finally {
  await browser.close();
  await sayso.stop();
}
writeFileSync(join(folder, "index.html"), indexPage(calls, states, views));
console.log(`Drew ${drawn} pictures of ${calls.length} calls. Open ${join(folder, "index.html")}.`);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;

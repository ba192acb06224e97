// Draws the views that the Rust test `every_call_is_drawn_in_every_state` wrote: for each call and
// platform, one sheet of its states and one of its dialogs, in each theme and width.

import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { cardRenderer } from "../support/adaptive-cards.js";
import { launchBrowser } from "../support/browser.js";
import { SLACK_STYLE, slackHtml } from "./slack.js";
import { DARK_HOST, TEAMS_STYLE } from "./teams.js";

const WIDTHS = { wide: 560, narrow: 340 };
const MAX_DIALOGS = 8;
const SHEET = `
  body { margin: 0; background: #888; }
  main { display: none; }
  #sheet { columns: var(--width); width: 1760px; padding: 8px; }
  #sheet > * { width: var(--width); margin-bottom: 12px; break-inside: avoid; }
`;

const folder = process.env.SAYSO_TEST_GALLERY;
const sheets = new Map();
for (const view of JSON.parse(readFileSync(join(folder, "views.json"), "utf8"))) {
  const kind = view.state === "dialog" ? "dialogs" : "states";
  const name = `${String(view.call).padStart(2, "0")}-${view.platform}-${kind}`;
  sheets.set(name, [...(sheets.get(name) ?? []), view]);
}

const browser = await launchBrowser();
try {
  const page = await browser.newPage();
  const render = await cardRenderer(page);
  await page.addStyleTag({ content: SHEET + SLACK_STYLE + TEAMS_STYLE });

  async function html({ platform, payload }, theme) {
    if (platform === "slack") return slackHtml(payload.type ? [payload] : payload.blocks);
    const card = payload.attachments?.[0].content ?? payload;
    await render(card, theme === "dark" ? DARK_HOST : {});
    return page.evaluate(() => {
      document.querySelectorAll("main textarea").forEach((it) => (it.textContent = it.value));
      document.querySelectorAll("main input").forEach((it) => (it.defaultValue = it.value));
      return document.querySelector("main").innerHTML;
    });
  }

  for (const [name, views] of sheets) {
    if (!name.match(process.argv[2] ?? "")) continue;
    for (const theme of ["light", "dark"]) {
      let cards = "";
      for (const view of name.endsWith("dialogs") ? views.slice(-MAX_DIALOGS) : views) {
        cards += `<div class="${view.platform}">${await html(view, theme)}</div>`;
      }
      for (const [size, width] of Object.entries(WIDTHS)) {
        const style = `color-scheme: ${theme}; --width: ${width}px`;
        await page.evaluate((sheet) => {
          document.querySelector("#sheet")?.remove();
          document.body.insertAdjacentHTML("beforeend", sheet);
        }, `<div id="sheet" style="${style}">${cards}</div>`);
        mkdirSync(join(folder, `${theme}-${size}`), { recursive: true });
        const path = join(folder, `${theme}-${size}`, `${name}.png`);
        await page.locator("#sheet").screenshot({ path });
      }
    }
  }
} finally {
  await browser.close();
}

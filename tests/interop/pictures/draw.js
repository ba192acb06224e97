// Redraws the Teams icons from their SVG, and the manual's cards from a recording of the tests.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { cardRenderer } from "../support/adaptive-cards.js";
import { launchBrowser } from "../support/browser.js";
import { recorded, ROOT } from "../support/inputs.js";
import { SLACK_STYLE, slackHtml } from "./slack.js";
import { TEAMS_STYLE } from "./teams.js";

const FRAME = "main { width: 520px; border: 1px solid #ddd; border-radius: 6px }";

/** The card of `the_title_or_summary_reaches_the_phone_unless_private`. */
function sample(kind) {
  const card = recorded(kind).find((card) =>
    JSON.stringify(card).includes("The water tank arrived"),
  );
  assert(card, `the sample card is not among the recorded ${kind}`);
  return card;
}

async function saveCard(page, name, style) {
  await page.addStyleTag({ content: FRAME + style });
  await page.locator("main").evaluate((main, name) => (main.className = name), name);
  await page.locator("main").screenshot({ path: join(ROOT, `docs/images/${name}-card.png`) });
}

const browser = await launchBrowser();
try {
  const icons = await browser.newPage();
  for (const name of ["color", "outline"]) {
    const stem = join(ROOT, "manifests/teams", name);
    await icons.setContent(readFileSync(`${stem}.svg`, "utf8"));
    await icons.locator("svg").screenshot({ path: `${stem}.png`, omitBackground: true });
  }

  const page = await browser.newPage({ deviceScaleFactor: 1.5 });
  await page.setContent(`<main>${slackHtml(sample("slack-messages"))}</main>`);
  await saveCard(page, "slack", SLACK_STYLE);

  const render = await cardRenderer(page);
  await render(sample("teams-cards"));
  await saveCard(page, "teams", TEAMS_STYLE);
} finally {
  await browser.close();
}

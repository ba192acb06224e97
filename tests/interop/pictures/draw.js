// Redraws the Teams icons from their SVG, and the manual's cards from a recording of the tests.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { cardRenderer } from "../support/adaptive-cards.js";
import { launchBrowser } from "../support/browser.js";
import { recorded, ROOT } from "../support/inputs.js";
import { SLACK_STYLE, slackHtml } from "./slack.js";

const FRAME = "main { width: 520px; background: #fff; border: 1px solid #ddd; border-radius: 6px }";

/** The renderer leaves buttons and inputs to its host. */
const TEAMS_STYLE = `
  main { overflow: hidden; }
  .ac-pushButton { padding: 5px 14px; font: 600 14px sans-serif; color: #242424;
    background: #fff; border: 1px solid #d1d1d1; border-radius: 4px; }
`;

/** The card of `a_card_gives_the_facts_of_the_decision`. */
function sample(kind) {
  const card = recorded(kind).find((card) => JSON.stringify(card).includes("Refund for a vase"));
  assert(card, `the sample card is not among the recorded ${kind}`);
  return card;
}

async function saveCard(page, name, style) {
  await page.addStyleTag({ content: FRAME + style });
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
  await saveCard(page, "slack", `${SLACK_STYLE} main { padding: 12px 16px }`);

  const render = await cardRenderer(page);
  await render(sample("teams-cards"));
  await saveCard(page, "teams", TEAMS_STYLE);
} finally {
  await browser.close();
}

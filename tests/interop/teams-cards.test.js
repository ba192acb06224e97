// Microsoft's schema and renderer accept every card that the stand-in Teams was sent.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { after, before, describe, test } from "node:test";

import Ajv from "ajv";
import addFormats from "ajv-formats";

import { cardRenderer } from "./support/adaptive-cards.js";
import { launchBrowser } from "./support/browser.js";
import { recorded, vendorFile } from "./support/inputs.js";

/** What the agent sends in `markup_in_any_field_stays_inert`. */
const MARKUP = "[a](b) <at>x</at> {{DATE(2017-02-14T06:00:00Z)}} <script>";

const REPEAT = "In short lines";

const cards = recorded("teams-cards");
const cardOf = (...body) => ({ type: "AdaptiveCard", version: "1.5", body });
const brief = (card) => JSON.stringify(card).slice(0, 2000);

/** The elements of one type that show before any click. */
function shown(type, node) {
  if (node?.type === type) return [node];
  const children = ["body", "items", "columns", "actions"].flatMap((key) => node[key] ?? []);
  return children.flatMap((child) => shown(type, child));
}

const literalTexts = (card) =>
  shown("RichTextBlock", card).map(({ inlines }) => inlines.map((run) => run.text ?? run).join(""));

const consoleLinks = (card) =>
  shown("RichTextBlock", card).flatMap(({ inlines }) =>
    inlines.flatMap((run) => run.selectAction?.url ?? []),
  );

const schema = vendorFile("teams/adaptive-card-1.5.schema.json");

test("every card passes the 1.5 schema", { skip: schema.absent }, (t) => {
  const ajv = new Ajv({ strict: false, unicodeRegExp: false });
  ajv.addMetaSchema(createRequire(import.meta.url)("ajv/dist/refs/json-schema-draft-06.json"));
  addFormats(ajv);
  const { id, ...rest } = schema.content;
  const validate = ajv.compile({ $id: id, ...rest });

  for (const card of cards) {
    // Teams' own extension, for width and mentions, is not in the schema.
    const standard = { ...card };
    delete standard.msteams;
    assert(validate(standard), `${ajv.errorsText(validate.errors)} in ${brief(card)}`);
  }
  assert(!validate(cardOf({ type: "TextBlock", text: "a", warp: true })));
  t.diagnostic(`${cards.length} distinct cards`);
});

describe("Microsoft's renderer", () => {
  let browser, render;
  before(async () => {
    browser = await launchBrowser();
    render = await cardRenderer(await browser.newPage());
  });
  after(() => browser?.close());

  test("draws every card, with all its text and buttons and no validation event", async () => {
    for (const card of cards) {
      const drawn = await render(card);

      // A word may pass the edge only if the card also shows it in short lines.
      const repeats = literalTexts(card).filter((text) => text.startsWith(REPEAT));
      const repeated = repeats.join("").replaceAll("\n", "");
      const cutOff = drawn.pastTheEdge.filter((word) => !repeated.includes(word));
      assert.deepEqual([...drawn.events, ...cutOff], [], brief(card));
      const targets = drawn.activeElements.map((html) =>
        html.match(/^<a .*?href="(.*?)"/)?.[1].replaceAll("&amp;", "&"),
      );
      assert.deepEqual(targets, consoleLinks(card), brief(card));
      const titles = ["Action.Execute", "Action.Submit"]
        .flatMap((type) => shown(type, card))
        .map((action) => action.title);
      const lost = [
        ...titles.filter((title) => !drawn.buttons.includes(title)),
        ...literalTexts(card).filter((text) => !drawn.text.includes(text)),
      ];
      assert.deepEqual(lost, [], brief(card));
    }
  });

  test("shows an agent's markup as it was written", async () => {
    const marked = cards.filter((card) => literalTexts(card).join("").includes("[a](b)"));
    assert(marked.length > 0, "no card with markup was recorded");

    for (const card of marked) {
      const sent = literalTexts(card).join("").split("[a](b)").length - 1;
      const drawn = await render(card);
      assert.equal(drawn.text.split(MARKUP).length - 1, sent, drawn.text);
    }
  });

  test("does notice a bad card, and does interpret unguarded markup", async () => {
    const input = { type: "Input.Text", id: "twice" };
    assert.notDeepEqual((await render(cardOf(input, input))).events, []);
    assert.notDeepEqual((await render(cardOf({ type: "Unknown" }))).events, []);
    const long = await render(cardOf({ type: "RichTextBlock", inlines: ["x".repeat(200)] }));
    assert.notDeepEqual(long.pastTheEdge, []);
    const block = await render(cardOf({ type: "TextBlock", text: MARKUP }));
    assert.notDeepEqual(block.activeElements, []);
    const run = await render(cardOf({ type: "RichTextBlock", inlines: [MARKUP] }));
    assert(run.text.includes("[a](b)") && !run.text.includes("{{DATE"), run.text);
  });
});

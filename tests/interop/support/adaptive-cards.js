// Microsoft's Adaptive Cards renderer in a browser page.

import { join } from "node:path";

import { vendorFile } from "./inputs.js";

const MODULES = join(import.meta.dirname, "../node_modules");
const HOST_CONFIG = vendorFile("teams/teams-light.hostconfig.json").content ?? {
  actions: { maxActions: 6 },
};

/** Gives a function that draws a card in `page`, in place of the last, and says what it shows. */
export async function cardRenderer(page) {
  await page.setContent('<main style="width: 520px"></main>');
  await page.addScriptTag({ path: join(MODULES, "adaptivecards/dist/adaptivecards.min.js") });
  // With this loaded the renderer applies Markdown, as Teams does.
  await page.addScriptTag({
    path: join(MODULES, "markdown-it/dist/browser/markdown-it.umd.min.js"),
  });
  return (card, host) => page.evaluate(draw, [JSON.stringify(card), { ...HOST_CONFIG, ...host }]);
}

function draw([json, hostConfig]) {
  const { AdaptiveCard, HostConfig, SerializationContext, Versions } = window.AdaptiveCards;
  const context = new SerializationContext(Versions.v1_5);
  const card = new AdaptiveCard();
  card.hostConfig = new HostConfig(hostConfig);
  card.parse(JSON.parse(json), context);
  const events = [
    ...Array.from({ length: context.eventCount }, (_, index) => context.getEventAt(index)),
    ...card.validateProperties().validationEvents,
  ];
  const main = document.querySelector("main");
  main.replaceChildren(card.render());
  // A run's line breaks are drawn as <br>, which `textContent` would skip.
  const copy = main.cloneNode(true);
  copy.querySelectorAll("br").forEach((br) => br.replaceWith("\n"));
  const pastTheEdge = [];
  const texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    if (!texts.currentNode.parentElement.closest("span")) continue;
    for (const { 0: word, index } of texts.currentNode.data.matchAll(/[^ ]+/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + word.length);
      const isPast = range.getBoundingClientRect().right > main.getBoundingClientRect().right;
      if (isPast) pastTheEdge.push(word);
    }
  }
  return {
    events: events.map((event) => event.message),
    text: copy.textContent,
    pastTheEdge,
    buttons: [...main.querySelectorAll("button")].map((button) => button.textContent),
    activeElements: [...main.querySelectorAll("a, img, script")].map((node) => node.outerHTML),
  };
}

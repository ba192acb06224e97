// Takes the manual's screenshot of the console, from the real binary.

import { join } from "node:path";

import { launchBrowser } from "../support/browser.js";
import { press, signInLink } from "../support/console.js";
import { ROOT } from "../support/inputs.js";
import { MIA, Sayso } from "../support/sayso.js";

const sayso = await Sayso.start(`
[[rules]]
name = "refunds"
tools = ["issue_refund"]
when = "args.amount > 20000"
verdict = "ask"
reason = "Refunds over 200 EUR need a manager."
tier = "manager"
`);
const browser = await launchBrowser();
try {
  const request = await sayso.submit({
    summary: "Sort out order 4192",
    thread: "conversation-42",
    requested_by: "sam@example.com",
    calls: [
      {
        tool: "issue_refund",
        reason: "The parcel arrived broken.",
        arguments: { order: 4192, amount: 40000, currency: "EUR", api_key: "sample-payment-key" },
      },
    ],
  });
  const page = await browser.newPage({ viewport: { width: 1240, height: 760 } });
  await page.goto(await signInLink(sayso, MIA));
  await press(page, "Sign in");
  await page.goto(`${sayso.url}/requests/${request.id}`);
  await page.screenshot({ path: join(ROOT, "docs/images/console.png") });
} finally {
  await browser.close();
  await sayso.stop();
}

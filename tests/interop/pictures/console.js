// Takes the manual's screenshots of the console, from the real binary.

import { join } from "node:path";

import { launchBrowser } from "../support/browser.js";
import { press, signInLink } from "../support/console.js";
import { ROOT } from "../support/inputs.js";
import { ADA, MIA, Sayso } from "../support/sayso.js";
import { decide, TOKEN_SETTINGS } from "../support/states.js";
import { CALLS, FORMATS } from "./calls.js";

const POLICY = `
[[rules]]
name = "lookups"
tools = ["get_*"]
verdict = "allow"

[[rules]]
name = "refunds"
tools = ["issue_refund"]
when = "args.amount > 20000"
verdict = "ask"
reason = "Refunds over 200 EUR need a manager."
tier = "manager"
`;

const sayso = await Sayso.start(FORMATS + POLICY + TOKEN_SETTINGS);
const browser = await launchBrowser();
const submit = (run, call) => sayso.submit({ run, requested_by: "sam@example.com", calls: [call] });
const image = (name) => join(ROOT, `docs/images/${name}.png`);
try {
  const earlier = { order: 4107, amount: 26000, currency: "EUR" };
  const decided = await submit("ticket-77", { ...CALLS.refund, arguments: earlier });
  await decide(sayso, ADA, decided, { action: "approve" });
  await submit("ticket-81", { tool: "get_order", arguments: { order: 4192 } });
  const refund = await submit("ticket-81", CALLS.refund);
  const migration = await submit("release-12", CALLS.migration);
  for (const name of ["invoices", "email", "script", "unindent"]) await submit(name, CALLS[name]);

  const page = await browser.newPage({ viewport: { width: 1240, height: 840 } });
  await page.goto(await signInLink(sayso, MIA));
  await press(page, "Sign in");
  await page.screenshot({ path: image("console-inbox") });
  await page.goto(`${sayso.url}/requests/${refund.id}`);
  await page.screenshot({ path: image("console") });
  await page.goto(`${sayso.url}/requests/${migration.id}`);
  await page.locator(".arguments").screenshot({ path: image("console-sql") });
} finally {
  await browser.close();
  await sayso.stop();
}

// Brings a call into each state that a person can find it in.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

import { ADA, MIA } from "./sayso.js";

const tokenOf = (person) => `made-up-token-of-${person}`;

const tokenSettings = (person) => `
[tokens.${person.split("@")[0]}]
token = "${tokenOf(person)}"
scopes = ["read", "decide", "manage"]
person = "${person}"
`;

export const TOKEN_SETTINGS = tokenSettings(ADA) + tokenSettings(MIA);

/** The settings that the states need. A request's tenant chooses its rule. */
export const STATE_SETTINGS = `
${TOKEN_SETTINGS}

[[rules]]
name = "one-person"
tools = ["*"]
when = '!tenant.startsWith("bank")'
verdict = "ask"
grants = ["1h"]

[[rules]]
name = "four-eyes"
tools = ["*"]
when = 'tenant.startsWith("bank")'
verdict = "ask"
reason = "Two people check everything for this customer."
quorum = 2
`;

export async function admin(sayso, person, path, body) {
  const reply = await fetch(`${sayso.url}/admin/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${tokenOf(person)}`, "content-type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const text = await reply.text();
  assert(reply.ok, text);
  return JSON.parse(text);
}

export const decide = (sayso, person, { id }, decision, stop = false) =>
  admin(sayso, person, `requests/${id}/decisions`, { decisions: { 0: decision }, stop });

/** The same arguments with one small change. */
function edited(args) {
  const entries = Object.entries(args).reverse();
  const [key, number] = entries.find(([, value]) => Number.isInteger(value)) ?? [];
  if (key) return { ...args, [key]: Math.floor(number / 2) - 1 };
  const [name, text] = entries.find(([, value]) => typeof value === "string") ?? [];
  if (name && /\w/.test(text)) return { ...args, [name]: text.replace(/\w+(\W*)$/, "other$1") };
  return { ...args, dry_run: true };
}

const APPROVE = { action: "approve", comment: "I checked it against the ticket." };
const REJECT = { action: "reject", comment: "Not before the customer confirms." };

/** Each takes a function that submits the call, and returns the request to look at. */
const STEPS = {
  waiting: (sayso, submit) => submit(),
  async "part-voted"(sayso, submit) {
    return decide(sayso, ADA, await submit("bank"), APPROVE);
  },
  async approved(sayso, submit) {
    const request = await decide(sayso, ADA, await submit("bank"), APPROVE);
    return decide(sayso, MIA, request, { action: "approve" });
  },
  async edited(sayso, submit, call) {
    const edit = { action: "edit", arguments: edited(call.arguments) };
    return decide(sayso, ADA, await submit(), edit);
  },
  async granted(sayso, submit) {
    await decide(sayso, ADA, await submit(), { action: "approve", grant: "1h" });
    return submit();
  },
  async rejected(sayso, submit) {
    return decide(sayso, MIA, await decide(sayso, ADA, await submit("bank"), APPROVE), REJECT);
  },
  async "sent-back"(sayso, submit) {
    return decide(sayso, ADA, await submit(), { action: "ask", comment: "Why is this needed?" });
  },
  async "asked-again"(sayso, submit) {
    await STEPS["sent-back"](sayso, submit);
    return submit();
  },
  async stopped(sayso, submit) {
    const [first, second] = [await submit(), await submit()];
    await decide(sayso, ADA, first, REJECT, true);
    return second;
  },
  async expired(sayso, submit) {
    const request = await submit("shop", { expires_in: 1 });
    while ((await sayso.call(request)).status === "pending") await sleep(200);
    return request;
  },
  async withdrawn(sayso, submit) {
    const request = await decide(sayso, ADA, await submit(), APPROVE);
    return admin(sayso, MIA, `requests/${request.id}/cancel`, {});
  },
};

export const STATES = Object.keys(STEPS);

/** Each state has a tenant of its own, so that no grant or stop reaches another. */
export function requestIn(state, sayso, call) {
  const id = randomUUID().slice(0, 8);
  const context = { run: `run-${id}`, thread: `chat-${id}`, requested_by: "sam@example.com" };
  const submit = (tenant = "shop", more = {}) =>
    sayso.submit({ ...context, tenant: `${tenant}-${id}`, calls: [call], ...more });
  return STEPS[state](sayso, submit, call);
}

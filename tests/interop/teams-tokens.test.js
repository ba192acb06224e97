// Microsoft's `botframework-connector` judges the tokens that sayso judged in the Rust tests.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";

import { ChannelValidation, SimpleCredentialProvider } from "botframework-connector";

import { recorded } from "./support/inputs.js";

/** Tokens that Microsoft's library takes and sayso refuses, by their name in the Rust tests. */
const STRICTER = new Set(["no exp", "key without endorsements", "alg RS512"]);

const tokens = recorded("teams-tokens");

// The library caches keys by address, so each token has metadata of its own.
const metadata = createServer((request, response) => {
  const [, index, document] = request.url.split("/");
  const { keys } = tokens[index];
  const body = document === "keys" ? { keys: keys.keys ?? keys } : { jwks_uri: url(index, "keys") };
  response.setHeader("content-type", "application/json").end(JSON.stringify(body));
});
const url = (index, document) => `http://127.0.0.1:${metadata.address().port}/${index}/${document}`;

before(() => once(metadata.listen(0, "127.0.0.1"), "listening"));
after(() => metadata.close());

/** Why Microsoft's library refuses the token, if it does. */
async function refusal(token, index) {
  ChannelValidation.OpenIdMetadataEndpoint = url(index, "metadata");
  try {
    await ChannelValidation.authenticateChannelTokenWithServiceUrl(
      token.authorization ?? "",
      new SimpleCredentialProvider(token.app_id, ""),
      token.service_url,
      "msteams",
    );
    return undefined;
  } catch (error) {
    return error.message;
  }
}

for (const [index, token] of tokens.entries()) {
  const isStricter = STRICTER.has(token.name);
  const verdict = isStricter
    ? "only sayso refuses"
    : `both ${token.accepted ? "accept" : "refuse"}`;

  test(`${verdict}: ${token.name}`, async (t) => {
    t.mock.timers.enable({ apis: ["Date"], now: token.at * 1000 });
    // The library prints each refusal, with its keys.
    t.mock.method(console, "error", () => {});

    const why = await refusal(token, index);

    const expected = isStricter ? [false, true] : [token.accepted, token.accepted];
    assert.deepEqual([token.accepted, why === undefined], expected, why);
  });
}

test("the recording holds good tokens, bad ones, and each stricter case", () => {
  assert.deepEqual(new Set(tokens.map((token) => token.accepted)), new Set([true, false]));
  const names = new Set(tokens.map((token) => token.name));
  assert.deepEqual(
    [...STRICTER].filter((name) => !names.has(name)),
    [],
  );
});

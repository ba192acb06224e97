// The certified `oidc-provider` on loopback, behind a form that takes any address as proof.

import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import Provider from "oidc-provider";

const FORM = `<!doctype html><title>Identity provider</title><form method="post">
<label>Account <input name="account"></label><button>Prove it</button>
<button name="refusal" value="No &lt;b&gt;thanks&lt;/b&gt;">Refuse</button></form>`;

export const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;

export class IdentityProvider {
  #server = createServer((request, response) => this.#answer(request, response));
  #key = newKey();
  #provider;
  secret = randomUUID();
  /** The path of each request so far. */
  seen = [];
  /** Laid over what the provider would say: `{ userinfo, idToken, key }`. */
  quirks = {};

  /** It is down until `admit` is called. Its host name makes it another site to a browser. */
  static async listen() {
    const it = new IdentityProvider();
    await once(it.#server.listen(0, "127.0.0.1"), "listening");
    it.issuer = `http://localhost:${it.#server.address().port}`;
    return it;
  }

  get config() {
    return `[oidc]\nissuer = "${this.issuer}"\nclient_id = "sayso"\nclient_secret = "${this.secret}"\n`;
  }

  admit(sayso) {
    const redirect_uris = [`${sayso.url}/login/sso/callback`];
    this.#provider = new Provider(this.issuer, {
      clients: [{ client_id: "sayso", client_secret: this.secret, redirect_uris }],
      jwks: { keys: [this.#key.export({ format: "jwk" })] },
      cookies: { keys: [randomUUID()] },
      claims: { email: ["email", "email_verified"] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      clientBasedCORS: () => false,
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, email: sub, email_verified: true, ...this.quirks.userinfo }),
      }),
      loadExistingGrant: async ({ oidc }) => {
        const grant = new oidc.provider.Grant({ clientId: "sayso", ...oidc.account });
        grant.addOIDCScope("openid email");
        await grant.save();
        return grant;
      },
    });
    this.#provider.use(async (context, next) => {
      await next();
      if (context.body?.id_token) context.body.id_token = this.#reissue(context.body.id_token);
    });
  }

  #reissue(token) {
    const { idToken, key } = this.quirks;
    if (!idToken && !key) return token;
    const [header, payload] = token.split(".");
    const claims = { ...JSON.parse(Buffer.from(payload, "base64url")), ...idToken };
    const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
    return `${signed}.${sign("sha256", Buffer.from(signed), key ?? this.#key).toString("base64url")}`;
  }

  async #answer(request, response) {
    this.seen.push(request.url.split("?")[0]);
    if (!this.#provider) return response.writeHead(503).end();
    if (!request.url.startsWith("/interaction/")) {
      return this.#provider.callback()(request, response);
    }
    if (request.method === "GET") return response.setHeader("content-type", "text/html").end(FORM);
    const form = new URLSearchParams(await text(request));
    const result = form.has("refusal")
      ? { error: "access_denied", error_description: form.get("refusal") }
      : { login: { accountId: form.get("account") } };
    return this.#provider.interactionFinished(request, response, result);
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }
}

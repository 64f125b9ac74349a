// An OpenID Connect provider on loopback: node provider.mjs LIBRARY PORT REDIRECT_URI
// Its sign-in page takes the claims of whoever is signing in, as JSON.
import { createServer } from "node:http";

const [library, port, redirect] = process.argv.slice(2);
const { default: Provider } = await import(library);
const people = new Map();

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "stowplan", client_secret: "for-tests", redirect_uris: [redirect] }],
  claims: { profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({ accountId, claims: () => people.get(accountId) }),
  renderError: (context, error) => (context.body = error),
});
const protocol = provider.callback();

async function signIn(request, response) {
  const query = new URL(request.url, provider.issuer).searchParams;
  if (query.has("deny")) return provider.interactionFinished(request, response, { error: "access_denied" });
  if (!query.has("claims")) {
    response.setHeader("Content-Type", "text/html");
    return response.end('<form><input name="claims"><button>Allow</button><button name="deny">Deny</button></form>');
  }
  const claims = JSON.parse(query.get("claims"));
  people.set(claims.sub, claims);
  const grant = new provider.Grant({ accountId: claims.sub, clientId: "stowplan" });
  grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
  const result = { login: { accountId: claims.sub }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

createServer((request, response) => (request.url.startsWith("/interaction/") ? signIn : protocol)(request, response))
  .listen(port, "127.0.0.1");

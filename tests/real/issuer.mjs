// An OAuth 2 issuer with one client. Its access tokens are JWTs, bound to the `resource` that was asked for.
// A token request may also give the token's `lifetime`, in seconds.
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const { port, client_id, client_secret } = JSON.parse(process.argv.at(-1));
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id, client_secret, grant_types: ["client_credentials"], response_types: [] }],
  jwks: { keys: [key] },
  scopes: ["read", "write"],
  ttl: { ClientCredentials: (context) => Number(context.oidc.body.lifetime ?? 600) },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "read write", accessTokenFormat: "jwt" }),
    },
  },
});
provider.listen(port, "127.0.0.1");

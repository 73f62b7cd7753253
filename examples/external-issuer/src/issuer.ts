import {
  defineIssuerKinds,
  type IssuerContext,
  IssuerError,
  type IssuerObject,
  type IssuerOptions,
  PermanentError,
  z,
} from "certloom/issuer-sdk";

const spec = z.object({
  url: z.string().describe("Where the CA listens."),
  tokenSecretName: z.string().describe("The Secret whose entry `token` the CA accepts."),
  maxDays: z.int().min(1).default(90).describe("The longest lifetime to ask for."),
});
type HttpIssuer = IssuerObject<z.output<typeof spec>>;

async function callCa({ spec }: HttpIssuer, path: string, context: IssuerContext, body?: string) {
  const secret = await context.secret(spec.tokenSecretName);
  if (!secret?.data?.token) throw new IssuerError(`Secret ${spec.tokenSecretName} has no entry "token"`);
  const token = Buffer.from(secret.data.token, "base64").toString().trim();

  const response = await fetch(new URL(path, spec.url), {
    method: body === undefined ? "GET" : "POST",
    headers: { authorization: `Bearer ${token}` },
    body,
    signal: context.signal,
  });
  const text = await response.text();
  if (response.status === 401) throw new IssuerError("the CA does not accept the token");
  if (response.status === 400) throw new PermanentError("the CA refuses the request");
  if (!response.ok) throw new Error(`the CA answers with status ${response.status}`);
  return text;
}

export const httpIssuer: IssuerOptions<HttpIssuer> = {
  kinds: defineIssuerKinds({
    group: "http-ca.example.com",
    kind: "HttpIssuer",
    clusterKind: "HttpClusterIssuer",
    spec,
  }),

  async check(issuer, context) {
    await callCa(issuer, "/root", context);
  },

  async sign(request, issuer, context) {
    if (request.isCA) throw new PermanentError("this CA signs no other CAs");
    const days = Math.min(issuer.spec.maxDays, Math.ceil(request.duration / 86_400_000));
    const ca = await callCa(issuer, "/root", context);
    return { chain: await callCa(issuer, `/sign?days=${days}`, context, request.csr), ca };
  },
};

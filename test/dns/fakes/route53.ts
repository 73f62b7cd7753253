import { isDeepStrictEqual } from "node:util";
import {
  bare,
  formOf,
  login,
  PAGE,
  type Reply,
  type Request,
  type Subject,
  startFake,
  ZONE,
} from "../subject.js";

interface RecordSet {
  name: string;
  id?: string;
  ttl: string;
  values: string[];
}

const tag = (name: string, ...content: (string | undefined)[]) => `<${name}>${content.join("")}</${name}>`;
const texts = (xml: string, name: string) =>
  [...xml.matchAll(new RegExp(`<${name}>(.*?)</${name}>`, "gs"))].map(([, text = ""]) =>
    text.replaceAll("&quot;", '"'),
  );
const failure = (status: number, code: string, message: string): Reply => [
  status,
  tag("ErrorResponse", tag("Error", tag("Code", code), tag("Message", message))),
];
const changeInfo = (status: string) => tag("ChangeInfo", tag("Id", "/change/C1"), tag("Status", status));

/** The access key that signed a request. */
export function signerOf({ headers }: Request): string | undefined {
  return /Credential=(\w+)\//.exec(headers.authorization ?? "")?.[1];
}

function sts(request: Request): Reply | undefined {
  if (request.path !== "/") return undefined;
  const { Action = "", RoleArn, WebIdentityToken } = formOf(request);
  const allowed = RoleArn?.endsWith(":role/dns") && (WebIdentityToken || signerOf(request));
  if (!allowed) return failure(403, "AccessDenied", "Not authorized to assume the role");
  const key = [tag("AccessKeyId", "ASSUMED"), tag("SecretAccessKey", "x"), tag("SessionToken", "session")];
  return [200, tag(`${Action}Response`, tag(`${Action}Result`, tag("Credentials", ...key)))];
}

function zonePage({ dnsname, hostedzoneid }: Request["query"]): string {
  const zone = (id: string, name: string, isPrivate: boolean) =>
    tag(
      "HostedZone",
      tag("Id", `/hostedzone/${id}`),
      tag("Name", name),
      tag("Config", tag("PrivateZone", String(isPrivate))),
    );
  const next = zone("ZOTHER", "other.test.", false);
  if (dnsname !== `${ZONE}.`) return tag("HostedZones", next);
  if (hostedzoneid) return tag("HostedZones", zone("ZPUBLIC", dnsname, false), next);
  const more = [tag("IsTruncated", "true"), tag("NextDNSName", dnsname), tag("NextHostedZoneId", "ZPUBLIC")];
  return tag("HostedZones", zone("ZPRIVATE", dnsname, true)) + more.join("");
}

function setPage(sets: RecordSet[], { name = "", identifier = "" }: Request["query"]): string {
  const place = (set: Partial<RecordSet>) => `${set.name} ${set.id ?? ""}`;
  const rest = sets
    .filter((set) => place(set) >= place({ name, id: identifier }))
    .sort((a, b) => (place(a) < place(b) ? -1 : 1));
  const listed = rest.slice(0, PAGE).map(({ name, id, ttl, values }) => {
    const records = tag(
      "ResourceRecords",
      ...values.map((value) => tag("ResourceRecord", tag("Value", value))),
    );
    const routing = id && tag("SetIdentifier", id) + tag("MultiValueAnswer", "true");
    return tag("ResourceRecordSet", tag("Name", name), tag("Type", "TXT"), routing, tag("TTL", ttl), records);
  });
  const next = rest[PAGE];
  const more = next && [
    tag("IsTruncated", "true"),
    tag("NextRecordName", next.name),
    tag("NextRecordType", "TXT"),
    next.id && tag("NextRecordIdentifier", next.id),
  ];
  return tag("ResourceRecordSets", ...listed) + (more ?? []).join("");
}

/** The sets after a batch of changes, or why none of it is made. */
function afterBatch(before: RecordSet[], batch: string): RecordSet[] | string {
  let sets = before;
  for (const change of texts(batch, "Change")) {
    const [action, name = "", id, ttl = ""] = ["Action", "Name", "SetIdentifier", "TTL"].map(
      (field) => texts(change, field)[0],
    );
    const set = { name, id, ttl, values: texts(change, "Value") };
    const existing = sets.find((other) => other.name === name && other.id === id);
    if (action === "DELETE" && !isDeepStrictEqual(existing, set))
      return "Tried to delete a set that was not found";
    if (action === "CREATE" && existing) return "Tried to create a set that already exists";
    if (sets.some((other) => other.name === name && !other.id !== !id))
      return "A non multivalue answer rrset exists";
    sets = [...sets.filter((other) => other !== existing), ...(action === "DELETE" ? [] : [set])];
  }
  return sets;
}

/** Route 53 and STS. It looks at who signed a request, but does not verify the SDK's signature. */
export async function route53(): Promise<Subject> {
  let sets: RecordSet[] = [];
  const fake = await startFake((request) => {
    const { method, query, body } = request;
    if (!["KNOWN", "OPERATOR", "ASSUMED"].includes(signerOf(request) ?? "")) {
      return failure(403, "InvalidClientTokenId", "The security token included in the request is invalid.");
    }
    const path = request.path.replace(/^\/2013-04-01|\/$/g, "");
    if (path === "/hostedzonesbyname") return [200, tag("ListHostedZonesByNameResponse", zonePage(query))];
    if (path === "/change/C1") return [200, tag("GetChangeResponse", changeInfo("INSYNC"))];
    if (path !== "/hostedzone/ZPUBLIC/rrset") return failure(404, "NoSuchHostedZone", "No hosted zone found");
    if (method === "GET") return [200, tag("ListResourceRecordSetsResponse", setPage(sets, query))];

    const after = afterBatch(sets, body);
    if (typeof after === "string") return failure(400, "InvalidChangeBatch", after);
    sets = after;
    return [200, tag("ChangeResourceRecordSetsResponse", changeInfo("PENDING"))];
  }, sts);

  return {
    fake,
    solver: { route53: { accessKeyIDSecretRef: login, secretAccessKeySecretRef: login } },
    secret: "KNOWN",
    stranger: { secret: "STRANGER", refusal: "security token included in the request is invalid" },
    env: {
      AWS_ENDPOINT_URL: fake.url,
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_EC2_METADATA_SERVICE_ENDPOINT: fake.url,
      AWS_CONFIG_FILE: "/nonexistent",
      AWS_SHARED_CREDENTIALS_FILE: "/nonexistent",
      AWS_ACCESS_KEY_ID: "OPERATOR",
      AWS_SECRET_ACCESS_KEY: "x",
    },
    values: (name) => sets.filter((set) => set.name === `${name}.`).flatMap(({ values }) => values.map(bare)),
    seed: (name, values) =>
      sets.push({ name: `${name}.`, id: undefined, ttl: "300", values: values.map((value) => `"${value}"`) }),
    throttled: { reply: () => failure(400, "Throttling", "Rate exceeded"), seconds: [1, 11] },
  };
}

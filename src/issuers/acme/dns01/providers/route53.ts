import {
  type Change,
  type ChangeInfo,
  ChangeResourceRecordSetsCommand,
  GetChangeCommand,
  InvalidChangeBatch,
  ListHostedZonesByNameCommand,
  ListResourceRecordSetsCommand,
  type ResourceRecordSet,
  Route53Client,
} from "@aws-sdk/client-route-53";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { messageOf } from "../../../../runtime/log.js";
import { later, SECOND } from "../../../../time/clock.js";
import { whilePending } from "../pending-change.js";
import { type OpenProvider, type ProviderContext, ThrottledError, type TxtRecord } from "../provider.js";
import { byRecordSets, quotedTxt, type RecordSet, unquoted } from "../record-set.js";
import { awsSettings } from "./aws-login.js";

const THROTTLED = ["Throttling", "ThrottlingException", "PriorRequestNotComplete"];
/** An account may make five requests a second, so those that were refused come back spread out. */
const THROTTLED_FOR = 10 * SECOND;

/**
 * Amazon Route 53. Each value is a multivalue set of its own, exactly as cert-manager makes it, so that
 * both can work on one name. Route 53 refuses that beside a plain set, which is then edited instead.
 */
export const openRoute53: OpenProvider<DnsProviderSpec<"route53">> = async (config, context) => {
  const client = new Route53Client(await awsSettings(config, context));
  let latest: ChangeInfo | undefined;

  async function change(action: "add" | "remove", record: TxtRecord): Promise<void> {
    try {
      const id = config.hostedZoneID || (await findZone(client, await record.zone(), context.signal));
      const zone = new HostedZone(client, id, context, (made) => {
        latest = made;
      });
      try {
        await zone.submit([
          { Action: action === "add" ? "UPSERT" : "DELETE", ResourceRecordSet: ownSet(record) },
        ]);
      } catch (error) {
        if (!isConflict(error)) throw error;
        const sets = { read: () => zone.read(record), fromText: quotedTxt, toText: unquoted, isConflict };
        await byRecordSets(sets, context)[action](record);
      }
    } catch (cause) {
      const message = `Route 53 did not ${action} TXT ${record.name}: ${messageOf(cause)}`;
      if (!THROTTLED.includes((cause as Error).name)) throw new Error(message, { cause });
      throw new ThrottledError(message, later(context.clock.now(), SECOND + THROTTLED_FOR * Math.random()));
    }
  }

  return {
    add: (record) => change("add", record),
    remove: (record) => change("remove", record),
    published: () => inSync(client, latest, context),
  };
};

async function inSync(
  client: Route53Client,
  change: ChangeInfo | undefined,
  context: ProviderContext,
): Promise<void> {
  if (change?.Status !== "PENDING") return;
  const isPending = (): Promise<boolean> =>
    client.send(new GetChangeCommand({ Id: change.Id }), { abortSignal: context.signal }).then(
      (answer) => answer.ChangeInfo?.Status === "PENDING",
      // If we may not read the change's status, the check of the nameservers must be enough.
      (error: Error) => THROTTLED.includes(error.name),
    );
  await whilePending(isPending, context);
}

function isConflict(error: unknown): boolean {
  return error instanceof InvalidChangeBatch;
}

function ownSet({ name, value }: TxtRecord): ResourceRecordSet {
  const Value = quotedTxt(value);
  return {
    Name: `${name}.`,
    Type: "TXT",
    TTL: 10,
    MultiValueAnswer: true,
    SetIdentifier: Value,
    ResourceRecords: [{ Value }],
  };
}

/** The list starts with the zones of this name, and continues with other names. */
async function findZone(client: Route53Client, name: string, abortSignal: AbortSignal): Promise<string> {
  const DNSName = `${name}.`;
  let HostedZoneId: string | undefined;
  do {
    const page = await client.send(new ListHostedZonesByNameCommand({ DNSName, HostedZoneId }), {
      abortSignal,
    });
    const zone = page.HostedZones?.find(({ Name, Config }) => Name === DNSName && !Config?.PrivateZone);
    if (zone?.Id) return zone.Id;
    HostedZoneId = page.IsTruncated && page.NextDNSName === DNSName ? page.NextHostedZoneId : undefined;
  } while (HostedZoneId);
  throw new Error(`the account has no public hosted zone ${name}; see route53.hostedZoneID`);
}

/** The changes of one hosted zone. */
class HostedZone {
  readonly #client: Route53Client;
  readonly #id: string;
  readonly #context: ProviderContext;
  readonly #onChange: (made: ChangeInfo | undefined) => void;

  constructor(
    client: Route53Client,
    id: string,
    context: ProviderContext,
    onChange: (made: ChangeInfo | undefined) => void,
  ) {
    this.#client = client;
    this.#id = id;
    this.#context = context;
    this.#onChange = onChange;
  }

  /** Makes all of these changes, or none. */
  async submit(Changes: Change[]): Promise<void> {
    const command = new ChangeResourceRecordSetsCommand({ HostedZoneId: this.#id, ChangeBatch: { Changes } });
    const { ChangeInfo } = await this.#client.send(command, { abortSignal: this.#context.signal });
    this.#onChange(ChangeInfo);
  }

  /** The name's plain set, or else the one that holds the value. A deletion fails unless it matches exactly. */
  async read(record: TxtRecord): Promise<RecordSet<string>> {
    const own = ownSet(record);
    const sets = await this.#list(`${record.name}.`);
    const set = sets.find(({ SetIdentifier }) => !SetIdentifier || SetIdentifier === own.SetIdentifier);
    return {
      values: set?.ResourceRecords?.flatMap(({ Value }) => Value ?? []) ?? [],
      replace: (values) => {
        const ResourceRecords = values.map((Value) => ({ Value }));
        const deletion: Change = { Action: "DELETE", ResourceRecordSet: set };
        const creation: Change = {
          Action: "CREATE",
          ResourceRecordSet: { ...(set ?? own), ResourceRecords },
        };
        return this.submit([...(set ? [deletion] : []), ...(values.length > 0 ? [creation] : [])]);
      },
    };
  }

  async #list(name: string): Promise<ResourceRecordSet[]> {
    const start = { HostedZoneId: this.#id, StartRecordName: name, StartRecordType: "TXT" } as const;
    const sets: ResourceRecordSet[] = [];
    let StartRecordIdentifier: string | undefined;
    do {
      const command = new ListResourceRecordSetsCommand({ ...start, StartRecordIdentifier });
      const page = await this.#client.send(command, { abortSignal: this.#context.signal });
      sets.push(
        ...(page.ResourceRecordSets ?? []).filter(({ Name, Type }) => Name === name && Type === "TXT"),
      );
      const more = page.IsTruncated && page.NextRecordName === name && page.NextRecordType === "TXT";
      StartRecordIdentifier = more ? page.NextRecordIdentifier : undefined;
    } while (StartRecordIdentifier);
    return sets;
  }
}

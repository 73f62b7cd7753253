import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { DnsProviderSpec } from "../../../../api/acme/dns01.js";
import { messageOf } from "../../../../runtime/log.js";
import { failedWith } from "../../../../store/store-error.js";
import { type OpenProvider, ProviderSetupError, type TxtRecord } from "../provider.js";

const NAME = /^[a-z0-9]([\w.-]*[a-z0-9])?$/i;

const Answer = z.object({
  response: z.object({
    success: z.boolean(),
    status: z.object({ message: z.string().optional(), reason: z.string().optional() }).nullish(),
  }),
});

/** A solver that speaks cert-manager's webhook protocol, reached through the API server's aggregation layer. */
export const openWebhook: OpenProvider<DnsProviderSpec<"webhook">> = async (webhook, context) => {
  const { groupName, solverName, config } = webhook;
  for (const [field, value] of Object.entries({ groupName, solverName })) {
    if (!NAME.test(value))
      throw new ProviderSetupError(`webhook.${field} must be a name of letters, digits, dots and dashes`);
  }
  const solver = `${solverName}.${groupName}`;

  async function post(request: object): Promise<unknown> {
    const payload = {
      apiVersion: "webhook.acme.cert-manager.io/v1alpha1",
      kind: "ChallengePayload",
      request,
    };
    try {
      return await context.store.call(`/apis/${groupName}/v1alpha1/${solverName}`, payload, context.signal);
    } catch (error) {
      if (failedWith(error, "Unserved", "NotFound")) {
        throw new ProviderSetupError(
          `No webhook serves ${solver}: it needs a cluster with the APIService v1alpha1.${groupName}`,
        );
      }
      const cure = failedWith(error, "Forbidden") ? `; let Certloom's service account create ${solver}` : "";
      throw new Error(`The webhook ${solver} failed: ${messageOf(error)}${cure}`, { cause: error });
    }
  }

  async function ask(action: "Present" | "CleanUp", record: TxtRecord): Promise<void> {
    const answer = await post({
      uid: randomUUID(),
      action,
      type: "dns-01",
      dnsName: context.challenge.spec.dnsName,
      key: record.value,
      resourceNamespace: context.namespace,
      resolvedFQDN: `${record.name}.`,
      resolvedZone: `${await record.zone()}.`,
      allowAmbientCredentials: context.ambientCredentials,
      config,
    });
    const response = Answer.safeParse(answer).data?.response;
    if (response?.success) return;
    const why = response?.status?.message || response?.status?.reason || "it did not say why";
    throw new Error(`The webhook ${solver} failed: ${why}`);
  }

  return { add: (record) => ask("Present", record), remove: (record) => ask("CleanUp", record) };
};

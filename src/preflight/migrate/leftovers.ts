import { Challenge } from "../../api/acme/challenge.js";
import { Lease } from "../../api/kubernetes/core.js";
import {
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
  type WebhookConfiguration,
} from "../../api/kubernetes/extensions.js";
import type { KubeObject } from "../../api/object.js";
import { CustomResourceDefinition } from "../../api/schema/crd.js";
import { finding, type List, type MigrationFinding } from "./finding.js";

const OUR_GROUPS = [
  "cert-manager.io",
  "acme.cert-manager.io",
  "trust.cert-manager.io",
  "policy.cert-manager.io",
];

/** The Leases of the programs that Certloom replaces. */
const LEASES = new Map([
  ["cert-manager-controller", "cert-manager"],
  ["cert-manager-cainjector-leader-election", "cainjector"],
  ["trust-manager-leader-election", "trust-manager"],
]);

/** What the old installation has in the cluster that would be in the way. */
export async function leftoverFindings(list: List): Promise<MigrationFinding[]> {
  const webhooks = [
    ...(await list(ValidatingWebhookConfiguration)),
    ...(await list(MutatingWebhookConfiguration)),
  ];
  return [
    ...(await list(CustomResourceDefinition)).flatMap(ownedDefinition),
    ...webhooks.flatMap(blockingWebhook),
    ...(await list(Challenge)).flatMap(openChallenge),
    ...(await list(Lease)).flatMap(heldLease),
  ];
}

/** A `keep` annotation here proves nothing: `helm uninstall` looks for it in the release's stored manifest. */
function ownedDefinition(definition: KubeObject): MigrationFinding[] {
  const { name, labels = {}, annotations = {} } = definition.metadata;
  const release = annotations["meta.helm.sh/release-name"];
  const isReplaced = OUR_GROUPS.includes(name.slice(name.indexOf(".") + 1));
  if (!isReplaced || !release || labels["app.kubernetes.io/name"] === "certloom") return [];
  const message = `Detach it from the Helm release ${release}, whose uninstall may delete it and all its objects`;
  return [finding("prepare", definition, message)];
}

function blockingWebhook(configuration: WebhookConfiguration): MigrationFinding[] {
  const groups = (configuration.webhooks ?? []).flatMap(({ rules = [] }) =>
    rules.flatMap(({ apiGroups = [] }) => apiGroups),
  );
  if (!groups.some((group) => OUR_GROUPS.includes(group))) return [];
  return [
    finding(
      "prepare",
      configuration,
      "Delete it when its server stops, or it may block every write of the kinds that it guards",
    ),
  ];
}

function openChallenge(challenge: Challenge): MigrationFinding[] {
  const message = "Let cert-manager finish it: its solver Pod or DNS record is in place";
  return challenge.status?.presented ? [finding("prepare", challenge, message)] : [];
}

function heldLease(lease: Lease): MigrationFinding[] {
  const program = LEASES.get(lease.metadata.name);
  const holder = lease.spec?.holderIdentity;
  return program && holder
    ? [finding("prepare", lease, `Stop ${program}; its last leader is ${holder}`)]
    : [];
}

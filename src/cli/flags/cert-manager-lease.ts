import { Option } from "commander";
import type { ObjectRef } from "../../api/object.js";
import { flagValue } from "../exit.js";

const USUAL_LEASE = "kube-system/cert-manager-controller";

function parseLease(text: string): Required<ObjectRef> | "" {
  if (text === "") return "";
  const [, namespace, name] = /^([a-z0-9-]+)\/([a-z0-9.-]+)$/.exec(text) ?? [];
  if (!namespace || !name) throw new Error("Write it as NAMESPACE/NAME, or leave it empty.");
  return { namespace, name };
}

/** `--cert-manager-lease`. Its value is a Lease, or empty. */
export function certManagerLeaseFlag(): Option {
  return new Option(
    "--cert-manager-lease <namespace/name>",
    "write nothing while cert-manager holds this Lease; empty for not looking",
  )
    .argParser(flagValue(parseLease))
    .default(parseLease(USUAL_LEASE), USUAL_LEASE);
}

import { annotations } from "../cert-manager/annotations.js";
import type { Certificate } from "../cert-manager/certificate.js";
import type { ObjectRef } from "../object.js";

/** On a CA's Certificate: a Secret beside it that names the device in which its keys are made. */
export const KEY_DEVICE_ANNOTATION = "certloom.dev/key-device";

/** The Secret that names a Certificate's device, if it has one. */
export function keyDeviceOf({ metadata: { namespace, annotations } }: Certificate): ObjectRef | undefined {
  const name = annotations?.[KEY_DEVICE_ANNOTATION]?.trim();
  return name === undefined ? undefined : { namespace, name };
}

/** Why a Certificate's spec cannot be met with a key in a device, if it cannot. */
export function keyDeviceProblem(certificate: Certificate): string | undefined {
  const device = keyDeviceOf(certificate);
  const { metadata, spec } = certificate;
  if (!device || !spec) return undefined;

  const needs = (what: string): string => `the annotation ${KEY_DEVICE_ANNOTATION} needs ${what}`;
  if (!/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/.test(device.name))
    return needs("the name of a Secret in the same namespace");
  if (device.name === spec.secretName) return needs("another Secret than spec.secretName");
  if (!spec.isCA) return needs("spec.isCA: true");
  if (spec.privateKey?.algorithm === "Ed25519") return needs("an RSA or ECDSA key");

  const needingKey = {
    "spec.keystores": spec.keystores?.jks?.create || spec.keystores?.pkcs12?.create,
    "spec.additionalOutputFormats": spec.additionalOutputFormats?.length,
    [annotations.issueTemporaryCertificate]:
      metadata.annotations?.[annotations.issueTemporaryCertificate] === "true",
  };
  const [field] = Object.entries(needingKey).find(([, isSet]) => isSet) ?? [];
  return (
    field && `${field} needs the private key, which ${KEY_DEVICE_ANNOTATION} keeps in a device; remove one`
  );
}

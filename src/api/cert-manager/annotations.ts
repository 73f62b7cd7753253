/** The annotations that cert-manager puts on Secrets, Certificates and CertificateRequests. */
export const annotations = {
  // On a Secret and on a CertificateRequest: the Certificate that it belongs to.
  certificateName: "cert-manager.io/certificate-name",

  // On a Secret: who issued its certificate, and to whom.
  issuerName: "cert-manager.io/issuer-name",
  issuerKind: "cert-manager.io/issuer-kind",
  issuerGroup: "cert-manager.io/issuer-group",
  commonName: "cert-manager.io/common-name",
  altNames: "cert-manager.io/alt-names",
  ipSans: "cert-manager.io/ip-sans",
  uriSans: "cert-manager.io/uri-sans",
  emailSans: "cert-manager.io/email-sans",
  subjectOrganizations: "cert-manager.io/subject-organizations",
  subjectOrganizationalUnits: "cert-manager.io/subject-organizationalunits",
  subjectCountries: "cert-manager.io/subject-countries",
  subjectProvinces: "cert-manager.io/subject-provinces",
  subjectLocalities: "cert-manager.io/subject-localities",
  subjectPostalCodes: "cert-manager.io/subject-postalcodes",
  subjectStreetAddresses: "cert-manager.io/subject-streetaddresses",
  subjectSerialNumber: "cert-manager.io/subject-serialnumber",

  // On a Secret: its `ca.crt` may be injected into objects of any namespace.
  allowDirectInjection: "cert-manager.io/allow-direct-injection",

  // On a CertificateRequest.
  certificateRevision: "cert-manager.io/certificate-revision",
  privateKeySecretName: "cert-manager.io/private-key-secret-name",

  // On a Certificate.
  issueTemporaryCertificate: "cert-manager.io/issue-temporary-certificate",
} as const;

/** The labels that cert-manager puts on Secrets, each with the value `"true"`. */
export const labels = {
  /** On every Secret that it writes. */
  managed: "controller.cert-manager.io/fao",
  /** On the Secret that holds the key of an issuance under way. */
  nextPrivateKey: "cert-manager.io/next-private-key",
} as const;

# Written by `npm run reference` from src/api.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: certificates.cert-manager.io
  spec:
    group: cert-manager.io
    scope: Namespaced
    names:
      kind: Certificate
      listKind: CertificateList
      plural: certificates
      singular: certificate
      shortNames:
        - cert
        - certs
      categories:
        - cert-manager
    versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: Ready
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].status
          - name: Secret
            type: string
            jsonPath: .spec.secretName
          - name: Issuer
            type: string
            jsonPath: .spec.issuerRef.name
            priority: 1
          - name: Status
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].message
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        selectableFields:
          - jsonPath: .spec.issuerRef.group
          - jsonPath: .spec.issuerRef.kind
          - jsonPath: .spec.issuerRef.name
        schema:
          openAPIV3Schema:
            description: A private key and a certificate, kept valid in a Secret.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - issuerRef
                  - secretName
                description: The certificate that is wanted.
                x-kubernetes-validations:
                  - rule: ((has(self.dnsNames) && size(self.dnsNames) > 0) || (has(self.commonName) && size(self.commonName) > 0) || (has(self.ipAddresses) && size(self.ipAddresses) > 0) || (has(self.uris) && size(self.uris) > 0) || (has(self.emailAddresses) && size(self.emailAddresses) > 0) || (has(self.otherNames) && size(self.otherNames) > 0) || (has(self.literalSubject) && size(self.literalSubject) > 0))
                    message: must have at least one of dnsNames, commonName, ipAddresses, uris, emailAddresses, otherNames, literalSubject
                  - rule: (!(has(self.literalSubject) && size(self.literalSubject) > 0) || !((has(self.commonName) && size(self.commonName) > 0) || ((has(self.subject) && has(self.subject.organizations)) && size(self.subject.organizations) > 0) || ((has(self.subject) && has(self.subject.organizationalUnits)) && size(self.subject.organizationalUnits) > 0) || ((has(self.subject) && has(self.subject.countries)) && size(self.subject.countries) > 0) || ((has(self.subject) && has(self.subject.provinces)) && size(self.subject.provinces) > 0) || ((has(self.subject) && has(self.subject.localities)) && size(self.subject.localities) > 0) || ((has(self.subject) && has(self.subject.streetAddresses)) && size(self.subject.streetAddresses) > 0) || ((has(self.subject) && has(self.subject.postalCodes)) && size(self.subject.postalCodes) > 0) || ((has(self.subject) && has(self.subject.serialNumber)) && size(self.subject.serialNumber) > 0)))
                    message: "cannot be set together with spec.commonName or spec.subject: put them into the literal"
                    fieldPath: .literalSubject
                  - rule: (!has(self.nameConstraints) || (has(self.isCA) && self.isCA in [true]))
                    message: needs spec.isCA to be true
                    fieldPath: .nameConstraints
                  - rule: (!has(self.signatureAlgorithm) || (((((has(self.privateKey) && has(self.privateKey.algorithm)) && self.privateKey.algorithm in ["RSA"]) || !(has(self.privateKey) && has(self.privateKey.algorithm))) && (has(self.signatureAlgorithm) && self.signatureAlgorithm in ["SHA256WithRSA","SHA384WithRSA","SHA512WithRSA"])) || (((has(self.privateKey) && has(self.privateKey.algorithm)) && self.privateKey.algorithm in ["ECDSA"]) && (has(self.signatureAlgorithm) && self.signatureAlgorithm in ["ECDSAWithSHA256","ECDSAWithSHA384","ECDSAWithSHA512"])) || (((has(self.privateKey) && has(self.privateKey.algorithm)) && self.privateKey.algorithm in ["Ed25519"]) && (has(self.signatureAlgorithm) && self.signatureAlgorithm in ["PureEd25519"]))))
                    message: must be one for the type of key in spec.privateKey.algorithm, which is RSA by default
                    fieldPath: .signatureAlgorithm
                  - rule: '!has(self.renewBefore) || duration(self.renewBefore) < duration((has(self.duration) ? self.duration : "2160h")) || !self.renewBefore.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$") || !(has(self.duration) ? self.duration : "2160h").matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")'
                    message: must be shorter than spec.duration, which is 2160h by default
                    fieldPath: .renewBefore
                  - rule: '!has(self.renewBefore) || duration(self.renewBefore) >= duration("5m") || duration((has(self.duration) ? self.duration : "2160h")) < duration("1h") || !self.renewBefore.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$") || !(has(self.duration) ? self.duration : "2160h").matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")'
                    message: must be at least 5m, unless spec.duration is under 1h
                    fieldPath: .renewBefore
                  - rule: "((has(self.renewBefore) ? 1 : 0) + (has(self.renewBeforePercentage) ? 1 : 0) <= 1)"
                    message: cannot be set together with spec.renewBefore
                    fieldPath: .renewBeforePercentage
                properties:
                  issuerRef:
                    type: object
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: '!has(self.kind) || self.kind in ["", "Issuer", "ClusterIssuer"] || (has(self.group) && !(self.group in ["", "cert-manager.io"]))'
                        message: must be Issuer or ClusterIssuer; for an external issuer, set spec.issuerRef.group too
                        fieldPath: .kind
                    description: The issuer that is to sign.
                    properties:
                      name:
                        type: string
                        minLength: 1
                        description: The issuer's name. An Issuer must be in the same namespace.
                      kind:
                        description: "`Issuer` (the default), `ClusterIssuer`, or the kind of an external issuer."
                        type: string
                      group:
                        description: The API group of an external issuer. The default is `cert-manager.io`.
                        type: string
                  secretName:
                    type: string
                    maxLength: 253
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                        message: must be lower-case letters, digits, '-' and '.', with a letter or digit at each end
                    description: The Secret to keep the key and the certificate in, in the same namespace.
                  secretTemplate:
                    description: Metadata to keep on the Secret.
                    type: object
                    properties:
                      annotations:
                        description: Annotations for the Secret.
                        type: object
                        maxProperties: 256
                        x-kubernetes-validations:
                          - rule: self.all(key, key.matches(r"(?i)^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"))
                            message: must have keys like name or example.com/name
                          - rule: self.all(key, !key.startsWith("cert-manager.io/") || key == "cert-manager.io/allow-direct-injection")
                            message: must have no cert-manager.io/ key but cert-manager.io/allow-direct-injection
                        additionalProperties:
                          type: string
                      labels:
                        description: Labels for the Secret.
                        type: object
                        maxProperties: 256
                        x-kubernetes-validations:
                          - rule: self.all(key, key.matches(r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"))
                            message: must have keys like name or example.com/name
                        additionalProperties:
                          type: string
                          maxLength: 63
                          x-kubernetes-validations:
                            - rule: self.matches(r"^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$")
                              message: must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end
                  additionalOutputFormats:
                    description: Further forms of the key and the certificate.
                    maxItems: 2
                    type: array
                    x-kubernetes-validations:
                      - rule: size(self) < 2 || self[0].type != self[1].type
                        message: must not name a type twice
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required:
                        - type
                      properties:
                        type:
                          type: string
                          enum:
                            - DER
                            - CombinedPEM
                          description: "`DER` adds the key as `key.der`. `CombinedPEM` adds the key and the chain as `tls-combined.pem`."
                  keystores:
                    description: Keystores to add to the Secret.
                    type: object
                    properties:
                      jks:
                        description: Adds `keystore.jks`, and `truststore.jks` if the issuer names its CA.
                        type: object
                        required:
                          - create
                        x-kubernetes-validations:
                          - rule: "(!(has(self.create) && self.create in [true]) || ((has(self.password) ? 1 : 0) + (((has(self.passwordSecretRef) && has(self.passwordSecretRef.name)) && size(self.passwordSecretRef.name) > 0) ? 1 : 0) == 1))"
                            message: must have exactly one of password, passwordSecretRef
                          - rule: (!(has(self.create) && self.create in [true]) || (!((has(self.passwordSecretRef) && has(self.passwordSecretRef.name)) && size(self.passwordSecretRef.name) > 0) || ((has(self.passwordSecretRef) && has(self.passwordSecretRef.key)) && size(self.passwordSecretRef.key) > 0)))
                            message: "is required: name the entry that holds the password"
                            fieldPath: .passwordSecretRef.key
                        properties:
                          create:
                            type: boolean
                            description: Whether to write the keystore and its truststore.
                          password:
                            type: string
                            minLength: 1
                            description: The password, for where it is no secret.
                          passwordSecretRef:
                            description: The Secret entry that holds the password.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                description: The Secret's name.
                              key:
                                description: The entry of the Secret.
                                type: string
                          alias:
                            description: The alias of the key. The default is `certificate`.
                            type: string
                      pkcs12:
                        description: Adds `keystore.p12`, and `truststore.p12` if the issuer names its CA.
                        type: object
                        required:
                          - create
                        x-kubernetes-validations:
                          - rule: "(!(has(self.create) && self.create in [true]) || ((has(self.password) ? 1 : 0) + (((has(self.passwordSecretRef) && has(self.passwordSecretRef.name)) && size(self.passwordSecretRef.name) > 0) ? 1 : 0) == 1))"
                            message: must have exactly one of password, passwordSecretRef
                          - rule: (!(has(self.create) && self.create in [true]) || (!((has(self.passwordSecretRef) && has(self.passwordSecretRef.name)) && size(self.passwordSecretRef.name) > 0) || ((has(self.passwordSecretRef) && has(self.passwordSecretRef.key)) && size(self.passwordSecretRef.key) > 0)))
                            message: "is required: name the entry that holds the password"
                            fieldPath: .passwordSecretRef.key
                        properties:
                          create:
                            type: boolean
                            description: Whether to write the keystore and its truststore.
                          password:
                            type: string
                            minLength: 1
                            description: The password, for where it is no secret.
                          passwordSecretRef:
                            description: The Secret entry that holds the password.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                description: The Secret's name.
                              key:
                                description: The entry of the Secret.
                                type: string
                          profile:
                            description: The algorithms that protect the file. The default, `LegacyRC2`, is for old readers.
                            type: string
                            enum:
                              - LegacyRC2
                              - LegacyDES
                              - Modern2023
                              - Modern2026
                  commonName:
                    description: The subject's common name (CN). TLS clients look at `dnsNames` instead.
                    type: string
                    x-kubernetes-validations:
                      - rule: size(bytes(self)) <= 64
                        message: "must be at most 64 bytes long: put a longer name in spec.dnsNames alone"
                  subject:
                    description: The subject's attributes other than the common name.
                    type: object
                    properties:
                      organizations:
                        description: Organizations (O).
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      organizationalUnits:
                        description: Organizational units (OU).
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      countries:
                        description: Countries (C).
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      provinces:
                        description: States or provinces (ST).
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      localities:
                        description: Cities (L).
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      streetAddresses:
                        description: Street addresses.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      postalCodes:
                        description: Postal codes.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      serialNumber:
                        description: The subject's serial number, which is not the certificate's.
                        type: string
                  literalSubject:
                    description: The whole subject as an RFC 4514 string, in place of `subject` and `commonName`.
                    type: string
                    maxLength: 4096
                    x-kubernetes-validations:
                      - rule: self.matches(r"^ *([-A-Za-z0-9.]+ *=|$)")
                        message: must be an RFC 4514 subject, such as CN=web,O=Example
                  dnsNames:
                    description: DNS names, which may begin with `*.`.
                    maxItems: 10000
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                      maxLength: 255
                      x-kubernetes-validations:
                        - rule: self.matches(r"^[ -~]+$")
                          message: "must be a name in ASCII: write an international one in punycode (xn--)"
                  ipAddresses:
                    description: IPv4 and IPv6 addresses.
                    maxItems: 10000
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                      maxLength: 64
                      x-kubernetes-validations:
                        - rule: isIP(self) || (self.lowerAscii().startsWith("::ffff:") && isIP("64::" + self.substring(7)))
                          message: must be an IP address, such as 192.0.2.1 or 2001:db8::1
                  uris:
                    description: URIs, such as SPIFFE identities.
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                      maxLength: 2048
                      x-kubernetes-validations:
                        - rule: self.matches(r"^[A-Za-z][-+.A-Za-z0-9]*:[!-~]+$")
                          message: must be a URI with a scheme, in ASCII and without blanks, such as spiffe://example.com/web
                  emailAddresses:
                    description: Email addresses.
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                      maxLength: 254
                      x-kubernetes-validations:
                        - rule: self.matches(r"^[-!#-'*+./=?^-~A-Z0-9]+@[-.\w]+$")
                          message: must be a bare email address in ASCII, such as ops@example.com
                  otherNames:
                    description: Names of other types, such as a user principal name.
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required:
                        - oid
                        - utf8Value
                      properties:
                        oid:
                          type: string
                          maxLength: 256
                          x-kubernetes-validations:
                            - rule: self.matches(r"^([01][.][1-3]?[0-9]|2[.][0-9]+)([.][0-9]+)*$")
                              message: must be a dotted object identifier, such as 1.3.6.1.4.1.311.20.2.3
                          description: The name's type, as a dotted object identifier.
                        utf8Value:
                          type: string
                          minLength: 1
                          description: The name, which is encoded as a UTF8String.
                  nameConstraints:
                    description: "For a CA: limits on the names that it may sign."
                    type: object
                    x-kubernetes-validations:
                      - rule: (has(self.permitted) || has(self.excluded))
                        message: must have permitted or excluded
                    properties:
                      critical:
                        description: Marks the extension as critical.
                        type: boolean
                      permitted:
                        description: The names that the CA may sign.
                        type: object
                        properties:
                          dnsDomains:
                            description: DNS domains, each with all names below it.
                            maxItems: 1000
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                              maxLength: 255
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[ -~]*$")
                                  message: "must be ASCII: write an international name in punycode (xn--)"
                          ipRanges:
                            description: Ranges of IP addresses, in CIDR notation.
                            maxItems: 1000
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                              maxLength: 64
                              x-kubernetes-validations:
                                - rule: isCIDR(self)
                                  message: must be an IP range, such as 10.0.0.0/8
                          emailAddresses:
                            description: Mailboxes, or the domains of mailboxes.
                            maxItems: 1000
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                              maxLength: 255
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[ -~]*$")
                                  message: "must be ASCII: write an international name in punycode (xn--)"
                          uriDomains:
                            description: Domains of the hosts in URIs.
                            maxItems: 1000
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                              maxLength: 255
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[ -~]*$")
                                  message: "must be ASCII: write an international name in punycode (xn--)"
                      excluded:
                        description: The names that the CA may not sign, even if they are permitted.
                        type: object
                        properties:
                          dnsDomains:
                            description: DNS domains, each with all names below it.
                            maxItems: 1000
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                              maxLength: 255
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[ -~]*$")
                                  message: "must be ASCII: write an international name in punycode (xn--)"
                          ipRanges:
                            description: Ranges of IP addresses, in CIDR notation.
                            maxItems: 1000
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                              maxLength: 64
                              x-kubernetes-validations:
                                - rule: isCIDR(self)
                                  message: must be an IP range, such as 10.0.0.0/8
                          emailAddresses:
                            description: Mailboxes, or the domains of mailboxes.
                            maxItems: 1000
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                              maxLength: 255
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[ -~]*$")
                                  message: "must be ASCII: write an international name in punycode (xn--)"
                          uriDomains:
                            description: Domains of the hosts in URIs.
                            maxItems: 1000
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                              maxLength: 255
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[ -~]*$")
                                  message: "must be ASCII: write an international name in punycode (xn--)"
                  privateKey:
                    description: How the private key is made and stored.
                    type: object
                    x-kubernetes-validations:
                      - rule: '!has(self.size) || self.size == 0 || (has(self.algorithm) && self.algorithm != "RSA") || (self.size >= 2048 && self.size <= 8192)'
                        message: must be from 2048 to 8192 for RSA; for 256, 384 or 521, set algorithm to ECDSA
                        fieldPath: .size
                      - rule: (!(has(self.algorithm) && self.algorithm in ["ECDSA"]) || (!has(self.size) || (has(self.size) && self.size in [0,256,384,521])))
                        message: must be 256, 384 or 521 for ECDSA
                        fieldPath: .size
                    properties:
                      algorithm:
                        description: The type of key. The default is `RSA`.
                        type: string
                        enum:
                          - RSA
                          - ECDSA
                          - Ed25519
                      size:
                        description: "Bits: 2048 (the default) to 8192 for RSA; 256 (the default), 384 or 521 for ECDSA. Ed25519 has one size."
                        type: integer
                      encoding:
                        description: The form of `tls.key`. The default is `PKCS1`, which means SEC 1 for ECDSA and PKCS#8 for Ed25519.
                        type: string
                        enum:
                          - PKCS1
                          - PKCS8
                      rotationPolicy:
                        description: "`Always` (the default) makes a new key for each certificate. `Never` keeps the Secret's key."
                        type: string
                        enum:
                          - Never
                          - Always
                  signatureAlgorithm:
                    description: How the signing request is signed. It must suit the key, from which the default follows.
                    type: string
                    enum:
                      - SHA256WithRSA
                      - SHA384WithRSA
                      - SHA512WithRSA
                      - ECDSAWithSHA256
                      - ECDSAWithSHA384
                      - ECDSAWithSHA512
                      - PureEd25519
                  duration:
                    description: The lifetime to ask for. The default is `2160h` (90 days). An issuer may give another.
                    type: string
                    maxLength: 64
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                        message: must be a duration in h, m or s, such as 2160h for 90 days
                      - rule: duration(self) >= duration("10s") || !self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                        message: must be at least 10s
                  renewBefore:
                    description: How long before expiry to renew. The default is a third of the lifetime.
                    type: string
                    maxLength: 64
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                        message: must be a duration in h, m or s, such as 2160h for 90 days
                      - rule: duration(self) >= duration("1s") || !self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                        message: must be at least 1s
                  renewBeforePercentage:
                    description: "In place of `renewBefore`: the share of the lifetime that is left at renewal."
                    type: integer
                    minimum: 1
                    maximum: 99
                    format: int32
                  renewal:
                    description: Whether to renew, and at what times.
                    type: object
                    x-kubernetes-validations:
                      - rule: '(((has(self.policy) && self.policy in ["Disabled"]) ? 1 : 0) + ((has(self.windows) && size(self.windows) > 0) ? 1 : 0) <= 1)'
                        message: cannot be set when the policy is Disabled
                        fieldPath: .windows
                    properties:
                      policy:
                        description: "`RenewBefore` (the default) renews ahead of expiry. `Disabled` never renews on a timer."
                        type: string
                        enum:
                          - RenewBefore
                          - Disabled
                      windows:
                        description: The times at which renewal should happen. The default is any time.
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          required:
                            - cron
                            - windowDuration
                          properties:
                            cron:
                              type: string
                              maxLength: 256
                              x-kubernetes-validations:
                                - rule: self.matches(r"(?i)^\s*((cron_)?tz=\S+\s+)?(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?(,([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?)*\s+([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?(,([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?)*\s+([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?(,([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?)*\s+([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?(,([*?]|(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/[1-9][0-9]?)?)*\s+([*?]|(0?[0-7]|sun|mon|tue|wed|thu|fri|sat)(-(0?[0-7]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?(,([*?]|(0?[0-7]|sun|mon|tue|wed|thu|fri|sat)(-(0?[0-7]|sun|mon|tue|wed|thu|fri|sat))?)(/[1-9][0-9]?)?)*|@yearly|@annually|@monthly|@weekly|@daily|@midnight|@hourly|@every ([0-9.]+[hms])+)\s*$")
                                  message: must be five cron fields, such as `0 2 * * sat`, or a descriptor such as @daily
                              description: "When the window opens: five cron fields, or a descriptor such as `@daily`."
                            timezone:
                              description: The IANA time zone of `cron`, such as `Europe/Paris`. The default is UTC.
                              type: string
                              maxLength: 64
                              x-kubernetes-validations:
                                - rule: self.matches("^[A-Z]") && self != "Local" && timestamp("2000-01-01T00:00:00Z").getHours(self) >= 0
                                  message: must be an IANA time zone, such as Europe/Paris
                            windowDuration:
                              type: string
                              maxLength: 64
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                                  message: must be a duration in h, m or s, such as 2160h for 90 days
                                - rule: duration(self) >= duration("1s") || !self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                                  message: must be at least 1s
                              description: How long the window stays open.
                  isCA:
                    description: Asks for a CA certificate, and adds the usage `cert sign`.
                    type: boolean
                  usages:
                    description: Key usages and extended key usages. The default is `digital signature` and `key encipherment`.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                      enum:
                        - signing
                        - digital signature
                        - content commitment
                        - key encipherment
                        - key agreement
                        - data encipherment
                        - cert sign
                        - crl sign
                        - encipher only
                        - decipher only
                        - any
                        - server auth
                        - client auth
                        - code signing
                        - email protection
                        - s/mime
                        - ipsec end system
                        - ipsec tunnel
                        - ipsec user
                        - timestamping
                        - ocsp signing
                        - microsoft sgc
                        - netscape sgc
                  encodeUsagesInRequest:
                    description: Whether the signing request carries the usages too. The default is true.
                    type: boolean
                  revisionHistoryLimit:
                    description: How many CertificateRequests to keep. The default is 1.
                    type: integer
                    minimum: 1
                    format: int32
              status:
                type: object
                description: The certificate that there is.
                properties:
                  conditions:
                    description: "`Ready`: the Secret holds a valid certificate that meets the spec. `Issuing`: a new one is on its way."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        observedGeneration:
                          description: The `metadata.generation` that the condition speaks of.
                          type: integer
                          format: int64
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
                  notBefore:
                    description: When the certificate became valid.
                    type: string
                    format: date-time
                  notAfter:
                    description: When it expires.
                    type: string
                    format: date-time
                  renewalTime:
                    description: When it will be renewed.
                    type: string
                    format: date-time
                  revision:
                    description: The number of the last issuance, counted from 1.
                    type: integer
                  nextPrivateKeySecretName:
                    description: The Secret that holds the key of an issuance under way.
                    type: string
                  lastFailureTime:
                    description: When issuance last failed. A success clears it.
                    type: string
                    format: date-time
                  failedIssuanceAttempts:
                    description: How many issuances have failed in a row.
                    type: integer
                  acme:
                    description: What an ACME server says about the certificate.
                    type: object
                    properties:
                      ari:
                        description: ACME Renewal Information (RFC 9773).
                        type: object
                        properties:
                          suggestedWindow:
                            description: When the CA would like the certificate renewed.
                            type: object
                            required:
                              - start
                              - end
                            properties:
                              start:
                                type: string
                                format: date-time
                                description: The earliest time.
                              end:
                                type: string
                                format: date-time
                                description: The latest time.
                          explanationURL:
                            description: A page on which the CA gives its reason.
                            type: string
                          lastChecked:
                            description: When the CA was last asked.
                            type: string
                            format: date-time
                          nextCheck:
                            description: When it will be asked again.
                            type: string
                            format: date-time
                          lastError:
                            description: Why the last attempt to ask failed.
                            type: string
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: certificaterequests.cert-manager.io
  spec:
    group: cert-manager.io
    scope: Namespaced
    names:
      kind: CertificateRequest
      listKind: CertificateRequestList
      plural: certificaterequests
      singular: certificaterequest
      shortNames:
        - cr
        - crs
      categories:
        - cert-manager
    versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: Approved
            type: string
            jsonPath: .status.conditions[?(@.type == "Approved")].status
          - name: Denied
            type: string
            jsonPath: .status.conditions[?(@.type == "Denied")].status
          - name: Ready
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].status
          - name: Issuer
            type: string
            jsonPath: .spec.issuerRef.name
          - name: Requester
            type: string
            jsonPath: .spec.username
          - name: Status
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].message
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        selectableFields:
          - jsonPath: .spec.issuerRef.group
          - jsonPath: .spec.issuerRef.kind
          - jsonPath: .spec.issuerRef.name
        schema:
          openAPIV3Schema:
            description: One request to an issuer to sign, and its answer. It is signed only once it is approved.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - issuerRef
                  - request
                description: What is to be signed. It cannot be changed.
                properties:
                  issuerRef:
                    type: object
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: '!has(self.kind) || self.kind in ["", "Issuer", "ClusterIssuer"] || (has(self.group) && !(self.group in ["", "cert-manager.io"]))'
                        message: must be Issuer or ClusterIssuer; for an external issuer, set spec.issuerRef.group too
                        fieldPath: .kind
                    description: The issuer that is to sign.
                    properties:
                      name:
                        type: string
                        minLength: 1
                        description: The issuer's name. An Issuer must be in the same namespace.
                      kind:
                        description: "`Issuer` (the default), `ClusterIssuer`, or the kind of an external issuer."
                        type: string
                      group:
                        description: The API group of an external issuer. The default is `cert-manager.io`.
                        type: string
                  request:
                    type: string
                    format: byte
                    pattern: Q0VSVElGSUNBVEUgUkVR|RVJUSUZJQ0FURSBSRVFV|UlRJRklDQVRFIFJFUVVF
                    description: The PKCS#10 signing request in PEM, as base64.
                  duration:
                    description: The lifetime to ask for. An issuer may give another.
                    type: string
                    maxLength: 64
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                        message: must be a duration in h, m or s, such as 2160h for 90 days
                  isCA:
                    description: Asks for a CA certificate, and adds the usage `cert sign`.
                    type: boolean
                  usages:
                    description: Key usages and extended key usages. The default is `digital signature` and `key encipherment`.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                      enum:
                        - signing
                        - digital signature
                        - content commitment
                        - key encipherment
                        - key agreement
                        - data encipherment
                        - cert sign
                        - crl sign
                        - encipher only
                        - decipher only
                        - any
                        - server auth
                        - client auth
                        - code signing
                        - email protection
                        - s/mime
                        - ipsec end system
                        - ipsec tunnel
                        - ipsec user
                        - timestamping
                        - ocsp signing
                        - microsoft sgc
                        - netscape sgc
                  username:
                    description: The user who made the request.
                    type: string
                  uid:
                    description: That user's UID.
                    type: string
                  groups:
                    description: That user's groups.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                  extra:
                    description: That user's other attributes.
                    type: object
                    additionalProperties:
                      type: array
                      x-kubernetes-list-type: atomic
                      items:
                        type: string
              status:
                type: object
                description: The answer.
                properties:
                  conditions:
                    description: "`Approved` or `Denied`, set by an approver; `Ready` and `InvalidRequest`, set by the issuer."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
                  certificate:
                    description: The signed certificate and its chain in PEM, as base64.
                    type: string
                    format: byte
                  ca:
                    description: The issuer's CA certificate in PEM, as base64, if it is known.
                    type: string
                    format: byte
                  failureTime:
                    description: When the request failed for good.
                    type: string
                    format: date-time
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: certificaterequestpolicies.policy.cert-manager.io
  spec:
    group: policy.cert-manager.io
    scope: Cluster
    names:
      kind: CertificateRequestPolicy
      listKind: CertificateRequestPolicyList
      plural: certificaterequestpolicies
      singular: certificaterequestpolicy
      shortNames:
        - crp
      categories:
        - cert-manager
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: Ready
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].status
          - name: Status
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].message
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            description: Says which CertificateRequests are approved. One policy that allows a request is enough.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - selector
                description: Which requests are judged, and what they may ask for.
                properties:
                  selector:
                    type: object
                    description: Which requests the policy judges. Every part that is given must match.
                    properties:
                      issuerRef:
                        description: The issuers that the policy is for. `{}` means all.
                        type: object
                        properties:
                          name:
                            description: A pattern for the issuer's name.
                            type: string
                          kind:
                            description: A pattern for the issuer's kind. A request without one counts as `Issuer`.
                            type: string
                          group:
                            description: A pattern for the issuer's API group. A request without one counts as `cert-manager.io`.
                            type: string
                      namespace:
                        description: The namespaces that the policy is for. `{}` means all.
                        type: object
                        properties:
                          matchNames:
                            description: Patterns, of which the namespace's name must match one.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                          matchLabels:
                            description: Labels that the namespace must have.
                            type: object
                            additionalProperties:
                              type: string
                  allowed:
                    description: What a request may hold. Whatever is left out here, it may not hold.
                    type: object
                    properties:
                      commonName:
                        description: The common name. If the subject has several, each must pass.
                        type: object
                        properties:
                          value:
                            description: The pattern to match. `*` stands for any text.
                            type: string
                          required:
                            description: A request without such a value is rejected.
                            type: boolean
                          validations:
                            description: Rules that each value must pass.
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - rule
                            items:
                              type: object
                              required:
                                - rule
                              properties:
                                rule:
                                  type: string
                                  description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                message:
                                  description: What a denial says in place of the rule.
                                  type: string
                      dnsNames:
                        description: DNS names.
                        type: object
                        properties:
                          values:
                            description: Each value must match one of these patterns. `*` stands for any text.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                          required:
                            description: A request without such a value is rejected.
                            type: boolean
                          validations:
                            description: Rules that each value must pass.
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - rule
                            items:
                              type: object
                              required:
                                - rule
                              properties:
                                rule:
                                  type: string
                                  description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                message:
                                  description: What a denial says in place of the rule.
                                  type: string
                      ipAddresses:
                        description: IP addresses, compared as text in their shortest form.
                        type: object
                        properties:
                          values:
                            description: Each value must match one of these patterns. `*` stands for any text.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                          required:
                            description: A request without such a value is rejected.
                            type: boolean
                          validations:
                            description: Rules that each value must pass.
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - rule
                            items:
                              type: object
                              required:
                                - rule
                              properties:
                                rule:
                                  type: string
                                  description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                message:
                                  description: What a denial says in place of the rule.
                                  type: string
                      uris:
                        description: URIs, such as SPIFFE IDs.
                        type: object
                        properties:
                          values:
                            description: Each value must match one of these patterns. `*` stands for any text.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                          required:
                            description: A request without such a value is rejected.
                            type: boolean
                          validations:
                            description: Rules that each value must pass.
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - rule
                            items:
                              type: object
                              required:
                                - rule
                              properties:
                                rule:
                                  type: string
                                  description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                message:
                                  description: What a denial says in place of the rule.
                                  type: string
                      emailAddresses:
                        description: Email addresses among the alternative names.
                        type: object
                        properties:
                          values:
                            description: Each value must match one of these patterns. `*` stands for any text.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                          required:
                            description: A request without such a value is rejected.
                            type: boolean
                          validations:
                            description: Rules that each value must pass.
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - rule
                            items:
                              type: object
                              required:
                                - rule
                              properties:
                                rule:
                                  type: string
                                  description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                message:
                                  description: What a denial says in place of the rule.
                                  type: string
                      otherNames:
                        description: Alternative names of the kind otherName. A value that is not text is judged as DER in hex.
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys:
                          - oid
                        items:
                          type: object
                          required:
                            - oid
                          properties:
                            values:
                              description: Each value must match one of these patterns. `*` stands for any text.
                              type: array
                              x-kubernetes-list-type: atomic
                              items:
                                type: string
                            required:
                              description: A request without such a value is rejected.
                              type: boolean
                            validations:
                              description: Rules that each value must pass.
                              type: array
                              x-kubernetes-list-type: map
                              x-kubernetes-list-map-keys:
                                - rule
                              items:
                                type: object
                                required:
                                  - rule
                                properties:
                                  rule:
                                    type: string
                                    description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                  message:
                                    description: What a denial says in place of the rule.
                                    type: string
                            oid:
                              type: string
                              description: The type, as a dotted object identifier.
                      isCA:
                        description: A request may ask for a CA certificate.
                        type: boolean
                      usages:
                        description: What `spec.usages` of a request may list.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                          enum:
                            - signing
                            - digital signature
                            - content commitment
                            - key encipherment
                            - key agreement
                            - data encipherment
                            - cert sign
                            - crl sign
                            - encipher only
                            - decipher only
                            - any
                            - server auth
                            - client auth
                            - code signing
                            - email protection
                            - s/mime
                            - ipsec end system
                            - ipsec tunnel
                            - ipsec user
                            - timestamping
                            - ocsp signing
                            - microsoft sgc
                            - netscape sgc
                      subject:
                        description: The attributes of the subject, apart from the common name.
                        type: object
                        properties:
                          organizations:
                            description: Organizations (O).
                            type: object
                            properties:
                              values:
                                description: Each value must match one of these patterns. `*` stands for any text.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                              required:
                                description: A request without such a value is rejected.
                                type: boolean
                              validations:
                                description: Rules that each value must pass.
                                type: array
                                x-kubernetes-list-type: map
                                x-kubernetes-list-map-keys:
                                  - rule
                                items:
                                  type: object
                                  required:
                                    - rule
                                  properties:
                                    rule:
                                      type: string
                                      description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                    message:
                                      description: What a denial says in place of the rule.
                                      type: string
                          countries:
                            description: Countries (C).
                            type: object
                            properties:
                              values:
                                description: Each value must match one of these patterns. `*` stands for any text.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                              required:
                                description: A request without such a value is rejected.
                                type: boolean
                              validations:
                                description: Rules that each value must pass.
                                type: array
                                x-kubernetes-list-type: map
                                x-kubernetes-list-map-keys:
                                  - rule
                                items:
                                  type: object
                                  required:
                                    - rule
                                  properties:
                                    rule:
                                      type: string
                                      description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                    message:
                                      description: What a denial says in place of the rule.
                                      type: string
                          organizationalUnits:
                            description: Organizational units (OU).
                            type: object
                            properties:
                              values:
                                description: Each value must match one of these patterns. `*` stands for any text.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                              required:
                                description: A request without such a value is rejected.
                                type: boolean
                              validations:
                                description: Rules that each value must pass.
                                type: array
                                x-kubernetes-list-type: map
                                x-kubernetes-list-map-keys:
                                  - rule
                                items:
                                  type: object
                                  required:
                                    - rule
                                  properties:
                                    rule:
                                      type: string
                                      description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                    message:
                                      description: What a denial says in place of the rule.
                                      type: string
                          localities:
                            description: Localities (L).
                            type: object
                            properties:
                              values:
                                description: Each value must match one of these patterns. `*` stands for any text.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                              required:
                                description: A request without such a value is rejected.
                                type: boolean
                              validations:
                                description: Rules that each value must pass.
                                type: array
                                x-kubernetes-list-type: map
                                x-kubernetes-list-map-keys:
                                  - rule
                                items:
                                  type: object
                                  required:
                                    - rule
                                  properties:
                                    rule:
                                      type: string
                                      description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                    message:
                                      description: What a denial says in place of the rule.
                                      type: string
                          provinces:
                            description: States and provinces (ST).
                            type: object
                            properties:
                              values:
                                description: Each value must match one of these patterns. `*` stands for any text.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                              required:
                                description: A request without such a value is rejected.
                                type: boolean
                              validations:
                                description: Rules that each value must pass.
                                type: array
                                x-kubernetes-list-type: map
                                x-kubernetes-list-map-keys:
                                  - rule
                                items:
                                  type: object
                                  required:
                                    - rule
                                  properties:
                                    rule:
                                      type: string
                                      description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                    message:
                                      description: What a denial says in place of the rule.
                                      type: string
                          streetAddresses:
                            description: Street addresses.
                            type: object
                            properties:
                              values:
                                description: Each value must match one of these patterns. `*` stands for any text.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                              required:
                                description: A request without such a value is rejected.
                                type: boolean
                              validations:
                                description: Rules that each value must pass.
                                type: array
                                x-kubernetes-list-type: map
                                x-kubernetes-list-map-keys:
                                  - rule
                                items:
                                  type: object
                                  required:
                                    - rule
                                  properties:
                                    rule:
                                      type: string
                                      description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                    message:
                                      description: What a denial says in place of the rule.
                                      type: string
                          postalCodes:
                            description: Postal codes.
                            type: object
                            properties:
                              values:
                                description: Each value must match one of these patterns. `*` stands for any text.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: string
                              required:
                                description: A request without such a value is rejected.
                                type: boolean
                              validations:
                                description: Rules that each value must pass.
                                type: array
                                x-kubernetes-list-type: map
                                x-kubernetes-list-map-keys:
                                  - rule
                                items:
                                  type: object
                                  required:
                                    - rule
                                  properties:
                                    rule:
                                      type: string
                                      description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                    message:
                                      description: What a denial says in place of the rule.
                                      type: string
                          serialNumber:
                            description: The subject's serial number, which is not the certificate's.
                            type: object
                            properties:
                              value:
                                description: The pattern to match. `*` stands for any text.
                                type: string
                              required:
                                description: A request without such a value is rejected.
                                type: boolean
                              validations:
                                description: Rules that each value must pass.
                                type: array
                                x-kubernetes-list-type: map
                                x-kubernetes-list-map-keys:
                                  - rule
                                items:
                                  type: object
                                  required:
                                    - rule
                                  properties:
                                    rule:
                                      type: string
                                      description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                    message:
                                      description: What a denial says in place of the rule.
                                      type: string
                          otherAttributes:
                            description: Attributes of other types, such as DC or emailAddress.
                            type: array
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys:
                              - oid
                            items:
                              type: object
                              required:
                                - oid
                              properties:
                                values:
                                  description: Each value must match one of these patterns. `*` stands for any text.
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items:
                                    type: string
                                required:
                                  description: A request without such a value is rejected.
                                  type: boolean
                                validations:
                                  description: Rules that each value must pass.
                                  type: array
                                  x-kubernetes-list-type: map
                                  x-kubernetes-list-map-keys:
                                    - rule
                                  items:
                                    type: object
                                    required:
                                      - rule
                                    properties:
                                      rule:
                                        type: string
                                        description: CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.
                                      message:
                                        description: What a denial says in place of the rule.
                                        type: string
                                oid:
                                  type: string
                                  description: The type, as a dotted object identifier.
                  constraints:
                    description: Limits to meet. Whatever is left out here is not limited.
                    type: object
                    properties:
                      minDuration:
                        description: The shortest lifetime. With it, a request must state its duration.
                        type: string
                        maxLength: 64
                        x-kubernetes-validations:
                          - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                            message: must be a duration in h, m or s, such as 2160h for 90 days
                      maxDuration:
                        description: The longest lifetime. With it, a request must state its duration.
                        type: string
                        maxLength: 64
                        x-kubernetes-validations:
                          - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                            message: must be a duration in h, m or s, such as 2160h for 90 days
                      privateKey:
                        description: Limits on the request's key.
                        type: object
                        properties:
                          algorithm:
                            description: The algorithm that the key must have.
                            type: string
                            enum:
                              - RSA
                              - ECDSA
                              - Ed25519
                          minSize:
                            description: The fewest bits. An Ed25519 key never meets it.
                            type: integer
                          maxSize:
                            description: The most bits.
                            type: integer
                  plugins:
                    description: approver-policy's plugins. Certloom has none, so a policy that names one is not Ready.
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        values:
                          description: The plugin's settings.
                          type: object
                          additionalProperties:
                            type: string
              status:
                type: object
                description: Whether the policy is in force.
                properties:
                  conditions:
                    description: "`Ready`: whether the policy can approve requests."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        observedGeneration:
                          description: The `metadata.generation` that the condition speaks of.
                          type: integer
                          format: int64
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: issuers.cert-manager.io
  spec:
    group: cert-manager.io
    scope: Namespaced
    names:
      kind: Issuer
      listKind: IssuerList
      plural: issuers
      singular: issuer
      shortNames:
        - iss
      categories:
        - cert-manager
    versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: Ready
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].status
          - name: Status
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].message
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            description: A signer for the Certificates of one namespace. The Secrets that it names are in that namespace.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                x-kubernetes-validations:
                  - rule: "((has(self.selfSigned) ? 1 : 0) + (has(self.ca) ? 1 : 0) + (has(self.acme) ? 1 : 0) + (has(self.vault) ? 1 : 0) + (has(self.venafi) ? 1 : 0) == 1)"
                    message: must have exactly one of selfSigned, ca, acme, vault, venafi
                description: Who signs.
                properties:
                  selfSigned:
                    description: "Signs each certificate with its own key. Write `selfSigned: {}`."
                    type: object
                    properties:
                      crlDistributionPoints:
                        description: URLs of revocation lists, to be named in each certificate.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                  ca:
                    description: Signs with a CA whose key is in a Secret.
                    type: object
                    required:
                      - secretName
                    properties:
                      secretName:
                        type: string
                        minLength: 1
                        description: The Secret that holds the CA's `tls.crt` and `tls.key`.
                      crlDistributionPoints:
                        description: URLs of revocation lists, to be named in each certificate.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      ocspServers:
                        description: URLs of OCSP responders, to be named in each certificate.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                          minLength: 1
                      issuingCertificateURLs:
                        description: URLs of the CA's certificate, to be named in each certificate.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                          minLength: 1
                  acme:
                    description: Orders certificates from an ACME server (RFC 8555), such as Let's Encrypt.
                    type: object
                    required:
                      - server
                      - privateKeySecretRef
                    x-kubernetes-validations:
                      - rule: (!(has(self.skipTLSVerify) && self.skipTLSVerify in [true]) || !(has(self.caBundle) && size(self.caBundle) > 0))
                        message: cannot be true when caBundle is set
                        fieldPath: .skipTLSVerify
                    properties:
                      server:
                        type: string
                        minLength: 1
                        description: The URL of the server's directory.
                      email:
                        description: The account's contact address.
                        type: string
                      privateKeySecretRef:
                        type: object
                        required:
                          - name
                        description: The Secret that holds the account's key. The default entry is `tls.key`.
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The Secret's name.
                          key:
                            description: The entry of the Secret.
                            type: string
                      disableAccountKeyGeneration:
                        description: Waits for that Secret, rather than making a key when it is missing.
                        type: boolean
                      externalAccountBinding:
                        description: Ties the account to one that the CA already knows.
                        type: object
                        required:
                          - keyID
                          - keySecretRef
                        properties:
                          keyID:
                            type: string
                            minLength: 1
                            description: The ID that the CA gave the key.
                          keySecretRef:
                            type: object
                            required:
                              - name
                              - key
                            description: The Secret entry that holds the MAC key, in base64url.
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                              key:
                                type: string
                                minLength: 1
                                description: The entry of the Secret.
                          keyAlgorithm:
                            description: "Deprecated by cert-manager: leave it out."
                            type: string
                            enum:
                              - HS256
                              - HS384
                              - HS512
                      caBundle:
                        description: "The CAs to trust for the server, in place of the system's: PEM, as base64."
                        type: string
                        format: byte
                      skipTLSVerify:
                        description: Trusts any server. For tests only.
                        type: boolean
                      preferredChain:
                        description: The common name of the root to prefer, if the CA offers several chains.
                        type: string
                        maxLength: 64
                      profile:
                        description: The certificate profile to ask the CA for.
                        type: string
                      enableDurationFeature:
                        description: Asks for the Certificate's `duration`. Not every CA allows that.
                        type: boolean
                      solvers:
                        description: The ways to answer challenges.
                        maxItems: 1000
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          x-kubernetes-validations:
                            - rule: "((has(self.http01) ? 1 : 0) + (has(self.dns01) ? 1 : 0) == 1)"
                              message: must have exactly one of http01, dns01
                          properties:
                            selector:
                              description: The names that this solver is for. Without it, all names.
                              type: object
                              properties:
                                dnsNames:
                                  description: Exact names. A match here beats one by zone.
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items:
                                    type: string
                                dnsZones:
                                  description: Zones, each with all names below it. The longest match wins.
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items:
                                    type: string
                                matchLabels:
                                  description: Labels that the Certificate must have.
                                  type: object
                                  additionalProperties:
                                    type: string
                            http01:
                              description: Proves control of a name over HTTP.
                              type: object
                              x-kubernetes-validations:
                                - rule: "((has(self.ingress) ? 1 : 0) + (has(self.gatewayHTTPRoute) ? 1 : 0) == 1)"
                                  message: must have exactly one of ingress, gatewayHTTPRoute
                              properties:
                                ingress:
                                  description: Routes the challenge through an Ingress.
                                  type: object
                                  x-kubernetes-validations:
                                    - rule: "((has(self.ingressClassName) ? 1 : 0) + (has(self.class) ? 1 : 0) + ((has(self.name) && size(self.name) > 0) ? 1 : 0) <= 1)"
                                      message: must have at most one of ingressClassName, class, name
                                  properties:
                                    ingressClassName:
                                      description: The IngressClass of the Ingress that is made for a challenge.
                                      type: string
                                      maxLength: 253
                                      x-kubernetes-validations:
                                        - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                                          message: must be lower-case letters, digits, '-' and '.', with a letter or digit at each end
                                    class:
                                      description: As `ingressClassName`, but set through the annotation `kubernetes.io/ingress.class`.
                                      type: string
                                    name:
                                      description: An existing Ingress to add the challenge's path to, in place of a new one.
                                      type: string
                                    ingressTemplate:
                                      description: Additions to the Ingress that is made.
                                      type: object
                                      properties:
                                        metadata:
                                          description: Metadata for the Ingress.
                                          type: object
                                          properties:
                                            annotations:
                                              description: Annotations for the Ingress.
                                              type: object
                                              additionalProperties:
                                                type: string
                                            labels:
                                              description: Labels for the Ingress.
                                              type: object
                                              additionalProperties:
                                                type: string
                                    serviceType:
                                      description: "The type of the Service that leads to the solver: `ClusterIP` or `NodePort`."
                                      type: string
                                      maxLength: 32
                                      x-kubernetes-validations:
                                        - rule: self.matches(r"^(ClusterIP|NodePort)?$")
                                          message: must be ClusterIP or NodePort
                                    podTemplate:
                                      description: "Kept for cert-manager's sake, unchecked and unused: Certloom answers challenges itself and runs no pod."
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                gatewayHTTPRoute:
                                  description: Routes the challenge through a Gateway API HTTPRoute.
                                  type: object
                                  properties:
                                    parentRefs:
                                      description: The Gateways that the HTTPRoute attaches to.
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      items:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          group:
                                            description: The parent's API group.
                                            type: string
                                            maxLength: 253
                                            default: gateway.networking.k8s.io
                                          kind:
                                            description: The parent's kind.
                                            type: string
                                            minLength: 1
                                            maxLength: 63
                                            default: Gateway
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                            description: The parent's name.
                                          namespace:
                                            description: The parent's namespace. The default is the route's.
                                            type: string
                                            minLength: 1
                                            maxLength: 63
                                          sectionName:
                                            description: The one listener to attach to.
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                          port:
                                            description: The one port to attach to.
                                            type: integer
                                            minimum: 1
                                            maximum: 65535
                                            format: int32
                                    labels:
                                      description: Labels for the HTTPRoute.
                                      type: object
                                      additionalProperties:
                                        type: string
                                    serviceType:
                                      description: "The type of the Service that leads to the solver: `ClusterIP` or `NodePort`."
                                      type: string
                                      maxLength: 32
                                      x-kubernetes-validations:
                                        - rule: self.matches(r"^(ClusterIP|NodePort)?$")
                                          message: must be ClusterIP or NodePort
                                    podTemplate:
                                      description: "Kept for cert-manager's sake, unchecked and unused: Certloom answers challenges itself and runs no pod."
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                            dns01:
                              description: Proves control of a name with a TXT record. Wildcards need this.
                              type: object
                              x-kubernetes-validations:
                                - rule: "((has(self.rfc2136) ? 1 : 0) + (has(self.route53) ? 1 : 0) + (has(self.cloudDNS) ? 1 : 0) + (has(self.azureDNS) ? 1 : 0) + (has(self.cloudflare) ? 1 : 0) + (has(self.digitalocean) ? 1 : 0) + (has(self.akamai) ? 1 : 0) + (has(self.acmeDNS) ? 1 : 0) + (has(self.webhook) ? 1 : 0) == 1)"
                                  message: must have exactly one of rfc2136, route53, cloudDNS, azureDNS, cloudflare, digitalocean, akamai, acmeDNS, webhook
                              properties:
                                rfc2136:
                                  description: A DNS server that takes dynamic updates (RFC 2136).
                                  type: object
                                  required:
                                    - nameserver
                                  x-kubernetes-validations:
                                    - rule: (!(has(self.tsigKeyName) && size(self.tsigKeyName) > 0) || (((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.name)) && size(self.tsigSecretSecretRef.name) > 0) && ((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.key)) && size(self.tsigSecretSecretRef.key) > 0)))
                                      message: is required with tsigKeyName, with both name and key
                                      fieldPath: .tsigSecretSecretRef
                                    - rule: (!(((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.name)) && size(self.tsigSecretSecretRef.name) > 0) && ((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.key)) && size(self.tsigSecretSecretRef.key) > 0)) || (has(self.tsigKeyName) && size(self.tsigKeyName) > 0))
                                      message: is required with tsigSecretSecretRef
                                      fieldPath: .tsigKeyName
                                  properties:
                                    nameserver:
                                      type: string
                                      maxLength: 300
                                      x-kubernetes-validations:
                                        - rule: self.matches(r"^(\[[0-9A-Fa-f:.]+\]|[^\s:/]+)(:[0-9]{0,5})?$")
                                          message: must be a host with an optional port, such as 192.0.2.1:53 or [2001:db8::1]:53
                                      description: The server that takes updates, as `host:port`. The default port is 53.
                                    protocol:
                                      description: How updates are sent. The default is `UDP`.
                                      type: string
                                      enum:
                                        - TCP
                                        - UDP
                                    tsigKeyName:
                                      description: The name of the TSIG key. Without it updates are not signed.
                                      type: string
                                    tsigAlgorithm:
                                      description: "`HMACMD5` (the default), `HMACSHA1`, `HMACSHA256` or `HMACSHA512`."
                                      type: string
                                      maxLength: 32
                                      x-kubernetes-validations:
                                        - rule: self == "" || self.upperAscii() in ["HMACMD5","HMACSHA1","HMACSHA256","HMACSHA512"]
                                          message: must be one of HMACMD5, HMACSHA1, HMACSHA256, HMACSHA512
                                    tsigSecretSecretRef:
                                      description: The Secret entry that holds the TSIG key, in base64.
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                          description: The Secret's name.
                                        key:
                                          description: The entry of the Secret.
                                          type: string
                                route53:
                                  description: Amazon Route 53.
                                  type: object
                                  x-kubernetes-validations:
                                    - rule: "(((has(self.accessKeyID) && size(self.accessKeyID) > 0) ? 1 : 0) + (has(self.accessKeyIDSecretRef) ? 1 : 0) <= 1)"
                                      message: cannot be set together with accessKeyIDSecretRef
                                      fieldPath: .accessKeyID
                                  properties:
                                    region:
                                      description: The AWS region to get credentials in.
                                      type: string
                                    hostedZoneID:
                                      description: The hosted zone. Without it the zone is looked up by name.
                                      type: string
                                    role:
                                      description: The ARN of a role to assume.
                                      type: string
                                    accessKeyID:
                                      description: The ID of an access key.
                                      type: string
                                    accessKeyIDSecretRef:
                                      description: The Secret entry that holds the ID of an access key.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    secretAccessKeySecretRef:
                                      description: The Secret entry that holds the access key.
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                          description: The Secret's name.
                                        key:
                                          description: The entry of the Secret.
                                          type: string
                                    auth:
                                      description: A login without an access key.
                                      type: object
                                      required:
                                        - kubernetes
                                      properties:
                                        kubernetes:
                                          type: object
                                          required:
                                            - serviceAccountRef
                                          description: Assumes `role` with a service account's token.
                                          properties:
                                            serviceAccountRef:
                                              type: object
                                              required:
                                                - name
                                              description: The service account to get a token for.
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  description: The service account's name.
                                                audiences:
                                                  description: Audiences for the token.
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                  items:
                                                    type: string
                                cloudDNS:
                                  description: Google Cloud DNS.
                                  type: object
                                  required:
                                    - project
                                  properties:
                                    project:
                                      type: string
                                      minLength: 1
                                      description: The project that holds the zone.
                                    hostedZoneName:
                                      description: The managed zone. Without it the zone is looked up by name.
                                      type: string
                                    serviceAccountSecretRef:
                                      description: The Secret entry that holds a service account's JSON key.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                azureDNS:
                                  description: Azure DNS.
                                  type: object
                                  required:
                                    - subscriptionID
                                    - resourceGroupName
                                  x-kubernetes-validations:
                                    - rule: (!((has(self.clientID) && size(self.clientID) > 0) || (has(self.tenantID) && size(self.tenantID) > 0) || has(self.clientSecretSecretRef)) || ((has(self.clientID) && size(self.clientID) > 0) && (has(self.tenantID) && size(self.tenantID) > 0) && has(self.clientSecretSecretRef)))
                                      message: must have all of clientID, tenantID and clientSecretSecretRef, or none of them
                                    - rule: (!has(self.managedIdentity) || !((has(self.clientID) && size(self.clientID) > 0) || (has(self.tenantID) && size(self.tenantID) > 0) || has(self.clientSecretSecretRef)))
                                      message: cannot be set together with clientID, tenantID or clientSecretSecretRef
                                      fieldPath: .managedIdentity
                                  properties:
                                    subscriptionID:
                                      type: string
                                      minLength: 1
                                      description: The subscription that holds the zone.
                                    resourceGroupName:
                                      type: string
                                      minLength: 1
                                      description: The resource group that holds the zone.
                                    hostedZoneName:
                                      description: The zone. Without it the zone is looked up in DNS.
                                      type: string
                                    zoneType:
                                      description: The type of zone. The default is `AzurePublicZone`.
                                      type: string
                                      enum:
                                        - AzurePublicZone
                                        - AzurePrivateZone
                                    environment:
                                      description: The cloud. The default is `AzurePublicCloud`.
                                      type: string
                                      enum:
                                        - AzurePublicCloud
                                        - AzureChinaCloud
                                        - AzureGermanCloud
                                        - AzureUSGovernmentCloud
                                    clientID:
                                      description: The client ID of a service principal.
                                      type: string
                                    tenantID:
                                      description: The tenant of the service principal.
                                      type: string
                                    clientSecretSecretRef:
                                      description: The Secret entry that holds the service principal's secret.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    managedIdentity:
                                      description: A managed or workload identity, in place of a service principal.
                                      type: object
                                      x-kubernetes-validations:
                                        - rule: "(((has(self.resourceID) && size(self.resourceID) > 0) ? 1 : 0) + ((has(self.clientID) && size(self.clientID) > 0) ? 1 : 0) <= 1)"
                                          message: cannot be set together with clientID
                                          fieldPath: .resourceID
                                        - rule: (!(has(self.tenantID) && size(self.tenantID) > 0) || (has(self.clientID) && size(self.clientID) > 0))
                                          message: is required with tenantID
                                          fieldPath: .clientID
                                      properties:
                                        clientID:
                                          description: The identity's client ID.
                                          type: string
                                        resourceID:
                                          description: The identity's resource ID, in place of `clientID`.
                                          type: string
                                        tenantID:
                                          description: The tenant of `clientID`.
                                          type: string
                                cloudflare:
                                  description: Cloudflare.
                                  type: object
                                  x-kubernetes-validations:
                                    - rule: "((has(self.apiTokenSecretRef) ? 1 : 0) + (has(self.apiKeySecretRef) ? 1 : 0) == 1)"
                                      message: must have exactly one of apiTokenSecretRef, apiKeySecretRef
                                    - rule: (!has(self.apiKeySecretRef) || (has(self.email) && size(self.email) > 0))
                                      message: is required with apiKeySecretRef
                                      fieldPath: .email
                                  properties:
                                    apiTokenSecretRef:
                                      description: The Secret entry that holds an API token.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    apiKeySecretRef:
                                      description: The Secret entry that holds a global API key.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    email:
                                      description: The account that the API key belongs to.
                                      type: string
                                digitalocean:
                                  description: DigitalOcean.
                                  type: object
                                  required:
                                    - tokenSecretRef
                                  properties:
                                    tokenSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds an API token.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                akamai:
                                  description: Akamai Edge DNS.
                                  type: object
                                  required:
                                    - serviceConsumerDomain
                                    - accessTokenSecretRef
                                    - clientTokenSecretRef
                                    - clientSecretSecretRef
                                  properties:
                                    serviceConsumerDomain:
                                      type: string
                                      minLength: 1
                                      description: The host of the API client.
                                    accessTokenSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds the access token.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    clientTokenSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds the client token.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    clientSecretSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds the client secret.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                acmeDNS:
                                  description: An acme-dns server.
                                  type: object
                                  required:
                                    - host
                                    - accountSecretRef
                                  properties:
                                    host:
                                      type: string
                                      minLength: 1
                                      description: The URL of the acme-dns server.
                                    accountSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds the accounts, as JSON by domain.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                webhook:
                                  description: A cert-manager DNS webhook, reached through the API server.
                                  type: object
                                  required:
                                    - groupName
                                    - solverName
                                  properties:
                                    groupName:
                                      type: string
                                      minLength: 1
                                      description: The API group that the webhook serves.
                                    solverName:
                                      type: string
                                      minLength: 1
                                      description: The solver's name within that group.
                                    config:
                                      description: Settings that are passed to the webhook as they are.
                                      x-kubernetes-preserve-unknown-fields: true
                                cnameStrategy:
                                  description: "`Follow` puts the record where a CNAME at `_acme-challenge` leads. The default is `None`."
                                  type: string
                                  enum:
                                    - None
                                    - Follow
                            waitInsteadOfSelfCheck:
                              description: Skips the check that the answer can be reached, and waits this long before telling the CA.
                              type: string
                              maxLength: 64
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                                  message: must be a duration in h, m or s, such as 2160h for 90 days
                                - rule: '!self.startsWith("-")'
                                  message: must not be negative
                  vault:
                    description: Has the PKI engine of HashiCorp Vault sign.
                    type: object
                    required:
                      - server
                      - path
                      - auth
                    x-kubernetes-validations:
                      - rule: (!has(self.caBundleSecretRef) || !(has(self.caBundle) && size(self.caBundle) > 0))
                        message: cannot be set together with caBundle
                        fieldPath: .caBundleSecretRef
                      - rule: (!has(self.clientCertSecretRef) || has(self.clientKeySecretRef))
                        message: is required with clientCertSecretRef
                        fieldPath: .clientKeySecretRef
                      - rule: (!has(self.clientKeySecretRef) || has(self.clientCertSecretRef))
                        message: is required with clientKeySecretRef
                        fieldPath: .clientCertSecretRef
                    properties:
                      server:
                        type: string
                        minLength: 1
                        description: Vault's URL, such as `https://vault.example.com:8200`.
                      path:
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations:
                          - rule: '!("/" + self + "/").contains("/../")'
                            message: must not have '..' as a segment
                          - rule: self != ""
                            message: must not be empty
                        description: The PKI engine's signing endpoint, such as `pki/sign/my-role`.
                      namespace:
                        description: The Vault namespace.
                        type: string
                      auth:
                        type: object
                        x-kubernetes-validations:
                          - rule: (has(self.tokenSecretRef) || has(self.appRole) || has(self.clientCertificate) || has(self.kubernetes) || has(self.aws))
                            message: must have one of tokenSecretRef, appRole, clientCertificate, kubernetes, aws
                        description: How to log in.
                        properties:
                          tokenSecretRef:
                            description: The Secret entry that holds a Vault token.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                              key:
                                description: The entry of the Secret.
                                type: string
                          appRole:
                            description: Logs in with an AppRole.
                            type: object
                            required:
                              - path
                              - roleId
                              - secretRef
                            properties:
                              path:
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                  - rule: '!("/" + self + "/").contains("/../")'
                                    message: must not have '..' as a segment
                                description: Where the method is mounted below `auth/`, such as `approle`.
                              roleId:
                                type: string
                                minLength: 1
                                description: The role's ID.
                              secretRef:
                                type: object
                                required:
                                  - name
                                description: The Secret entry that holds the secret ID.
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    description: The entry of the Secret.
                                    type: string
                          clientCertificate:
                            description: Logs in with a TLS client certificate.
                            type: object
                            properties:
                              name:
                                description: The certificate role to log in as. Without it Vault tries them all.
                                type: string
                              mountPath:
                                description: Where the method is mounted. The default is `/v1/auth/cert`.
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                  - rule: '!("/" + self + "/").contains("/../")'
                                    message: must not have '..' as a segment
                              secretName:
                                description: The Secret that holds the client's `tls.crt` and `tls.key`.
                                type: string
                          kubernetes:
                            description: Logs in with a service account's token.
                            type: object
                            required:
                              - role
                            x-kubernetes-validations:
                              - rule: "((has(self.serviceAccountRef) ? 1 : 0) + (((has(self.secretRef) && has(self.secretRef.name)) && size(self.secretRef.name) > 0) ? 1 : 0) == 1)"
                                message: must have exactly one of serviceAccountRef, secretRef
                            properties:
                              role:
                                type: string
                                minLength: 1
                                description: The Vault role to log in as.
                              mountPath:
                                description: Where the method is mounted. The default is `/v1/auth/kubernetes`.
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                  - rule: '!("/" + self + "/").contains("/../")'
                                    message: must not have '..' as a segment
                              serviceAccountRef:
                                description: The service account to get a short-lived token for.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The service account's name.
                                  audiences:
                                    description: Audiences for the token.
                                    type: array
                                    x-kubernetes-list-type: atomic
                                    items:
                                      type: string
                              secretRef:
                                description: The Secret that holds a token. The default entry is `token`.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    description: The Secret's name.
                                  key:
                                    description: The entry of the Secret.
                                    type: string
                          aws:
                            description: Logs in with an AWS IAM identity.
                            type: object
                            required:
                              - role
                            x-kubernetes-validations:
                              - rule: (!has(self.serviceAccountRef) || (has(self.iamRoleArn) && size(self.iamRoleArn) > 0))
                                message: is required with serviceAccountRef
                                fieldPath: .iamRoleArn
                            properties:
                              role:
                                type: string
                                minLength: 1
                                description: The Vault role to log in as.
                              mountPath:
                                description: Where the method is mounted. The default is `/v1/auth/aws`.
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                  - rule: '!("/" + self + "/").contains("/../")'
                                    message: must not have '..' as a segment
                              region:
                                description: The AWS region to sign the login for.
                                type: string
                              serviceAccountRef:
                                description: The service account whose token assumes `iamRoleArn`.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The service account's name.
                                  audiences:
                                    description: Audiences for the token.
                                    type: array
                                    x-kubernetes-list-type: atomic
                                    items:
                                      type: string
                              iamRoleArn:
                                description: The IAM role to assume.
                                type: string
                              vaultHeaderValue:
                                description: The value of the header `X-Vault-AWS-IAM-Server-ID`.
                                type: string
                      serverName:
                        description: The name to expect in Vault's certificate, if not the URL's host.
                        type: string
                      caBundle:
                        description: "The CAs to trust for Vault, in place of the system's: PEM, as base64."
                        type: string
                        format: byte
                      caBundleSecretRef:
                        description: The Secret that holds those CAs. The default entry is `ca.crt`.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The Secret's name.
                          key:
                            description: The entry of the Secret.
                            type: string
                      clientCertSecretRef:
                        description: The Secret entry that holds a client certificate for mutual TLS.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The Secret's name.
                          key:
                            description: The entry of the Secret.
                            type: string
                      clientKeySecretRef:
                        description: The Secret entry that holds that certificate's key.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The Secret's name.
                          key:
                            description: The entry of the Secret.
                            type: string
                  venafi:
                    description: Venafi. The settings are stored, but Certloom has no such issuer.
                    type: object
                    required:
                      - zone
                    x-kubernetes-validations:
                      - rule: "((has(self.tpp) ? 1 : 0) + (has(self.cloud) ? 1 : 0) + (has(self.ngts) ? 1 : 0) == 1)"
                        message: must have exactly one of tpp, cloud, ngts
                    properties:
                      zone:
                        type: string
                        minLength: 1
                        description: The policy zone.
                      tpp:
                        description: A self-hosted Trust Protection Platform.
                        type: object
                        required:
                          - url
                          - credentialsRef
                        x-kubernetes-validations:
                          - rule: (!has(self.caBundleSecretRef) || !(has(self.caBundle) && size(self.caBundle) > 0))
                            message: cannot be set together with caBundle
                            fieldPath: .caBundleSecretRef
                        properties:
                          url:
                            type: string
                            minLength: 1
                            description: The URL of the server's `vedsdk` endpoint.
                          credentialsRef:
                            type: object
                            required:
                              - name
                            description: The Secret that holds the credentials.
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                          caBundle:
                            description: "The CAs to trust for the server: PEM, as base64."
                            type: string
                            format: byte
                          caBundleSecretRef:
                            description: The Secret entry that holds those CAs.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                              key:
                                description: The entry of the Secret.
                                type: string
                      cloud:
                        description: The hosted service.
                        type: object
                        required:
                          - apiTokenSecretRef
                        properties:
                          url:
                            description: The URL of the service.
                            type: string
                          apiTokenSecretRef:
                            type: object
                            required:
                              - name
                            description: The Secret entry that holds the API token.
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                              key:
                                description: The entry of the Secret.
                                type: string
                      ngts:
                        description: Next-Generation Trust Security.
                        type: object
                        required:
                          - tsgID
                          - credentialsRef
                        properties:
                          url:
                            description: The URL of the service.
                            type: string
                          tokenEndpoint:
                            description: The URL at which access tokens are requested.
                            type: string
                          tsgID:
                            type: string
                            minLength: 1
                            description: The ID of the tenant service group.
                          credentialsRef:
                            type: object
                            required:
                              - name
                            description: The Secret that holds the credentials.
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
              status:
                type: object
                description: Whether the issuer works.
                properties:
                  conditions:
                    description: "`Ready`: the issuer can sign."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        observedGeneration:
                          description: The `metadata.generation` that the condition speaks of.
                          type: integer
                          format: int64
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
                  acme:
                    description: The ACME account.
                    type: object
                    properties:
                      uri:
                        description: The account's URL.
                        type: string
                      lastRegisteredEmail:
                        description: The contact address that the server has.
                        type: string
                      lastPrivateKeyHash:
                        description: A hash of the key that the account was registered with.
                        type: string
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: clusterissuers.cert-manager.io
  spec:
    group: cert-manager.io
    scope: Cluster
    names:
      kind: ClusterIssuer
      listKind: ClusterIssuerList
      plural: clusterissuers
      singular: clusterissuer
      shortNames:
        - ciss
      categories:
        - cert-manager
    versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: Ready
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].status
          - name: Status
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].message
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            description: A signer for every namespace. The Secrets that it names are in the `--cluster-resource-namespace`.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                x-kubernetes-validations:
                  - rule: "((has(self.selfSigned) ? 1 : 0) + (has(self.ca) ? 1 : 0) + (has(self.acme) ? 1 : 0) + (has(self.vault) ? 1 : 0) + (has(self.venafi) ? 1 : 0) == 1)"
                    message: must have exactly one of selfSigned, ca, acme, vault, venafi
                description: Who signs.
                properties:
                  selfSigned:
                    description: "Signs each certificate with its own key. Write `selfSigned: {}`."
                    type: object
                    properties:
                      crlDistributionPoints:
                        description: URLs of revocation lists, to be named in each certificate.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                  ca:
                    description: Signs with a CA whose key is in a Secret.
                    type: object
                    required:
                      - secretName
                    properties:
                      secretName:
                        type: string
                        minLength: 1
                        description: The Secret that holds the CA's `tls.crt` and `tls.key`.
                      crlDistributionPoints:
                        description: URLs of revocation lists, to be named in each certificate.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                      ocspServers:
                        description: URLs of OCSP responders, to be named in each certificate.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                          minLength: 1
                      issuingCertificateURLs:
                        description: URLs of the CA's certificate, to be named in each certificate.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: string
                          minLength: 1
                  acme:
                    description: Orders certificates from an ACME server (RFC 8555), such as Let's Encrypt.
                    type: object
                    required:
                      - server
                      - privateKeySecretRef
                    x-kubernetes-validations:
                      - rule: (!(has(self.skipTLSVerify) && self.skipTLSVerify in [true]) || !(has(self.caBundle) && size(self.caBundle) > 0))
                        message: cannot be true when caBundle is set
                        fieldPath: .skipTLSVerify
                    properties:
                      server:
                        type: string
                        minLength: 1
                        description: The URL of the server's directory.
                      email:
                        description: The account's contact address.
                        type: string
                      privateKeySecretRef:
                        type: object
                        required:
                          - name
                        description: The Secret that holds the account's key. The default entry is `tls.key`.
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The Secret's name.
                          key:
                            description: The entry of the Secret.
                            type: string
                      disableAccountKeyGeneration:
                        description: Waits for that Secret, rather than making a key when it is missing.
                        type: boolean
                      externalAccountBinding:
                        description: Ties the account to one that the CA already knows.
                        type: object
                        required:
                          - keyID
                          - keySecretRef
                        properties:
                          keyID:
                            type: string
                            minLength: 1
                            description: The ID that the CA gave the key.
                          keySecretRef:
                            type: object
                            required:
                              - name
                              - key
                            description: The Secret entry that holds the MAC key, in base64url.
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                              key:
                                type: string
                                minLength: 1
                                description: The entry of the Secret.
                          keyAlgorithm:
                            description: "Deprecated by cert-manager: leave it out."
                            type: string
                            enum:
                              - HS256
                              - HS384
                              - HS512
                      caBundle:
                        description: "The CAs to trust for the server, in place of the system's: PEM, as base64."
                        type: string
                        format: byte
                      skipTLSVerify:
                        description: Trusts any server. For tests only.
                        type: boolean
                      preferredChain:
                        description: The common name of the root to prefer, if the CA offers several chains.
                        type: string
                        maxLength: 64
                      profile:
                        description: The certificate profile to ask the CA for.
                        type: string
                      enableDurationFeature:
                        description: Asks for the Certificate's `duration`. Not every CA allows that.
                        type: boolean
                      solvers:
                        description: The ways to answer challenges.
                        maxItems: 1000
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          x-kubernetes-validations:
                            - rule: "((has(self.http01) ? 1 : 0) + (has(self.dns01) ? 1 : 0) == 1)"
                              message: must have exactly one of http01, dns01
                          properties:
                            selector:
                              description: The names that this solver is for. Without it, all names.
                              type: object
                              properties:
                                dnsNames:
                                  description: Exact names. A match here beats one by zone.
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items:
                                    type: string
                                dnsZones:
                                  description: Zones, each with all names below it. The longest match wins.
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items:
                                    type: string
                                matchLabels:
                                  description: Labels that the Certificate must have.
                                  type: object
                                  additionalProperties:
                                    type: string
                            http01:
                              description: Proves control of a name over HTTP.
                              type: object
                              x-kubernetes-validations:
                                - rule: "((has(self.ingress) ? 1 : 0) + (has(self.gatewayHTTPRoute) ? 1 : 0) == 1)"
                                  message: must have exactly one of ingress, gatewayHTTPRoute
                              properties:
                                ingress:
                                  description: Routes the challenge through an Ingress.
                                  type: object
                                  x-kubernetes-validations:
                                    - rule: "((has(self.ingressClassName) ? 1 : 0) + (has(self.class) ? 1 : 0) + ((has(self.name) && size(self.name) > 0) ? 1 : 0) <= 1)"
                                      message: must have at most one of ingressClassName, class, name
                                  properties:
                                    ingressClassName:
                                      description: The IngressClass of the Ingress that is made for a challenge.
                                      type: string
                                      maxLength: 253
                                      x-kubernetes-validations:
                                        - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                                          message: must be lower-case letters, digits, '-' and '.', with a letter or digit at each end
                                    class:
                                      description: As `ingressClassName`, but set through the annotation `kubernetes.io/ingress.class`.
                                      type: string
                                    name:
                                      description: An existing Ingress to add the challenge's path to, in place of a new one.
                                      type: string
                                    ingressTemplate:
                                      description: Additions to the Ingress that is made.
                                      type: object
                                      properties:
                                        metadata:
                                          description: Metadata for the Ingress.
                                          type: object
                                          properties:
                                            annotations:
                                              description: Annotations for the Ingress.
                                              type: object
                                              additionalProperties:
                                                type: string
                                            labels:
                                              description: Labels for the Ingress.
                                              type: object
                                              additionalProperties:
                                                type: string
                                    serviceType:
                                      description: "The type of the Service that leads to the solver: `ClusterIP` or `NodePort`."
                                      type: string
                                      maxLength: 32
                                      x-kubernetes-validations:
                                        - rule: self.matches(r"^(ClusterIP|NodePort)?$")
                                          message: must be ClusterIP or NodePort
                                    podTemplate:
                                      description: "Kept for cert-manager's sake, unchecked and unused: Certloom answers challenges itself and runs no pod."
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                gatewayHTTPRoute:
                                  description: Routes the challenge through a Gateway API HTTPRoute.
                                  type: object
                                  properties:
                                    parentRefs:
                                      description: The Gateways that the HTTPRoute attaches to.
                                      type: array
                                      x-kubernetes-list-type: atomic
                                      items:
                                        type: object
                                        required:
                                          - name
                                        properties:
                                          group:
                                            description: The parent's API group.
                                            type: string
                                            maxLength: 253
                                            default: gateway.networking.k8s.io
                                          kind:
                                            description: The parent's kind.
                                            type: string
                                            minLength: 1
                                            maxLength: 63
                                            default: Gateway
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                            description: The parent's name.
                                          namespace:
                                            description: The parent's namespace. The default is the route's.
                                            type: string
                                            minLength: 1
                                            maxLength: 63
                                          sectionName:
                                            description: The one listener to attach to.
                                            type: string
                                            minLength: 1
                                            maxLength: 253
                                          port:
                                            description: The one port to attach to.
                                            type: integer
                                            minimum: 1
                                            maximum: 65535
                                            format: int32
                                    labels:
                                      description: Labels for the HTTPRoute.
                                      type: object
                                      additionalProperties:
                                        type: string
                                    serviceType:
                                      description: "The type of the Service that leads to the solver: `ClusterIP` or `NodePort`."
                                      type: string
                                      maxLength: 32
                                      x-kubernetes-validations:
                                        - rule: self.matches(r"^(ClusterIP|NodePort)?$")
                                          message: must be ClusterIP or NodePort
                                    podTemplate:
                                      description: "Kept for cert-manager's sake, unchecked and unused: Certloom answers challenges itself and runs no pod."
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                            dns01:
                              description: Proves control of a name with a TXT record. Wildcards need this.
                              type: object
                              x-kubernetes-validations:
                                - rule: "((has(self.rfc2136) ? 1 : 0) + (has(self.route53) ? 1 : 0) + (has(self.cloudDNS) ? 1 : 0) + (has(self.azureDNS) ? 1 : 0) + (has(self.cloudflare) ? 1 : 0) + (has(self.digitalocean) ? 1 : 0) + (has(self.akamai) ? 1 : 0) + (has(self.acmeDNS) ? 1 : 0) + (has(self.webhook) ? 1 : 0) == 1)"
                                  message: must have exactly one of rfc2136, route53, cloudDNS, azureDNS, cloudflare, digitalocean, akamai, acmeDNS, webhook
                              properties:
                                rfc2136:
                                  description: A DNS server that takes dynamic updates (RFC 2136).
                                  type: object
                                  required:
                                    - nameserver
                                  x-kubernetes-validations:
                                    - rule: (!(has(self.tsigKeyName) && size(self.tsigKeyName) > 0) || (((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.name)) && size(self.tsigSecretSecretRef.name) > 0) && ((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.key)) && size(self.tsigSecretSecretRef.key) > 0)))
                                      message: is required with tsigKeyName, with both name and key
                                      fieldPath: .tsigSecretSecretRef
                                    - rule: (!(((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.name)) && size(self.tsigSecretSecretRef.name) > 0) && ((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.key)) && size(self.tsigSecretSecretRef.key) > 0)) || (has(self.tsigKeyName) && size(self.tsigKeyName) > 0))
                                      message: is required with tsigSecretSecretRef
                                      fieldPath: .tsigKeyName
                                  properties:
                                    nameserver:
                                      type: string
                                      maxLength: 300
                                      x-kubernetes-validations:
                                        - rule: self.matches(r"^(\[[0-9A-Fa-f:.]+\]|[^\s:/]+)(:[0-9]{0,5})?$")
                                          message: must be a host with an optional port, such as 192.0.2.1:53 or [2001:db8::1]:53
                                      description: The server that takes updates, as `host:port`. The default port is 53.
                                    protocol:
                                      description: How updates are sent. The default is `UDP`.
                                      type: string
                                      enum:
                                        - TCP
                                        - UDP
                                    tsigKeyName:
                                      description: The name of the TSIG key. Without it updates are not signed.
                                      type: string
                                    tsigAlgorithm:
                                      description: "`HMACMD5` (the default), `HMACSHA1`, `HMACSHA256` or `HMACSHA512`."
                                      type: string
                                      maxLength: 32
                                      x-kubernetes-validations:
                                        - rule: self == "" || self.upperAscii() in ["HMACMD5","HMACSHA1","HMACSHA256","HMACSHA512"]
                                          message: must be one of HMACMD5, HMACSHA1, HMACSHA256, HMACSHA512
                                    tsigSecretSecretRef:
                                      description: The Secret entry that holds the TSIG key, in base64.
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                          description: The Secret's name.
                                        key:
                                          description: The entry of the Secret.
                                          type: string
                                route53:
                                  description: Amazon Route 53.
                                  type: object
                                  x-kubernetes-validations:
                                    - rule: "(((has(self.accessKeyID) && size(self.accessKeyID) > 0) ? 1 : 0) + (has(self.accessKeyIDSecretRef) ? 1 : 0) <= 1)"
                                      message: cannot be set together with accessKeyIDSecretRef
                                      fieldPath: .accessKeyID
                                  properties:
                                    region:
                                      description: The AWS region to get credentials in.
                                      type: string
                                    hostedZoneID:
                                      description: The hosted zone. Without it the zone is looked up by name.
                                      type: string
                                    role:
                                      description: The ARN of a role to assume.
                                      type: string
                                    accessKeyID:
                                      description: The ID of an access key.
                                      type: string
                                    accessKeyIDSecretRef:
                                      description: The Secret entry that holds the ID of an access key.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    secretAccessKeySecretRef:
                                      description: The Secret entry that holds the access key.
                                      type: object
                                      required:
                                        - name
                                      properties:
                                        name:
                                          type: string
                                          description: The Secret's name.
                                        key:
                                          description: The entry of the Secret.
                                          type: string
                                    auth:
                                      description: A login without an access key.
                                      type: object
                                      required:
                                        - kubernetes
                                      properties:
                                        kubernetes:
                                          type: object
                                          required:
                                            - serviceAccountRef
                                          description: Assumes `role` with a service account's token.
                                          properties:
                                            serviceAccountRef:
                                              type: object
                                              required:
                                                - name
                                              description: The service account to get a token for.
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  description: The service account's name.
                                                audiences:
                                                  description: Audiences for the token.
                                                  type: array
                                                  x-kubernetes-list-type: atomic
                                                  items:
                                                    type: string
                                cloudDNS:
                                  description: Google Cloud DNS.
                                  type: object
                                  required:
                                    - project
                                  properties:
                                    project:
                                      type: string
                                      minLength: 1
                                      description: The project that holds the zone.
                                    hostedZoneName:
                                      description: The managed zone. Without it the zone is looked up by name.
                                      type: string
                                    serviceAccountSecretRef:
                                      description: The Secret entry that holds a service account's JSON key.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                azureDNS:
                                  description: Azure DNS.
                                  type: object
                                  required:
                                    - subscriptionID
                                    - resourceGroupName
                                  x-kubernetes-validations:
                                    - rule: (!((has(self.clientID) && size(self.clientID) > 0) || (has(self.tenantID) && size(self.tenantID) > 0) || has(self.clientSecretSecretRef)) || ((has(self.clientID) && size(self.clientID) > 0) && (has(self.tenantID) && size(self.tenantID) > 0) && has(self.clientSecretSecretRef)))
                                      message: must have all of clientID, tenantID and clientSecretSecretRef, or none of them
                                    - rule: (!has(self.managedIdentity) || !((has(self.clientID) && size(self.clientID) > 0) || (has(self.tenantID) && size(self.tenantID) > 0) || has(self.clientSecretSecretRef)))
                                      message: cannot be set together with clientID, tenantID or clientSecretSecretRef
                                      fieldPath: .managedIdentity
                                  properties:
                                    subscriptionID:
                                      type: string
                                      minLength: 1
                                      description: The subscription that holds the zone.
                                    resourceGroupName:
                                      type: string
                                      minLength: 1
                                      description: The resource group that holds the zone.
                                    hostedZoneName:
                                      description: The zone. Without it the zone is looked up in DNS.
                                      type: string
                                    zoneType:
                                      description: The type of zone. The default is `AzurePublicZone`.
                                      type: string
                                      enum:
                                        - AzurePublicZone
                                        - AzurePrivateZone
                                    environment:
                                      description: The cloud. The default is `AzurePublicCloud`.
                                      type: string
                                      enum:
                                        - AzurePublicCloud
                                        - AzureChinaCloud
                                        - AzureGermanCloud
                                        - AzureUSGovernmentCloud
                                    clientID:
                                      description: The client ID of a service principal.
                                      type: string
                                    tenantID:
                                      description: The tenant of the service principal.
                                      type: string
                                    clientSecretSecretRef:
                                      description: The Secret entry that holds the service principal's secret.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    managedIdentity:
                                      description: A managed or workload identity, in place of a service principal.
                                      type: object
                                      x-kubernetes-validations:
                                        - rule: "(((has(self.resourceID) && size(self.resourceID) > 0) ? 1 : 0) + ((has(self.clientID) && size(self.clientID) > 0) ? 1 : 0) <= 1)"
                                          message: cannot be set together with clientID
                                          fieldPath: .resourceID
                                        - rule: (!(has(self.tenantID) && size(self.tenantID) > 0) || (has(self.clientID) && size(self.clientID) > 0))
                                          message: is required with tenantID
                                          fieldPath: .clientID
                                      properties:
                                        clientID:
                                          description: The identity's client ID.
                                          type: string
                                        resourceID:
                                          description: The identity's resource ID, in place of `clientID`.
                                          type: string
                                        tenantID:
                                          description: The tenant of `clientID`.
                                          type: string
                                cloudflare:
                                  description: Cloudflare.
                                  type: object
                                  x-kubernetes-validations:
                                    - rule: "((has(self.apiTokenSecretRef) ? 1 : 0) + (has(self.apiKeySecretRef) ? 1 : 0) == 1)"
                                      message: must have exactly one of apiTokenSecretRef, apiKeySecretRef
                                    - rule: (!has(self.apiKeySecretRef) || (has(self.email) && size(self.email) > 0))
                                      message: is required with apiKeySecretRef
                                      fieldPath: .email
                                  properties:
                                    apiTokenSecretRef:
                                      description: The Secret entry that holds an API token.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    apiKeySecretRef:
                                      description: The Secret entry that holds a global API key.
                                      type: object
                                      required:
                                        - name
                                        - key
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    email:
                                      description: The account that the API key belongs to.
                                      type: string
                                digitalocean:
                                  description: DigitalOcean.
                                  type: object
                                  required:
                                    - tokenSecretRef
                                  properties:
                                    tokenSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds an API token.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                akamai:
                                  description: Akamai Edge DNS.
                                  type: object
                                  required:
                                    - serviceConsumerDomain
                                    - accessTokenSecretRef
                                    - clientTokenSecretRef
                                    - clientSecretSecretRef
                                  properties:
                                    serviceConsumerDomain:
                                      type: string
                                      minLength: 1
                                      description: The host of the API client.
                                    accessTokenSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds the access token.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    clientTokenSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds the client token.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                    clientSecretSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds the client secret.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                acmeDNS:
                                  description: An acme-dns server.
                                  type: object
                                  required:
                                    - host
                                    - accountSecretRef
                                  properties:
                                    host:
                                      type: string
                                      minLength: 1
                                      description: The URL of the acme-dns server.
                                    accountSecretRef:
                                      type: object
                                      required:
                                        - name
                                        - key
                                      description: The Secret entry that holds the accounts, as JSON by domain.
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          description: The Secret's name.
                                        key:
                                          type: string
                                          minLength: 1
                                          description: The entry of the Secret.
                                webhook:
                                  description: A cert-manager DNS webhook, reached through the API server.
                                  type: object
                                  required:
                                    - groupName
                                    - solverName
                                  properties:
                                    groupName:
                                      type: string
                                      minLength: 1
                                      description: The API group that the webhook serves.
                                    solverName:
                                      type: string
                                      minLength: 1
                                      description: The solver's name within that group.
                                    config:
                                      description: Settings that are passed to the webhook as they are.
                                      x-kubernetes-preserve-unknown-fields: true
                                cnameStrategy:
                                  description: "`Follow` puts the record where a CNAME at `_acme-challenge` leads. The default is `None`."
                                  type: string
                                  enum:
                                    - None
                                    - Follow
                            waitInsteadOfSelfCheck:
                              description: Skips the check that the answer can be reached, and waits this long before telling the CA.
                              type: string
                              maxLength: 64
                              x-kubernetes-validations:
                                - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                                  message: must be a duration in h, m or s, such as 2160h for 90 days
                                - rule: '!self.startsWith("-")'
                                  message: must not be negative
                  vault:
                    description: Has the PKI engine of HashiCorp Vault sign.
                    type: object
                    required:
                      - server
                      - path
                      - auth
                    x-kubernetes-validations:
                      - rule: (!has(self.caBundleSecretRef) || !(has(self.caBundle) && size(self.caBundle) > 0))
                        message: cannot be set together with caBundle
                        fieldPath: .caBundleSecretRef
                      - rule: (!has(self.clientCertSecretRef) || has(self.clientKeySecretRef))
                        message: is required with clientCertSecretRef
                        fieldPath: .clientKeySecretRef
                      - rule: (!has(self.clientKeySecretRef) || has(self.clientCertSecretRef))
                        message: is required with clientKeySecretRef
                        fieldPath: .clientCertSecretRef
                    properties:
                      server:
                        type: string
                        minLength: 1
                        description: Vault's URL, such as `https://vault.example.com:8200`.
                      path:
                        type: string
                        maxLength: 1024
                        x-kubernetes-validations:
                          - rule: '!("/" + self + "/").contains("/../")'
                            message: must not have '..' as a segment
                          - rule: self != ""
                            message: must not be empty
                        description: The PKI engine's signing endpoint, such as `pki/sign/my-role`.
                      namespace:
                        description: The Vault namespace.
                        type: string
                      auth:
                        type: object
                        x-kubernetes-validations:
                          - rule: (has(self.tokenSecretRef) || has(self.appRole) || has(self.clientCertificate) || has(self.kubernetes) || has(self.aws))
                            message: must have one of tokenSecretRef, appRole, clientCertificate, kubernetes, aws
                        description: How to log in.
                        properties:
                          tokenSecretRef:
                            description: The Secret entry that holds a Vault token.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                              key:
                                description: The entry of the Secret.
                                type: string
                          appRole:
                            description: Logs in with an AppRole.
                            type: object
                            required:
                              - path
                              - roleId
                              - secretRef
                            properties:
                              path:
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                  - rule: '!("/" + self + "/").contains("/../")'
                                    message: must not have '..' as a segment
                                description: Where the method is mounted below `auth/`, such as `approle`.
                              roleId:
                                type: string
                                minLength: 1
                                description: The role's ID.
                              secretRef:
                                type: object
                                required:
                                  - name
                                description: The Secret entry that holds the secret ID.
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    description: The entry of the Secret.
                                    type: string
                          clientCertificate:
                            description: Logs in with a TLS client certificate.
                            type: object
                            properties:
                              name:
                                description: The certificate role to log in as. Without it Vault tries them all.
                                type: string
                              mountPath:
                                description: Where the method is mounted. The default is `/v1/auth/cert`.
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                  - rule: '!("/" + self + "/").contains("/../")'
                                    message: must not have '..' as a segment
                              secretName:
                                description: The Secret that holds the client's `tls.crt` and `tls.key`.
                                type: string
                          kubernetes:
                            description: Logs in with a service account's token.
                            type: object
                            required:
                              - role
                            x-kubernetes-validations:
                              - rule: "((has(self.serviceAccountRef) ? 1 : 0) + (((has(self.secretRef) && has(self.secretRef.name)) && size(self.secretRef.name) > 0) ? 1 : 0) == 1)"
                                message: must have exactly one of serviceAccountRef, secretRef
                            properties:
                              role:
                                type: string
                                minLength: 1
                                description: The Vault role to log in as.
                              mountPath:
                                description: Where the method is mounted. The default is `/v1/auth/kubernetes`.
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                  - rule: '!("/" + self + "/").contains("/../")'
                                    message: must not have '..' as a segment
                              serviceAccountRef:
                                description: The service account to get a short-lived token for.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The service account's name.
                                  audiences:
                                    description: Audiences for the token.
                                    type: array
                                    x-kubernetes-list-type: atomic
                                    items:
                                      type: string
                              secretRef:
                                description: The Secret that holds a token. The default entry is `token`.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    description: The Secret's name.
                                  key:
                                    description: The entry of the Secret.
                                    type: string
                          aws:
                            description: Logs in with an AWS IAM identity.
                            type: object
                            required:
                              - role
                            x-kubernetes-validations:
                              - rule: (!has(self.serviceAccountRef) || (has(self.iamRoleArn) && size(self.iamRoleArn) > 0))
                                message: is required with serviceAccountRef
                                fieldPath: .iamRoleArn
                            properties:
                              role:
                                type: string
                                minLength: 1
                                description: The Vault role to log in as.
                              mountPath:
                                description: Where the method is mounted. The default is `/v1/auth/aws`.
                                type: string
                                maxLength: 1024
                                x-kubernetes-validations:
                                  - rule: '!("/" + self + "/").contains("/../")'
                                    message: must not have '..' as a segment
                              region:
                                description: The AWS region to sign the login for.
                                type: string
                              serviceAccountRef:
                                description: The service account whose token assumes `iamRoleArn`.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The service account's name.
                                  audiences:
                                    description: Audiences for the token.
                                    type: array
                                    x-kubernetes-list-type: atomic
                                    items:
                                      type: string
                              iamRoleArn:
                                description: The IAM role to assume.
                                type: string
                              vaultHeaderValue:
                                description: The value of the header `X-Vault-AWS-IAM-Server-ID`.
                                type: string
                      serverName:
                        description: The name to expect in Vault's certificate, if not the URL's host.
                        type: string
                      caBundle:
                        description: "The CAs to trust for Vault, in place of the system's: PEM, as base64."
                        type: string
                        format: byte
                      caBundleSecretRef:
                        description: The Secret that holds those CAs. The default entry is `ca.crt`.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The Secret's name.
                          key:
                            description: The entry of the Secret.
                            type: string
                      clientCertSecretRef:
                        description: The Secret entry that holds a client certificate for mutual TLS.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The Secret's name.
                          key:
                            description: The entry of the Secret.
                            type: string
                      clientKeySecretRef:
                        description: The Secret entry that holds that certificate's key.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            type: string
                            minLength: 1
                            description: The Secret's name.
                          key:
                            description: The entry of the Secret.
                            type: string
                  venafi:
                    description: Venafi. The settings are stored, but Certloom has no such issuer.
                    type: object
                    required:
                      - zone
                    x-kubernetes-validations:
                      - rule: "((has(self.tpp) ? 1 : 0) + (has(self.cloud) ? 1 : 0) + (has(self.ngts) ? 1 : 0) == 1)"
                        message: must have exactly one of tpp, cloud, ngts
                    properties:
                      zone:
                        type: string
                        minLength: 1
                        description: The policy zone.
                      tpp:
                        description: A self-hosted Trust Protection Platform.
                        type: object
                        required:
                          - url
                          - credentialsRef
                        x-kubernetes-validations:
                          - rule: (!has(self.caBundleSecretRef) || !(has(self.caBundle) && size(self.caBundle) > 0))
                            message: cannot be set together with caBundle
                            fieldPath: .caBundleSecretRef
                        properties:
                          url:
                            type: string
                            minLength: 1
                            description: The URL of the server's `vedsdk` endpoint.
                          credentialsRef:
                            type: object
                            required:
                              - name
                            description: The Secret that holds the credentials.
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                          caBundle:
                            description: "The CAs to trust for the server: PEM, as base64."
                            type: string
                            format: byte
                          caBundleSecretRef:
                            description: The Secret entry that holds those CAs.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                              key:
                                description: The entry of the Secret.
                                type: string
                      cloud:
                        description: The hosted service.
                        type: object
                        required:
                          - apiTokenSecretRef
                        properties:
                          url:
                            description: The URL of the service.
                            type: string
                          apiTokenSecretRef:
                            type: object
                            required:
                              - name
                            description: The Secret entry that holds the API token.
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
                              key:
                                description: The entry of the Secret.
                                type: string
                      ngts:
                        description: Next-Generation Trust Security.
                        type: object
                        required:
                          - tsgID
                          - credentialsRef
                        properties:
                          url:
                            description: The URL of the service.
                            type: string
                          tokenEndpoint:
                            description: The URL at which access tokens are requested.
                            type: string
                          tsgID:
                            type: string
                            minLength: 1
                            description: The ID of the tenant service group.
                          credentialsRef:
                            type: object
                            required:
                              - name
                            description: The Secret that holds the credentials.
                            properties:
                              name:
                                type: string
                                minLength: 1
                                description: The Secret's name.
              status:
                type: object
                description: Whether the issuer works.
                properties:
                  conditions:
                    description: "`Ready`: the issuer can sign."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        observedGeneration:
                          description: The `metadata.generation` that the condition speaks of.
                          type: integer
                          format: int64
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
                  acme:
                    description: The ACME account.
                    type: object
                    properties:
                      uri:
                        description: The account's URL.
                        type: string
                      lastRegisteredEmail:
                        description: The contact address that the server has.
                        type: string
                      lastPrivateKeyHash:
                        description: A hash of the key that the account was registered with.
                        type: string
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: orders.acme.cert-manager.io
  spec:
    group: acme.cert-manager.io
    scope: Namespaced
    names:
      kind: Order
      listKind: OrderList
      plural: orders
      singular: order
      categories:
        - cert-manager
        - cert-manager-acme
    versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: State
            type: string
            jsonPath: .status.state
          - name: Issuer
            type: string
            jsonPath: .spec.issuerRef.name
            priority: 1
          - name: Reason
            type: string
            jsonPath: .status.reason
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        selectableFields:
          - jsonPath: .spec.issuerRef.group
          - jsonPath: .spec.issuerRef.kind
          - jsonPath: .spec.issuerRef.name
        schema:
          openAPIV3Schema:
            description: One order at an ACME server. The ACME issuer makes it for a CertificateRequest.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - issuerRef
                  - request
                description: What is ordered.
                properties:
                  issuerRef:
                    type: object
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: '!has(self.kind) || self.kind in ["", "Issuer", "ClusterIssuer"] || (has(self.group) && !(self.group in ["", "cert-manager.io"]))'
                        message: must be Issuer or ClusterIssuer; for an external issuer, set spec.issuerRef.group too
                        fieldPath: .kind
                    description: The issuer that is to sign.
                    properties:
                      name:
                        type: string
                        minLength: 1
                        description: The issuer's name. An Issuer must be in the same namespace.
                      kind:
                        description: "`Issuer` (the default), `ClusterIssuer`, or the kind of an external issuer."
                        type: string
                      group:
                        description: The API group of an external issuer. The default is `cert-manager.io`.
                        type: string
                  request:
                    type: string
                    format: byte
                    description: The PKCS#10 signing request, as base64.
                  commonName:
                    description: The request's common name.
                    type: string
                  dnsNames:
                    description: The DNS names to order.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                  ipAddresses:
                    description: The IP addresses to order.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                  duration:
                    description: The lifetime to ask for.
                    type: string
                    maxLength: 64
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                        message: must be a duration in h, m or s, such as 2160h for 90 days
                  profile:
                    description: The certificate profile to ask for.
                    type: string
                  replaces:
                    description: The identifier (RFC 9773) of the certificate that this one replaces.
                    type: string
              status:
                type: object
                description: What the ACME server has said.
                properties:
                  state:
                    description: The order's state.
                    type: string
                    enum:
                      - valid
                      - ready
                      - pending
                      - processing
                      - invalid
                      - expired
                      - errored
                  reason:
                    description: Why it is in that state.
                    type: string
                  url:
                    description: The order's URL.
                    type: string
                  finalizeURL:
                    description: Where the signing request is sent.
                    type: string
                  authorizations:
                    description: What must be proved, one entry a name.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required:
                        - url
                      properties:
                        url:
                          type: string
                          description: The authorization's URL.
                        identifier:
                          description: The name or address to prove control of.
                          type: string
                        wildcard:
                          description: Whether it is for the wildcard below that name.
                          type: boolean
                        initialState:
                          description: Its state when first seen. One that was `valid` needs no Challenge.
                          type: string
                          enum:
                            - valid
                            - ready
                            - pending
                            - processing
                            - invalid
                            - expired
                            - errored
                        challenges:
                          description: The challenges that the server offers.
                          type: array
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required:
                              - type
                              - url
                              - token
                            properties:
                              type:
                                type: string
                                description: "The type, as the server names it: `http-01`, `dns-01` or another."
                              url:
                                type: string
                                description: The challenge's URL.
                              token:
                                type: string
                                description: The challenge's token.
                  certificate:
                    description: The certificate and its chain in PEM, as base64.
                    type: string
                    format: byte
                  failureTime:
                    description: When the order failed.
                    type: string
                    format: date-time
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: challenges.acme.cert-manager.io
  spec:
    group: acme.cert-manager.io
    scope: Namespaced
    names:
      kind: Challenge
      listKind: ChallengeList
      plural: challenges
      singular: challenge
      categories:
        - cert-manager
        - cert-manager-acme
    versions:
      - name: v1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: State
            type: string
            jsonPath: .status.state
          - name: Domain
            type: string
            jsonPath: .spec.dnsName
          - name: Reason
            type: string
            jsonPath: .status.reason
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        selectableFields:
          - jsonPath: .spec.issuerRef.group
          - jsonPath: .spec.issuerRef.kind
          - jsonPath: .spec.issuerRef.name
        schema:
          openAPIV3Schema:
            description: The proof of control of one name. The ACME issuer makes it for an Order.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - issuerRef
                  - type
                  - dnsName
                  - url
                  - authorizationURL
                  - token
                  - key
                  - solver
                description: What is to be proved, and how.
                properties:
                  issuerRef:
                    type: object
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: '!has(self.kind) || self.kind in ["", "Issuer", "ClusterIssuer"] || (has(self.group) && !(self.group in ["", "cert-manager.io"]))'
                        message: must be Issuer or ClusterIssuer; for an external issuer, set spec.issuerRef.group too
                        fieldPath: .kind
                    description: The issuer that is to sign.
                    properties:
                      name:
                        type: string
                        minLength: 1
                        description: The issuer's name. An Issuer must be in the same namespace.
                      kind:
                        description: "`Issuer` (the default), `ClusterIssuer`, or the kind of an external issuer."
                        type: string
                      group:
                        description: The API group of an external issuer. The default is `cert-manager.io`.
                        type: string
                  type:
                    type: string
                    enum:
                      - HTTP-01
                      - DNS-01
                    description: The type of challenge.
                  dnsName:
                    type: string
                    description: The name or address to prove control of, without `*.`.
                  wildcard:
                    description: Whether it is for the wildcard below that name.
                    type: boolean
                  url:
                    type: string
                    description: The challenge's URL.
                  authorizationURL:
                    type: string
                    description: The URL of the authorization that it belongs to.
                  token:
                    type: string
                    description: The challenge's token.
                  key:
                    type: string
                    description: "The answer: the body to serve, or the value of the TXT record."
                  solver:
                    type: object
                    x-kubernetes-validations:
                      - rule: "((has(self.http01) ? 1 : 0) + (has(self.dns01) ? 1 : 0) == 1)"
                        message: must have exactly one of http01, dns01
                    description: The issuer's solver that was chosen.
                    properties:
                      selector:
                        description: The names that this solver is for. Without it, all names.
                        type: object
                        properties:
                          dnsNames:
                            description: Exact names. A match here beats one by zone.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                          dnsZones:
                            description: Zones, each with all names below it. The longest match wins.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: string
                          matchLabels:
                            description: Labels that the Certificate must have.
                            type: object
                            additionalProperties:
                              type: string
                      http01:
                        description: Proves control of a name over HTTP.
                        type: object
                        x-kubernetes-validations:
                          - rule: "((has(self.ingress) ? 1 : 0) + (has(self.gatewayHTTPRoute) ? 1 : 0) == 1)"
                            message: must have exactly one of ingress, gatewayHTTPRoute
                        properties:
                          ingress:
                            description: Routes the challenge through an Ingress.
                            type: object
                            x-kubernetes-validations:
                              - rule: "((has(self.ingressClassName) ? 1 : 0) + (has(self.class) ? 1 : 0) + ((has(self.name) && size(self.name) > 0) ? 1 : 0) <= 1)"
                                message: must have at most one of ingressClassName, class, name
                            properties:
                              ingressClassName:
                                description: The IngressClass of the Ingress that is made for a challenge.
                                type: string
                                maxLength: 253
                                x-kubernetes-validations:
                                  - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                                    message: must be lower-case letters, digits, '-' and '.', with a letter or digit at each end
                              class:
                                description: As `ingressClassName`, but set through the annotation `kubernetes.io/ingress.class`.
                                type: string
                              name:
                                description: An existing Ingress to add the challenge's path to, in place of a new one.
                                type: string
                              ingressTemplate:
                                description: Additions to the Ingress that is made.
                                type: object
                                properties:
                                  metadata:
                                    description: Metadata for the Ingress.
                                    type: object
                                    properties:
                                      annotations:
                                        description: Annotations for the Ingress.
                                        type: object
                                        additionalProperties:
                                          type: string
                                      labels:
                                        description: Labels for the Ingress.
                                        type: object
                                        additionalProperties:
                                          type: string
                              serviceType:
                                description: "The type of the Service that leads to the solver: `ClusterIP` or `NodePort`."
                                type: string
                                maxLength: 32
                                x-kubernetes-validations:
                                  - rule: self.matches(r"^(ClusterIP|NodePort)?$")
                                    message: must be ClusterIP or NodePort
                              podTemplate:
                                description: "Kept for cert-manager's sake, unchecked and unused: Certloom answers challenges itself and runs no pod."
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                          gatewayHTTPRoute:
                            description: Routes the challenge through a Gateway API HTTPRoute.
                            type: object
                            properties:
                              parentRefs:
                                description: The Gateways that the HTTPRoute attaches to.
                                type: array
                                x-kubernetes-list-type: atomic
                                items:
                                  type: object
                                  required:
                                    - name
                                  properties:
                                    group:
                                      description: The parent's API group.
                                      type: string
                                      maxLength: 253
                                      default: gateway.networking.k8s.io
                                    kind:
                                      description: The parent's kind.
                                      type: string
                                      minLength: 1
                                      maxLength: 63
                                      default: Gateway
                                    name:
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                      description: The parent's name.
                                    namespace:
                                      description: The parent's namespace. The default is the route's.
                                      type: string
                                      minLength: 1
                                      maxLength: 63
                                    sectionName:
                                      description: The one listener to attach to.
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    port:
                                      description: The one port to attach to.
                                      type: integer
                                      minimum: 1
                                      maximum: 65535
                                      format: int32
                              labels:
                                description: Labels for the HTTPRoute.
                                type: object
                                additionalProperties:
                                  type: string
                              serviceType:
                                description: "The type of the Service that leads to the solver: `ClusterIP` or `NodePort`."
                                type: string
                                maxLength: 32
                                x-kubernetes-validations:
                                  - rule: self.matches(r"^(ClusterIP|NodePort)?$")
                                    message: must be ClusterIP or NodePort
                              podTemplate:
                                description: "Kept for cert-manager's sake, unchecked and unused: Certloom answers challenges itself and runs no pod."
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                      dns01:
                        description: Proves control of a name with a TXT record. Wildcards need this.
                        type: object
                        x-kubernetes-validations:
                          - rule: "((has(self.rfc2136) ? 1 : 0) + (has(self.route53) ? 1 : 0) + (has(self.cloudDNS) ? 1 : 0) + (has(self.azureDNS) ? 1 : 0) + (has(self.cloudflare) ? 1 : 0) + (has(self.digitalocean) ? 1 : 0) + (has(self.akamai) ? 1 : 0) + (has(self.acmeDNS) ? 1 : 0) + (has(self.webhook) ? 1 : 0) == 1)"
                            message: must have exactly one of rfc2136, route53, cloudDNS, azureDNS, cloudflare, digitalocean, akamai, acmeDNS, webhook
                        properties:
                          rfc2136:
                            description: A DNS server that takes dynamic updates (RFC 2136).
                            type: object
                            required:
                              - nameserver
                            x-kubernetes-validations:
                              - rule: (!(has(self.tsigKeyName) && size(self.tsigKeyName) > 0) || (((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.name)) && size(self.tsigSecretSecretRef.name) > 0) && ((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.key)) && size(self.tsigSecretSecretRef.key) > 0)))
                                message: is required with tsigKeyName, with both name and key
                                fieldPath: .tsigSecretSecretRef
                              - rule: (!(((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.name)) && size(self.tsigSecretSecretRef.name) > 0) && ((has(self.tsigSecretSecretRef) && has(self.tsigSecretSecretRef.key)) && size(self.tsigSecretSecretRef.key) > 0)) || (has(self.tsigKeyName) && size(self.tsigKeyName) > 0))
                                message: is required with tsigSecretSecretRef
                                fieldPath: .tsigKeyName
                            properties:
                              nameserver:
                                type: string
                                maxLength: 300
                                x-kubernetes-validations:
                                  - rule: self.matches(r"^(\[[0-9A-Fa-f:.]+\]|[^\s:/]+)(:[0-9]{0,5})?$")
                                    message: must be a host with an optional port, such as 192.0.2.1:53 or [2001:db8::1]:53
                                description: The server that takes updates, as `host:port`. The default port is 53.
                              protocol:
                                description: How updates are sent. The default is `UDP`.
                                type: string
                                enum:
                                  - TCP
                                  - UDP
                              tsigKeyName:
                                description: The name of the TSIG key. Without it updates are not signed.
                                type: string
                              tsigAlgorithm:
                                description: "`HMACMD5` (the default), `HMACSHA1`, `HMACSHA256` or `HMACSHA512`."
                                type: string
                                maxLength: 32
                                x-kubernetes-validations:
                                  - rule: self == "" || self.upperAscii() in ["HMACMD5","HMACSHA1","HMACSHA256","HMACSHA512"]
                                    message: must be one of HMACMD5, HMACSHA1, HMACSHA256, HMACSHA512
                              tsigSecretSecretRef:
                                description: The Secret entry that holds the TSIG key, in base64.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    description: The Secret's name.
                                  key:
                                    description: The entry of the Secret.
                                    type: string
                          route53:
                            description: Amazon Route 53.
                            type: object
                            x-kubernetes-validations:
                              - rule: "(((has(self.accessKeyID) && size(self.accessKeyID) > 0) ? 1 : 0) + (has(self.accessKeyIDSecretRef) ? 1 : 0) <= 1)"
                                message: cannot be set together with accessKeyIDSecretRef
                                fieldPath: .accessKeyID
                            properties:
                              region:
                                description: The AWS region to get credentials in.
                                type: string
                              hostedZoneID:
                                description: The hosted zone. Without it the zone is looked up by name.
                                type: string
                              role:
                                description: The ARN of a role to assume.
                                type: string
                              accessKeyID:
                                description: The ID of an access key.
                                type: string
                              accessKeyIDSecretRef:
                                description: The Secret entry that holds the ID of an access key.
                                type: object
                                required:
                                  - name
                                  - key
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                              secretAccessKeySecretRef:
                                description: The Secret entry that holds the access key.
                                type: object
                                required:
                                  - name
                                properties:
                                  name:
                                    type: string
                                    description: The Secret's name.
                                  key:
                                    description: The entry of the Secret.
                                    type: string
                              auth:
                                description: A login without an access key.
                                type: object
                                required:
                                  - kubernetes
                                properties:
                                  kubernetes:
                                    type: object
                                    required:
                                      - serviceAccountRef
                                    description: Assumes `role` with a service account's token.
                                    properties:
                                      serviceAccountRef:
                                        type: object
                                        required:
                                          - name
                                        description: The service account to get a token for.
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            description: The service account's name.
                                          audiences:
                                            description: Audiences for the token.
                                            type: array
                                            x-kubernetes-list-type: atomic
                                            items:
                                              type: string
                          cloudDNS:
                            description: Google Cloud DNS.
                            type: object
                            required:
                              - project
                            properties:
                              project:
                                type: string
                                minLength: 1
                                description: The project that holds the zone.
                              hostedZoneName:
                                description: The managed zone. Without it the zone is looked up by name.
                                type: string
                              serviceAccountSecretRef:
                                description: The Secret entry that holds a service account's JSON key.
                                type: object
                                required:
                                  - name
                                  - key
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                          azureDNS:
                            description: Azure DNS.
                            type: object
                            required:
                              - subscriptionID
                              - resourceGroupName
                            x-kubernetes-validations:
                              - rule: (!((has(self.clientID) && size(self.clientID) > 0) || (has(self.tenantID) && size(self.tenantID) > 0) || has(self.clientSecretSecretRef)) || ((has(self.clientID) && size(self.clientID) > 0) && (has(self.tenantID) && size(self.tenantID) > 0) && has(self.clientSecretSecretRef)))
                                message: must have all of clientID, tenantID and clientSecretSecretRef, or none of them
                              - rule: (!has(self.managedIdentity) || !((has(self.clientID) && size(self.clientID) > 0) || (has(self.tenantID) && size(self.tenantID) > 0) || has(self.clientSecretSecretRef)))
                                message: cannot be set together with clientID, tenantID or clientSecretSecretRef
                                fieldPath: .managedIdentity
                            properties:
                              subscriptionID:
                                type: string
                                minLength: 1
                                description: The subscription that holds the zone.
                              resourceGroupName:
                                type: string
                                minLength: 1
                                description: The resource group that holds the zone.
                              hostedZoneName:
                                description: The zone. Without it the zone is looked up in DNS.
                                type: string
                              zoneType:
                                description: The type of zone. The default is `AzurePublicZone`.
                                type: string
                                enum:
                                  - AzurePublicZone
                                  - AzurePrivateZone
                              environment:
                                description: The cloud. The default is `AzurePublicCloud`.
                                type: string
                                enum:
                                  - AzurePublicCloud
                                  - AzureChinaCloud
                                  - AzureGermanCloud
                                  - AzureUSGovernmentCloud
                              clientID:
                                description: The client ID of a service principal.
                                type: string
                              tenantID:
                                description: The tenant of the service principal.
                                type: string
                              clientSecretSecretRef:
                                description: The Secret entry that holds the service principal's secret.
                                type: object
                                required:
                                  - name
                                  - key
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                              managedIdentity:
                                description: A managed or workload identity, in place of a service principal.
                                type: object
                                x-kubernetes-validations:
                                  - rule: "(((has(self.resourceID) && size(self.resourceID) > 0) ? 1 : 0) + ((has(self.clientID) && size(self.clientID) > 0) ? 1 : 0) <= 1)"
                                    message: cannot be set together with clientID
                                    fieldPath: .resourceID
                                  - rule: (!(has(self.tenantID) && size(self.tenantID) > 0) || (has(self.clientID) && size(self.clientID) > 0))
                                    message: is required with tenantID
                                    fieldPath: .clientID
                                properties:
                                  clientID:
                                    description: The identity's client ID.
                                    type: string
                                  resourceID:
                                    description: The identity's resource ID, in place of `clientID`.
                                    type: string
                                  tenantID:
                                    description: The tenant of `clientID`.
                                    type: string
                          cloudflare:
                            description: Cloudflare.
                            type: object
                            x-kubernetes-validations:
                              - rule: "((has(self.apiTokenSecretRef) ? 1 : 0) + (has(self.apiKeySecretRef) ? 1 : 0) == 1)"
                                message: must have exactly one of apiTokenSecretRef, apiKeySecretRef
                              - rule: (!has(self.apiKeySecretRef) || (has(self.email) && size(self.email) > 0))
                                message: is required with apiKeySecretRef
                                fieldPath: .email
                            properties:
                              apiTokenSecretRef:
                                description: The Secret entry that holds an API token.
                                type: object
                                required:
                                  - name
                                  - key
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                              apiKeySecretRef:
                                description: The Secret entry that holds a global API key.
                                type: object
                                required:
                                  - name
                                  - key
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                              email:
                                description: The account that the API key belongs to.
                                type: string
                          digitalocean:
                            description: DigitalOcean.
                            type: object
                            required:
                              - tokenSecretRef
                            properties:
                              tokenSecretRef:
                                type: object
                                required:
                                  - name
                                  - key
                                description: The Secret entry that holds an API token.
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                          akamai:
                            description: Akamai Edge DNS.
                            type: object
                            required:
                              - serviceConsumerDomain
                              - accessTokenSecretRef
                              - clientTokenSecretRef
                              - clientSecretSecretRef
                            properties:
                              serviceConsumerDomain:
                                type: string
                                minLength: 1
                                description: The host of the API client.
                              accessTokenSecretRef:
                                type: object
                                required:
                                  - name
                                  - key
                                description: The Secret entry that holds the access token.
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                              clientTokenSecretRef:
                                type: object
                                required:
                                  - name
                                  - key
                                description: The Secret entry that holds the client token.
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                              clientSecretSecretRef:
                                type: object
                                required:
                                  - name
                                  - key
                                description: The Secret entry that holds the client secret.
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                          acmeDNS:
                            description: An acme-dns server.
                            type: object
                            required:
                              - host
                              - accountSecretRef
                            properties:
                              host:
                                type: string
                                minLength: 1
                                description: The URL of the acme-dns server.
                              accountSecretRef:
                                type: object
                                required:
                                  - name
                                  - key
                                description: The Secret entry that holds the accounts, as JSON by domain.
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    description: The Secret's name.
                                  key:
                                    type: string
                                    minLength: 1
                                    description: The entry of the Secret.
                          webhook:
                            description: A cert-manager DNS webhook, reached through the API server.
                            type: object
                            required:
                              - groupName
                              - solverName
                            properties:
                              groupName:
                                type: string
                                minLength: 1
                                description: The API group that the webhook serves.
                              solverName:
                                type: string
                                minLength: 1
                                description: The solver's name within that group.
                              config:
                                description: Settings that are passed to the webhook as they are.
                                x-kubernetes-preserve-unknown-fields: true
                          cnameStrategy:
                            description: "`Follow` puts the record where a CNAME at `_acme-challenge` leads. The default is `None`."
                            type: string
                            enum:
                              - None
                              - Follow
                      waitInsteadOfSelfCheck:
                        description: Skips the check that the answer can be reached, and waits this long before telling the CA.
                        type: string
                        maxLength: 64
                        x-kubernetes-validations:
                          - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                            message: must be a duration in h, m or s, such as 2160h for 90 days
                          - rule: '!self.startsWith("-")'
                            message: must not be negative
              status:
                type: object
                description: How far the proof has come.
                properties:
                  state:
                    description: The challenge's state.
                    type: string
                    enum:
                      - valid
                      - ready
                      - pending
                      - processing
                      - invalid
                      - expired
                      - errored
                  reason:
                    description: Why it is in that state.
                    type: string
                  processing:
                    description: Whether it is being worked on.
                    type: boolean
                  presented:
                    description: Whether the answer has been put in place. It may not be visible yet.
                    type: boolean
                  presentedAt:
                    description: When the answer was put in place.
                    type: string
                    format: date-time
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: bundles.trust.cert-manager.io
  spec:
    group: trust.cert-manager.io
    scope: Cluster
    names:
      kind: Bundle
      listKind: BundleList
      plural: bundles
      singular: bundle
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: ConfigMap Target
            type: string
            jsonPath: .spec.target.configMap.key
          - name: Secret Target
            type: string
            jsonPath: .spec.target.secret.key
          - name: Synced
            type: string
            jsonPath: .status.conditions[?(@.type == "Synced")].status
          - name: Reason
            type: string
            jsonPath: .status.conditions[?(@.type == "Synced")].reason
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            description: Gathers roots from several sources into one ConfigMap or Secret in each namespace.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - sources
                description: What to trust, and where.
                properties:
                  sources:
                    minItems: 1
                    maxItems: 100
                    type: array
                    description: Where the certificates come from.
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      x-kubernetes-validations:
                        - rule: "((has(self.configMap) ? 1 : 0) + (has(self.secret) ? 1 : 0) + (has(self.inLine) ? 1 : 0) + (has(self.useDefaultCAs) ? 1 : 0) == 1)"
                          message: must have exactly one of configMap, secret, inLine, useDefaultCAs
                      properties:
                        configMap:
                          description: ConfigMaps of the trust namespace.
                          type: object
                          x-kubernetes-validations:
                            - rule: "((has(self.name) ? 1 : 0) + (has(self.selector) ? 1 : 0) == 1)"
                              message: must have exactly one of name, selector
                            - rule: has(self.key) != (has(self.includeAllKeys) && self.includeAllKeys)
                              message: "must have either key or includeAllKeys: true"
                          properties:
                            name:
                              description: One object, by name.
                              type: string
                              minLength: 1
                              maxLength: 253
                            selector:
                              description: Every object with these labels. There may be none.
                              type: object
                              x-kubernetes-map-type: atomic
                              properties:
                                matchLabels:
                                  description: Labels that must have these values.
                                  type: object
                                  additionalProperties:
                                    type: string
                                matchExpressions:
                                  description: Tests that must all hold.
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items:
                                    type: object
                                    required:
                                      - key
                                      - operator
                                    properties:
                                      key:
                                        type: string
                                        minLength: 1
                                        description: The label.
                                      operator:
                                        type: string
                                        enum:
                                          - In
                                          - NotIn
                                          - Exists
                                          - DoesNotExist
                                        description: How the label is tested.
                                      values:
                                        description: The values for `In` and `NotIn`.
                                        type: array
                                        x-kubernetes-list-type: atomic
                                        items:
                                          type: string
                            key:
                              description: The entry that holds the certificates, in PEM.
                              type: string
                              minLength: 1
                              maxLength: 253
                            includeAllKeys:
                              description: Takes every entry that holds PEM. Not for `kubernetes.io/tls` Secrets.
                              type: boolean
                        secret:
                          description: Secrets of the trust namespace.
                          type: object
                          x-kubernetes-validations:
                            - rule: "((has(self.name) ? 1 : 0) + (has(self.selector) ? 1 : 0) == 1)"
                              message: must have exactly one of name, selector
                            - rule: has(self.key) != (has(self.includeAllKeys) && self.includeAllKeys)
                              message: "must have either key or includeAllKeys: true"
                          properties:
                            name:
                              description: One object, by name.
                              type: string
                              minLength: 1
                              maxLength: 253
                            selector:
                              description: Every object with these labels. There may be none.
                              type: object
                              x-kubernetes-map-type: atomic
                              properties:
                                matchLabels:
                                  description: Labels that must have these values.
                                  type: object
                                  additionalProperties:
                                    type: string
                                matchExpressions:
                                  description: Tests that must all hold.
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items:
                                    type: object
                                    required:
                                      - key
                                      - operator
                                    properties:
                                      key:
                                        type: string
                                        minLength: 1
                                        description: The label.
                                      operator:
                                        type: string
                                        enum:
                                          - In
                                          - NotIn
                                          - Exists
                                          - DoesNotExist
                                        description: How the label is tested.
                                      values:
                                        description: The values for `In` and `NotIn`.
                                        type: array
                                        x-kubernetes-list-type: atomic
                                        items:
                                          type: string
                            key:
                              description: The entry that holds the certificates, in PEM.
                              type: string
                              minLength: 1
                              maxLength: 253
                            includeAllKeys:
                              description: Takes every entry that holds PEM. Not for `kubernetes.io/tls` Secrets.
                              type: boolean
                        inLine:
                          description: Certificates in PEM.
                          type: string
                          minLength: 1
                          maxLength: 1048576
                        useDefaultCAs:
                          description: "The public roots: Node's own list, or that of `--default-package-location`."
                          type: boolean
                  target:
                    description: Where they go.
                    type: object
                    x-kubernetes-validations:
                      - rule: has(self.configMap) || has(self.secret)
                        message: must have configMap, secret or both
                    properties:
                      configMap:
                        description: A ConfigMap, named as the Bundle is.
                        type: object
                        required:
                          - key
                        properties:
                          key:
                            type: string
                            minLength: 1
                            maxLength: 253
                            x-kubernetes-validations:
                              - rule: self.matches(r"^[-._a-zA-Z0-9]+$")
                                message: must be letters, digits, '-', '_' and '.'
                            description: The entry that gets the certificates, in PEM.
                          metadata:
                            description: Metadata for each target.
                            type: object
                            properties:
                              labels:
                                description: Labels for each target.
                                type: object
                                additionalProperties:
                                  type: string
                              annotations:
                                description: Annotations for each target.
                                type: object
                                additionalProperties:
                                  type: string
                      secret:
                        description: A Secret, named as the Bundle is.
                        type: object
                        required:
                          - key
                        properties:
                          key:
                            type: string
                            minLength: 1
                            maxLength: 253
                            x-kubernetes-validations:
                              - rule: self.matches(r"^[-._a-zA-Z0-9]+$")
                                message: must be letters, digits, '-', '_' and '.'
                            description: The entry that gets the certificates, in PEM.
                          metadata:
                            description: Metadata for each target.
                            type: object
                            properties:
                              labels:
                                description: Labels for each target.
                                type: object
                                additionalProperties:
                                  type: string
                              annotations:
                                description: Annotations for each target.
                                type: object
                                additionalProperties:
                                  type: string
                      additionalFormats:
                        description: Truststores to put beside the PEM.
                        type: object
                        x-kubernetes-validations:
                          - rule: has(self.jks) || has(self.pkcs12)
                            message: must have jks, pkcs12 or both
                        properties:
                          jks:
                            description: A Java truststore.
                            type: object
                            required:
                              - key
                            properties:
                              key:
                                type: string
                                minLength: 1
                                maxLength: 253
                                x-kubernetes-validations:
                                  - rule: self.matches(r"^[-._a-zA-Z0-9]+$")
                                    message: must be letters, digits, '-', '_' and '.'
                                description: The entry that gets the truststore.
                              password:
                                default: changeit
                                description: Its password.
                                type: string
                                minLength: 1
                                maxLength: 128
                          pkcs12:
                            description: A PKCS#12 truststore.
                            type: object
                            required:
                              - key
                            properties:
                              key:
                                type: string
                                minLength: 1
                                maxLength: 253
                                x-kubernetes-validations:
                                  - rule: self.matches(r"^[-._a-zA-Z0-9]+$")
                                    message: must be letters, digits, '-', '_' and '.'
                                description: The entry that gets the truststore.
                              password:
                                default: ""
                                description: Its password. Without one, it is not encrypted.
                                type: string
                                maxLength: 128
                              profile:
                                description: The ciphers that go with a password. `LegacyRC2` unless given.
                                type: string
                                enum:
                                  - LegacyRC2
                                  - LegacyDES
                                  - Modern2023
                      namespaceSelector:
                        description: The namespaces that get it. All unless given.
                        type: object
                        x-kubernetes-map-type: atomic
                        properties:
                          matchLabels:
                            description: Labels that must have these values.
                            type: object
                            additionalProperties:
                              type: string
                          matchExpressions:
                            description: Tests that must all hold.
                            type: array
                            x-kubernetes-list-type: atomic
                            items:
                              type: object
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                  minLength: 1
                                  description: The label.
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                  description: How the label is tested.
                                values:
                                  description: The values for `In` and `NotIn`.
                                  type: array
                                  x-kubernetes-list-type: atomic
                                  items:
                                    type: string
              status:
                type: object
                description: How far it has come.
                properties:
                  conditions:
                    description: "`Synced`: whether every target is up to date."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        observedGeneration:
                          description: The `metadata.generation` that the condition speaks of.
                          type: integer
                          format: int64
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
                  defaultCAVersion:
                    description: Which list of public roots is in the targets.
                    type: string
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: secretsyncs.certloom.dev
  spec:
    group: certloom.dev
    scope: Cluster
    names:
      kind: SecretSync
      listKind: SecretSyncList
      plural: secretsyncs
      singular: secretsync
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: Ready
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].status
          - name: Copies
            type: integer
            jsonPath: .status.copies
          - name: Status
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].message
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            description: Keeps copies of Secrets in the namespaces where they are needed.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                x-kubernetes-validations:
                  - rule: "((has(self.targetNamespace) ? 1 : 0) + (has(self.secret) ? 1 : 0) == 1)"
                    message: must have exactly one of targetNamespace, secret
                  - rule: "!has(self.ingressClassNames) || has(self.targetNamespace)"
                    message: needs spec.targetNamespace beside it
                    fieldPath: .ingressClassNames
                  - rule: "!has(self.gatewayClassNames) || has(self.targetNamespace)"
                    message: needs spec.targetNamespace beside it
                    fieldPath: .gatewayClassNames
                  - rule: "!has(self.defaultSecret) || has(self.targetNamespace)"
                    message: needs spec.targetNamespace beside it
                    fieldPath: .defaultSecret
                  - rule: "!has(self.naming) || has(self.targetNamespace)"
                    message: needs spec.targetNamespace beside it
                    fieldPath: .naming
                  - rule: "!has(self.secret) || has(self.namespaceSelector)"
                    message: needs spec.namespaceSelector beside it
                    fieldPath: .secret
                  - rule: "!has(self.namespaceSelector) || has(self.secret)"
                    message: needs spec.secret beside it
                    fieldPath: .namespaceSelector
                  - rule: "!has(self.targetNamespace) || has(self.ingressClassNames) || has(self.gatewayClassNames) || has(self.defaultSecret)"
                    message: needs one of ingressClassNames, gatewayClassNames, defaultSecret beside it
                    fieldPath: .targetNamespace
                description: Either gathers the Secrets that some proxies need, or spreads one Secret.
                properties:
                  targetNamespace:
                    description: "To gather: the namespace that gets the copies."
                    type: string
                    maxLength: 63
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
                        message: must be lower-case letters, digits and '-', with a letter or digit at each end
                  ingressClassNames:
                    description: "To gather: the TLS Secrets of the Ingresses of these classes."
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                  gatewayClassNames:
                    description: "To gather: the TLS Secrets of the Gateways of these classes."
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                  defaultSecret:
                    description: "To gather: a Secret to copy whether referred to or not."
                    type: object
                    required:
                      - namespace
                      - name
                    properties:
                      namespace:
                        type: string
                        maxLength: 63
                        x-kubernetes-validations:
                          - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
                            message: must be lower-case letters, digits and '-', with a letter or digit at each end
                        description: The Secret's namespace.
                      name:
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                          - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                            message: must be lower-case letters, digits, '-' and '.', with a letter or digit at each end
                        description: The Secret's name.
                  naming:
                    description: "To gather: `Unique`, the default, names a copy `NAMESPACE.NAME`. `Cilium` names and labels it as Cilium 1.16 does."
                    type: string
                    enum:
                      - Unique
                      - Cilium
                  secret:
                    description: "To spread: the Secret to copy, under its own name."
                    type: object
                    required:
                      - namespace
                      - name
                    properties:
                      namespace:
                        type: string
                        maxLength: 63
                        x-kubernetes-validations:
                          - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")
                            message: must be lower-case letters, digits and '-', with a letter or digit at each end
                        description: The Secret's namespace.
                      name:
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                          - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                            message: must be lower-case letters, digits, '-' and '.', with a letter or digit at each end
                        description: The Secret's name.
                  namespaceSelector:
                    description: "To spread: the namespaces that get a copy. `{}` is all of them."
                    type: object
                    x-kubernetes-map-type: atomic
                    properties:
                      matchLabels:
                        description: Labels that must have these values.
                        type: object
                        additionalProperties:
                          type: string
                      matchExpressions:
                        description: Tests that must all hold.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          required:
                            - key
                            - operator
                          properties:
                            key:
                              type: string
                              minLength: 1
                              description: The label.
                            operator:
                              type: string
                              enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                              description: How the label is tested.
                            values:
                              description: The values for `In` and `NotIn`.
                              type: array
                              x-kubernetes-list-type: atomic
                              items:
                                type: string
                  keys:
                    description: The keys to copy, such as `ca.crt`. Without it, all are copied.
                    minItems: 1
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
                      minLength: 1
                      maxLength: 253
              status:
                type: object
                description: What has been copied, and what has not.
                properties:
                  conditions:
                    description: "`Ready`: whether every copy that can be made is made."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        observedGeneration:
                          description: The `metadata.generation` that the condition speaks of.
                          type: integer
                          format: int64
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
                  copies:
                    description: How many copies are up to date.
                    type: integer
                  conflicts:
                    description: "Copies whose name is taken: the first 50."
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required:
                        - source
                        - copy
                        - message
                      properties:
                        source:
                          type: string
                          description: The Secret that was to be copied, as `NAMESPACE/NAME`.
                        copy:
                          type: string
                          description: Where its copy would be, as `NAMESPACE/NAME`.
                        message:
                          type: string
                          description: What is in the way.
                  failures:
                    description: "Copies that failed for another reason: the first 50."
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required:
                        - source
                        - copy
                        - message
                      properties:
                        source:
                          type: string
                          description: The Secret that was to be copied, as `NAMESPACE/NAME`.
                        copy:
                          type: string
                          description: Where its copy would be, as `NAMESPACE/NAME`.
                        message:
                          type: string
                          description: What is in the way.
                  missing:
                    description: "Secrets that are asked for and do not exist: the first 50."
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: string
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: historybatches.certloom.dev
  spec:
    group: certloom.dev
    scope: Cluster
    names:
      kind: HistoryBatch
      listKind: HistoryBatchList
      plural: historybatches
      singular: historybatch
    versions:
      - name: v1alpha1
        served: true
        storage: true
        additionalPrinterColumns:
          - name: Entries
            type: string
            jsonPath: .metadata.annotations.certloom\.dev/entries
          - name: Last Expiry
            type: string
            jsonPath: .metadata.annotations.certloom\.dev/last-expiry
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            description: Some entries of the record of issued certificates and denied requests. The operator writes it, and `certloom history` reads it.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - entries
                x-kubernetes-validations:
                  - rule: self.entries == oldSelf.entries
                    message: cannot be changed
                description: The entries. They cannot be changed.
                properties:
                  entries:
                    type: string
                    description: A JSON list of entries, compressed with gzip, as base64.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: certificaterevocations.certloom.dev
  spec:
    group: certloom.dev
    scope: Namespaced
    names:
      kind: CertificateRevocation
      listKind: CertificateRevocationList
      plural: certificaterevocations
      singular: certificaterevocation
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: Ready
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].status
          - name: Reason
            type: string
            jsonPath: .spec.reason
          - name: Revoked
            type: integer
            jsonPath: .status.revoked
          - name: Status
            type: string
            jsonPath: .status.conditions[?(@.type == "Ready")].message
            priority: 1
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            description: Revokes certificates that were issued to its namespace, and replaces those in use. Deleting it undoes nothing.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - reason
                x-kubernetes-validations:
                  - rule: "((has(self.certificateName) ? 1 : 0) + (has(self.secretName) ? 1 : 0) + (has(self.serial) ? 1 : 0) + (has(self.pem) ? 1 : 0) + (has(self.all) ? 1 : 0) == 1)"
                    message: must have exactly one of certificateName, secretName, serial, pem, all
                  - rule: "!has(self.all) || self.all"
                    message: must be true, or be left out
                    fieldPath: .all
                description: What to revoke. Each change of it is acted on once, as a revocation of its own.
                properties:
                  certificateName:
                    description: A Certificate. Every unexpired certificate for its present key is revoked.
                    type: string
                    maxLength: 253
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                        message: must be lower-case letters, digits, '-' and '.', with a letter or digit at each end
                  secretName:
                    description: The same, for the key in a Secret.
                    type: string
                    maxLength: 253
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$")
                        message: must be lower-case letters, digits, '-' and '.', with a letter or digit at each end
                  serial:
                    description: The serial number of a certificate that is in the history, in hexadecimal.
                    type: string
                    maxLength: 200
                    x-kubernetes-validations:
                      - rule: self.matches(r"^(0x)?[0-9a-fA-F][0-9a-fA-F:]*$")
                        message: must be hexadecimal, such as 4f:1a:09
                  pem:
                    description: A certificate, as PEM.
                    type: string
                    maxLength: 65536
                  all:
                    description: With `true`, every unexpired certificate of this namespace.
                    type: boolean
                  issuerRef:
                    description: Who issued a certificate that is not in the history, if its Secret does not say.
                    type: object
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: '!has(self.kind) || self.kind in ["", "Issuer", "ClusterIssuer"] || (has(self.group) && !(self.group in ["", "cert-manager.io"]))'
                        message: must be Issuer or ClusterIssuer; for an external issuer, set spec.issuerRef.group too
                        fieldPath: .kind
                    properties:
                      name:
                        type: string
                        minLength: 1
                        description: The issuer's name. An Issuer must be in the same namespace.
                      kind:
                        description: "`Issuer` (the default), `ClusterIssuer`, or the kind of an external issuer."
                        type: string
                      group:
                        description: The API group of an external issuer. The default is `cert-manager.io`.
                        type: string
                  reason:
                    type: string
                    enum:
                      - unspecified
                      - keyCompromise
                      - cACompromise
                      - affiliationChanged
                      - superseded
                      - cessationOfOperation
                      - privilegeWithdrawn
                    description: Why. With `keyCompromise` or `cACompromise`, all certificates for the key are revoked, and it is never certified again.
                  immediate:
                    description: Revoke first, without waiting for the new certificate.
                    type: boolean
                  maxWait:
                    description: The longest wait for the new certificate to be served, up to a day. The default is `5m`.
                    type: string
                    maxLength: 64
                    x-kubernetes-validations:
                      - rule: self.matches(r"^[-+]?(?:0|(?:([0-9]+(?:[.][0-9]*)?|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$")
                        message: must be a duration in h, m or s, such as 2160h for 90 days
              status:
                type: object
                description: How far the revocation has come.
                properties:
                  conditions:
                    description: "`Ready`: all is revoked, and replaced where it was in use. `Working` is the reason until then."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        observedGeneration:
                          description: The `metadata.generation` that the condition speaks of.
                          type: integer
                          format: int64
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
                  total:
                    description: How many certificates are to be revoked.
                    type: integer
                  revoked:
                    description: How many of them are.
                    type: integer
                  withoutHistory:
                    description: The history could not be read, so only what was at hand is revoked.
                    type: boolean
                  certificates:
                    description: The first 100, with those not yet revoked first.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required:
                        - serial
                        - state
                        - message
                      properties:
                        serial:
                          type: string
                          description: The serial number, in hexadecimal.
                        state:
                          type: string
                          enum:
                            - Waiting
                            - Revoked
                            - Failed
                          description: "`Failed`: its issuer refused, or cannot revoke."
                        message:
                          type: string
                          description: What was done, or what is in the way.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: revocationrequests.certloom.dev
  spec:
    group: certloom.dev
    scope: Namespaced
    names:
      kind: RevocationRequest
      listKind: RevocationRequestList
      plural: revocationrequests
      singular: revocationrequest
    versions:
      - name: v1alpha1
        served: true
        storage: true
        subresources:
          status: {}
        additionalPrinterColumns:
          - name: Serial
            type: string
            jsonPath: .spec.serial
          - name: Replaced
            type: string
            jsonPath: .status.conditions[?(@.type == "Replaced")].status
          - name: Revoked
            type: string
            jsonPath: .status.conditions[?(@.type == "Revoked")].status
          - name: Age
            type: date
            jsonPath: .metadata.creationTimestamp
        schema:
          openAPIV3Schema:
            description: Asks an issuer to revoke one certificate. The operator makes it, in the cluster resource namespace, for a CertificateRevocation.
            type: object
            required:
              - spec
            properties:
              apiVersion:
                type: string
              kind:
                type: string
              metadata:
                type: object
              spec:
                type: object
                required:
                  - issuerRef
                  - serial
                  - notAfter
                  - publicKeySha256
                  - reason
                  - waitUntil
                description: The certificate to revoke.
                properties:
                  namespace:
                    description: The namespace that the certificate was issued to, and that of a namespaced issuer.
                    type: string
                  issuerRef:
                    type: object
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: '!has(self.kind) || self.kind in ["", "Issuer", "ClusterIssuer"] || (has(self.group) && !(self.group in ["", "cert-manager.io"]))'
                        message: must be Issuer or ClusterIssuer; for an external issuer, set spec.issuerRef.group too
                        fieldPath: .kind
                    description: The issuer of the certificate.
                    properties:
                      name:
                        type: string
                        minLength: 1
                        description: The issuer's name. An Issuer must be in the same namespace.
                      kind:
                        description: "`Issuer` (the default), `ClusterIssuer`, or the kind of an external issuer."
                        type: string
                      group:
                        description: The API group of an external issuer. The default is `cert-manager.io`.
                        type: string
                  serial:
                    type: string
                    minLength: 1
                    description: Its serial number, in hexadecimal.
                  notAfter:
                    type: string
                    format: date-time
                    description: When it expires.
                  publicKeySha256:
                    type: string
                    minLength: 1
                    description: The SHA-256 of its public key.
                  caPublicKeySha256:
                    description: The same of the CA's key, if the history shows that a CA of Certloom signed it.
                    type: string
                  pem:
                    description: Otherwise the certificate, for its issuer to revoke.
                    type: string
                  reason:
                    type: string
                    enum:
                      - unspecified
                      - keyCompromise
                      - cACompromise
                      - affiliationChanged
                      - superseded
                      - cessationOfOperation
                      - privilegeWithdrawn
                    description: Why it is revoked.
                  barsKey:
                    description: Whether its key is never to be certified again.
                    type: boolean
                  replace:
                    description: The Certificates that need a new key.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required:
                        - name
                      properties:
                        namespace:
                          description: Its namespace.
                          type: string
                        name:
                          type: string
                          minLength: 1
                          description: Its name.
                  immediate:
                    description: Whether it is revoked without waiting for that.
                    type: boolean
                  waitUntil:
                    type: string
                    format: date-time
                    description: When the wait for the new certificates ends.
                  revocation:
                    description: The CertificateRevocation that asked for it.
                    type: object
                    required:
                      - name
                      - id
                    properties:
                      namespace:
                        description: Its namespace.
                        type: string
                      name:
                        type: string
                        minLength: 1
                        description: Its name.
                      id:
                        type: string
                        minLength: 1
                        description: Its uid and generation.
              status:
                type: object
                description: How far it has come.
                properties:
                  conditions:
                    description: "`Replaced`, which the operator writes, and `Revoked`, which is the issuer's answer."
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys:
                      - type
                    items:
                      type: object
                      required:
                        - type
                        - status
                      properties:
                        type:
                          type: string
                          description: What the condition is about.
                        status:
                          type: string
                          enum:
                            - "True"
                            - "False"
                            - Unknown
                          description: Whether it holds.
                        reason:
                          description: The cause, as one word for programs.
                          type: string
                        message:
                          description: The cause, for people.
                          type: string
                        observedGeneration:
                          description: The `metadata.generation` that the condition speaks of.
                          type: integer
                          format: int64
                        lastTransitionTime:
                          description: When `status` last changed.
                          type: string
                          format: date-time
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: certloom-request-requester
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
        - apiGroups:
            - cert-manager.io
          apiVersions:
            - v1
          operations:
            - CREATE
          resources:
            - certificaterequests
    validations:
      - expression: "!has(object.spec.username) || (has(request.userInfo.username) && object.spec.username == request.userInfo.username)"
        message: spec.username must be left out, or be that of the user who creates the request
        reason: Forbidden
      - expression: "!has(object.spec.uid) || (has(request.userInfo.uid) && object.spec.uid == request.userInfo.uid)"
        message: spec.uid must be left out, or be that of the user who creates the request
        reason: Forbidden
      - expression: "!has(object.spec.groups) || (has(request.userInfo.groups) && object.spec.groups == request.userInfo.groups)"
        message: spec.groups must be left out, or be that of the user who creates the request
        reason: Forbidden
      - expression: "!has(object.spec.extra) || (has(request.userInfo.extra) && object.spec.extra == request.userInfo.extra)"
        message: spec.extra must be left out, or be that of the user who creates the request
        reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: certloom-request-requester
  spec:
    policyName: certloom-request-requester
    validationActions:
      - Deny
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: certloom-request-spec
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
        - apiGroups:
            - cert-manager.io
          apiVersions:
            - v1
          operations:
            - UPDATE
          resources:
            - certificaterequests
    validations:
      - expression: object.spec == oldObject.spec
        message: "spec cannot change once the request exists: create another request"
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: certloom-request-spec
  spec:
    policyName: certloom-request-spec
    validationActions:
      - Deny
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: certloom-request-approval
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
        - apiGroups:
            - cert-manager.io
          apiVersions:
            - v1
          operations:
            - UPDATE
          resources:
            - certificaterequests/status
    variables:
      - name: before
        expression: oldObject.?status.?conditions.orValue([]).filter(c, c.type in ['Approved', 'Denied'])
      - name: after
        expression: object.?status.?conditions.orValue([]).filter(c, c.type in ['Approved', 'Denied'])
      - name: decider
        expression: object.?status.?conditions.orValue([]).filter(c, c.type == 'certloom.dev/DecidedBy').map(c, c.?reason.orValue(''))
      - name: kind
        expression: object.spec.issuerRef.?kind.orValue('')
      - name: group
        expression: object.spec.issuerRef.?group.orValue('')
      - name: signers
        expression: "(variables.kind == '' ? 'issuer' : variables.kind.lowerAscii()) + 's.' + (variables.group == '' ? 'cert-manager.io' : variables.group) + '/'"
      - name: signer
        expression: "variables.signers + (variables.kind.contains('Cluster') ? '' : request.namespace + '.') + object.spec.issuerRef.name"
    validations:
      - expression: size(variables.before) == 0 || variables.after == variables.before
        message: "status.conditions: the request is already approved or denied, and that is final"
        reason: Forbidden
      - expression: size(variables.before) > 0 || size(variables.after) == 0 || (size(variables.after) == 1 && variables.after[0].status == 'True')
        message: status.conditions may hold either Approved or Denied, with status "True"
      - expression: "size(variables.before) == 0 && size(variables.after) > 0 ? variables.decider.all(d, d.startsWith('policy:') || d == 'user:' + request.userInfo.username) : variables.decider == oldObject.?status.?conditions.orValue([]).filter(c, c.type == 'certloom.dev/DecidedBy').map(c, c.?reason.orValue(''))"
        message: the condition certloom.dev/DecidedBy is set only together with the decision, and may name no other user
        reason: Forbidden
      - expression: size(variables.before) > 0 || size(variables.after) == 0 || authorizer.group('cert-manager.io').resource('signers').name(variables.signers + '*').check('approve').allowed() || authorizer.group('cert-manager.io').resource('signers').name(variables.signer).check('approve').allowed()
        messageExpression: "'approving or denying this request takes the verb approve on the resource signers.cert-manager.io named ' + variables.signer"
        reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: certloom-request-approval
  spec:
    policyName: certloom-request-approval
    validationActions:
      - Deny
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    name: certloom-history-deletion
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
        - apiGroups:
            - certloom.dev
          apiVersions:
            - v1alpha1
          operations:
            - DELETE
          resources:
            - historybatches
    variables:
      - name: owner
        expression: oldObject.metadata.?labels[?'certloom.dev/namespace'].orValue('')
    validations:
      - expression: request.userInfo.username.startsWith('system:serviceaccount:' + variables.owner + ':') || authorizer.group('').resource('secrets').check('delete').allowed()
        message: deleting the history of other namespaces takes the right to delete Secrets in all of them
        reason: Forbidden
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    name: certloom-history-deletion
  spec:
    policyName: certloom-history-deletion
    validationActions:
      - Deny
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicy
  metadata:
    name: certloom-request-stamp
  spec:
    failurePolicy: Fail
    reinvocationPolicy: Never
    matchConstraints:
      resourceRules:
        - apiGroups:
            - cert-manager.io
          apiVersions:
            - v1
          operations:
            - CREATE
          resources:
            - certificaterequests
    mutations:
      - patchType: JSONPatch
        jsonPatch:
          expression: 'has(object.spec) && has(request.userInfo.username) ? [JSONPatch{op: "add", path: "/spec/username", value: request.userInfo.username}] : []'
      - patchType: JSONPatch
        jsonPatch:
          expression: 'has(object.spec) && has(request.userInfo.uid) ? [JSONPatch{op: "add", path: "/spec/uid", value: request.userInfo.uid}] : []'
      - patchType: JSONPatch
        jsonPatch:
          expression: 'has(object.spec) && has(request.userInfo.groups) ? [JSONPatch{op: "add", path: "/spec/groups", value: request.userInfo.groups}] : []'
      - patchType: JSONPatch
        jsonPatch:
          expression: 'has(object.spec) && has(request.userInfo.extra) ? [JSONPatch{op: "add", path: "/spec/extra", value: request.userInfo.extra}] : []'
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingAdmissionPolicyBinding
  metadata:
    name: certloom-request-stamp
  spec:
    policyName: certloom-request-stamp

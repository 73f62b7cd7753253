import { parseArgs } from "node:util";
import { issuerCrds, runIssuer } from "certloom/issuer-sdk";
import { httpIssuer } from "./issuer.js";

const { values } = parseArgs({
  options: {
    crds: { type: "boolean" },
    kubeconfig: { type: "string" },
    state: { type: "string" },
    listen: { type: "string" },
  },
});

if (values.crds) console.log(issuerCrds(httpIssuer.kinds));
else await runIssuer({ ...httpIssuer, ...values });

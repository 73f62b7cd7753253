import { expect, it } from "vitest";
import { run, startCluster, tempDir, tryRun } from "../harness/index.js";
import { pasted, shellBlocks } from "./blocks.js";

/** The pages use fixed ports, so each gets a network of its own. */
function runAlone(blocks: string[]): Promise<string> {
  const { script, options } = pasted(["ip link set lo up", ...blocks]);
  return run("unshare", ["--net", "bash", script], options);
}

it("the tutorial leads to HTTPS, a renewal and a rotation", async () => {
  const printed = await runAlone(shellBlocks("docs/tutorial.md"));
  expect(printed.match(/^hello$/gm)).toHaveLength(2);
  expect(printed).toMatch(/^serial=\w+ became serial=\w+$/m);
  expect(printed).toMatch(/^Done: .*\nhello\nThe old CA is no longer in use$/m);
});

it("the README's block for a folder serves HTTPS", async () => {
  expect(await runAlone(shellBlocks("README.md", "Try it in a folder").slice(1))).toMatch(/^hello\n.*web/m);
});

it("the README's trial works, and the install page's commands work after it", async () => {
  const cluster = await startCluster({ crds: false });
  const install = (heading) =>
    shellBlocks("docs/guides/install.md", heading).filter((block) => !block.startsWith("docker"));
  // There is no kubelet, so the trial's operator goes on in the place of the chart's Pods.
  const blocks = [
    ...shellBlocks("README.md", "Try it on a cluster"),
    ...["On a cluster", "The ingress controller", "One namespace"].flatMap(install),
  ];
  const { script, options } = pasted(blocks, { KUBECONFIG: cluster.kubeconfig, KUBECACHEDIR: tempDir() });

  expect(await run("bash", [script], options)).toMatch(/^default +web +True/m);
  const crd = await cluster.send(
    "GET",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/certificates.cert-manager.io",
  );
  expect(crd.metadata.annotations["meta.helm.sh/release-name"]).toBe("certloom");

  const second = await tryRun("helm", ["install", "other", "deploy/chart", "--take-ownership"], options);
  expect(second.stderr).toContain("The CRDs belong to cert-manager or to another release");
});

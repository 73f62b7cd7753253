import { dashboardKinds } from "../../src/insight/dashboard/views.js";
import { createLog } from "../../src/runtime/log.js";
import { openFolderStore } from "../../src/store/folder/folder-store.js";
import { makeFolder, onCleanup, startCertloom } from "../harness/index.js";
import { certificate, issuer } from "./objects.js";

/** Starts `certloom dashboard` on a state folder. */
export async function startDashboard({ state }) {
  const program = startCertloom(["dashboard", "--state", state, "--listen", "127.0.0.1:0"]);
  await program.waitForOutput("Ctrl+C", { timeout: 120_000 });
  return { program, url: /http:\S+/.exec(program.stdout)[0] };
}

/** A state folder, held by this process, with the Certificates `site-0000` and onwards and no controller. */
export async function crowdedFolder(count) {
  const names = Array.from({ length: count }, (_, index) => `site-${String(index).padStart(4, "0")}`);
  const items = [issuer("ca", { selfSigned: {} }), ...names.map((name) => certificate(name))];
  const { manifests, state } = makeFolder({
    "all.json": JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  });
  const store = await openFolderStore({
    manifests,
    state,
    kinds: dashboardKinds,
    log: createLog("error"),
    watch: false,
  });
  onCleanup(() => store.close());
  return { store, state };
}

import { dashboardKinds } from "../../src/insight/dashboard/views.js";
import { createLog } from "../../src/runtime/log.js";
import { openFolderStore } from "../../src/store/folder/folder-store.js";
import { type Manifest, makeFolder, onCleanup, startCertloom } from "../harness/index.js";
import { certificate, issuer } from "./objects.js";

/** Starts `certloom dashboard` with these flags. */
export async function startPage(...flags: string[]) {
  const program = startCertloom(["dashboard", "--listen", "127.0.0.1:0", ...flags]);
  await program.waitForOutput("Ctrl+C", { timeout: 120_000 });
  return { program, url: /http:\S+/.exec(program.stdout)[0] };
}

/** Starts `certloom dashboard` on a state folder. */
export function startDashboard({ state }) {
  return startPage("--state", state);
}

/** A state folder that this process holds, with no controller. Each object gets the status that it is given with. */
export async function heldFolder(objects: readonly Manifest[]) {
  const items = objects.map(({ status: _, ...object }) => object);
  const folder = makeFolder({ "all.json": JSON.stringify({ apiVersion: "v1", kind: "List", items }) });
  const { manifests, state } = folder;
  const store = await openFolderStore({
    manifests,
    state,
    kinds: dashboardKinds,
    log: createLog("error"),
    watch: false,
  });
  onCleanup(() => store.close());

  const setStatus = ({ kind, metadata, status }: Manifest) => {
    const found = dashboardKinds.find((each) => each.kind === kind);
    const ref = {
      namespace: found.namespaced ? (metadata.namespace ?? "default") : undefined,
      name: metadata.name,
    };
    return store.patch(found, ref, { status }, { subresource: "status" });
  };
  for (const object of objects) if (object.status) await setStatus(object);
  return { folder, store, state, setStatus };
}

/** Such a folder with the Certificates `site-0000` and onwards. */
export function crowdedFolder(count) {
  const names = Array.from({ length: count }, (_, index) => `site-${String(index).padStart(4, "0")}`);
  return heldFolder([issuer("ca", { selfSigned: {} }), ...names.map((name) => certificate(name))]);
}

/** Opens the page in a browser or in one of its contexts, and waits until it is connected. */
export async function openPage(browser, address, options = undefined) {
  const page = await browser.newPage(options);
  const [requests, errors] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  await page.goto(address);
  const says = (word) => page.locator("#connection", { hasText: word }).waitFor({ timeout: 60_000 });
  await says(/Live|Operator stopped/);
  return {
    page,
    requests,
    errors,
    /** Waits for the word that tells whether the page is current. */
    says,
    names: () => page.locator("[role=option] b").allTextContents(),
    row: (pattern) => page.getByRole("option", { name: pattern }),
  };
}

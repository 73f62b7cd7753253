import { announce, byId, element, keyOf } from "./elements.browser.js";

const LAST_KNOWN = "The list shows what was last known.";
const WHY_NOT_RUNNING = {
  idle: "certloom local is not running on this state folder, so nothing is renewed.",
  down: "No replica of the operator holds its Lease, so nothing is renewed.",
};

let shownRotations;

/** Shows what is above the list: the scope, whether all is current, and rotations. */
export function showHeading({ namespace, outage, operator, rotations }) {
  announce("scope", namespace ? `namespace ${namespace}` : "all namespaces");
  if (outage)
    showConnection("Out of date", `The cluster or state folder cannot be read: ${outage}. ${LAST_KNOWN}`);
  else if (operator in WHY_NOT_RUNNING) showConnection("Operator stopped", WHY_NOT_RUNNING[operator]);
  else showConnection("Live");

  if (JSON.stringify(rotations) === shownRotations) return;
  shownRotations = JSON.stringify(rotations);
  byId("rotations").hidden = rotations.length === 0;
  byId("rotations").replaceChildren(...rotations.map(rotationLine));
}

/** Says that the program behind the page is gone. */
export function showDisconnected() {
  showConnection("Disconnected", `certloom dashboard does not answer. ${LAST_KNOWN}`);
}

function showConnection(word, trouble = "") {
  byId("connection").className = trouble ? "broken" : "ok";
  byId("outage").hidden = !trouble;
  announce("connection", word);
  announce("outage", trouble);
}

function rotationLine(rotation) {
  return element(
    "p",
    "rotation",
    element("b", "", `CA rotation of ${rotation.kind} ${keyOf(rotation)}`),
    element("span", rotation.step === "Blocked" ? "step broken" : "step", rotation.step),
    element("span", "", rotation.message),
  );
}

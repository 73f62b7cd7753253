import { describe, expect, it } from "vitest";
import { DAY, HOUR, MINUTE, SECOND } from "../../time/clock.js";
import { isCloseToExpiry, renewalOf } from "./renewal-time.js";
import { lifetimeAskedFor } from "./wanted.js";

const START = Date.parse("2030-01-07T12:00:00Z");
const at = (offset) => new Date(START + offset);

/** The renewal of a certificate that was issued at START, a Monday, as an offset from then. */
function renewal(
  spec,
  { lifetime = lifetimeAskedFor(spec.duration), backdated = 0, caLifetime, caKnown, ari, now = 0 } = {},
) {
  const leaf = { notBefore: at(-backdated), notAfter: at(lifetime), fingerprint: "80000000" };
  const pair = { leaf, firstToExpire: caLifetime ? { notAfter: at(caLifetime) } : leaf };
  const seen = {
    certificate: { spec, status: { acme: { ari } } },
    wanted: { duration: lifetimeAskedFor(spec.duration) },
    issuer: { caExpiry: caKnown && at(caLifetime) },
    current: { answer: { kind: "issued", chain: [leaf], at: at(0) } },
  };
  const result = renewalOf(seen, pair, at(now));
  return result && { after: result.time.getTime() - START, missesWindows: result.missesWindows ?? false };
}

const windows = (cron, windowDuration, timezone?) => ({
  renewal: { windows: [{ cron, windowDuration, timezone }] },
});
const suggesting = (start, end, checked = 0) => ({
  ari: {
    suggestedWindow: { start: at(start).toISOString(), end: at(end).toISOString() },
    lastChecked: at(checked).toISOString(),
  },
});

describe("the renewal time", () => {
  it.each([
    ["is at two thirds by default", {}, {}, 60 * DAY],
    ["follows renewBefore", { renewBefore: "240h" }, {}, 80 * DAY],
    ["follows a percentage", { duration: "3h", renewBeforePercentage: 25 }, {}, 135 * MINUTE],
    ["takes a percentage of ten years", { duration: "87600h", renewBeforePercentage: 50 }, {}, 43800 * HOUR],
    [
      "is not every 36 seconds for 99% of an hour",
      { duration: "1h", renewBeforePercentage: 99 },
      {},
      5 * MINUTE,
    ],
    ["follows the lifetime really issued", {}, { lifetime: 6 * DAY }, 4 * DAY],
    [
      "falls back to a share when the issuer's cap meets renewBefore",
      { duration: "1440h", renewBefore: "720h" },
      { lifetime: 720 * HOUR, backdated: 30 * SECOND },
      480 * HOUR,
    ],
    [
      "falls back to a share when the cap is barely above renewBefore",
      { duration: "1440h", renewBefore: "720h" },
      { lifetime: 723 * HOUR },
      482 * HOUR,
    ],
    ["is never in the past because of backdating", {}, { lifetime: 9 * MINUTE, backdated: HOUR }, 6 * MINUTE],
    ["follows a CA that expires first", {}, { caLifetime: 30 * DAY }, 20 * DAY],
    ["does not chase an unseen CA to its end", {}, { caLifetime: MINUTE }, MINUTE],
    ["comes before the end of a CA that we can see", {}, { caLifetime: MINUTE, caKnown: true }, 40 * SECOND],
    ["lies in the ACME server's window", {}, suggesting(70 * DAY, 72 * DAY), 71 * DAY],
    [
      "keeps an explicit renewBefore that is earlier than that window",
      { renewBefore: "720h" },
      suggesting(70 * DAY, 72 * DAY),
      60 * DAY,
    ],
    [
      "passes over a window that was for the certificate before",
      {},
      suggesting(-2 * DAY, -DAY, -HOUR),
      60 * DAY,
    ],
    ["stays when a window is open then", windows("0 11 * * *", "2h"), {}, 60 * DAY],
    ["moves to the first window after", windows("0 2 * * sun", "1h"), {}, 61 * DAY + 14 * HOUR],
    [
      "moves to the last window before when the next is too late",
      { renewBefore: "24h", ...windows("0 2 * * fri", "1h") },
      {},
      87 * DAY + 14 * HOUR,
    ],
    ["reads a window in its time zone", windows("0 2 * * sun", "1h", "Asia/Tokyo"), {}, 61 * DAY + 5 * HOUR],
    [
      "moves to the next window when one was missed",
      windows("0 2 * * sun", "1h"),
      { now: 63 * DAY },
      68 * DAY + 14 * HOUR,
    ],
  ])("%s", (_, spec, issued, after) => {
    expect(renewal(spec, issued)).toEqual({ after, missesWindows: false });
  });

  it("leaves the windows, and says so, when none opens before expiry", () => {
    expect(renewal({ duration: "1h", ...windows("0 12 * * *", "1m") })).toEqual({
      after: 40 * MINUTE,
      missesWindows: true,
    });
  });

  it("does not exist when renewal is disabled", () => {
    expect(renewal({ renewal: { policy: "Disabled" } })).toBeUndefined();
  });
});

it.each([
  [90 * DAY, 10 * DAY, false],
  [90 * DAY, 8 * DAY, true],
  [3 * DAY, 25 * HOUR, false],
  [3 * DAY, 23 * HOUR, true],
  [90 * DAY, -HOUR, true],
])("with a life of %d ms and %d ms left, being close to expiry is %s", (life, left, expected) => {
  const status = { notBefore: at(0).toISOString(), notAfter: at(life).toISOString() };
  expect(isCloseToExpiry({ status }, at(life - left))).toBe(expected);
  expect(isCloseToExpiry({}, at(life - left))).toBe(false);
});

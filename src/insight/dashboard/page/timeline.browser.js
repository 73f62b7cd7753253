import { element } from "./elements.browser.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const YEAR = 365 * DAY;

/** Each step gets the same width, so that an hour's certificate and a ten-year root can both be read. */
const TICKS = [
  [0, "now"],
  [HOUR, "1h"],
  [DAY, "1d"],
  [7 * DAY, "1w"],
  [30 * DAY, "30d"],
  [90 * DAY, "90d"],
  [YEAR, "1y"],
  [10 * YEAR, ""],
];

const UNITS = [
  ["year", YEAR],
  ["day", DAY],
  ["hour", HOUR],
  ["minute", MINUTE],
];
const relative = new Intl.RelativeTimeFormat("en");

/** Where on the axis a time lies that is `distance` milliseconds away, in percent. */
function position(distance) {
  const after = TICKS.findIndex(([tick]) => tick >= distance);
  if (after <= 0) return after === 0 ? 0 : 100;
  const [[from], [to]] = [TICKS[after - 1], TICKS[after]];
  return ((after - 1 + (distance - from) / (to - from)) * 100) / (TICKS.length - 1);
}

/** The labels of the axis. */
export function axisLabels() {
  return TICKS.map(([distance, text]) => {
    const label = element("span", "tick", text);
    label.style.left = `${position(distance)}%`;
    return label;
  });
}

/** A certificate's remaining life as a bar: solid until its renewal, hatched from then to its expiry. */
export function lifeBar({ expires, renewalTime }, now) {
  const track = element("span", "track");
  if (!expires) return track;

  const expiry = position(Date.parse(expires) - now);
  const renewal = renewalTime ? Math.min(expiry, position(Date.parse(renewalTime) - now)) : expiry;
  const [valid, renewing] = [element("i", "valid"), element("i", "renewing")];
  valid.style.width = `${renewal}%`;
  renewing.style.width = `${expiry - renewal}%`;
  track.title = `${renewalTime ? `Renews ${renewalTime}, expires` : "Expires"} ${expires}`;
  track.append(valid, renewing);
  return track;
}

/** `in 89 days`, in the largest unit of which there are two. */
export function fromNow(time, now) {
  const distance = Date.parse(time) - now;
  const [unit, length] = UNITS.find(([, each]) => Math.abs(distance) >= 2 * each) ?? ["second", 1000];
  return relative.format(Math.trunc(distance / length), unit);
}

const DAY = 86400;
const dates = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", ...options });
const DATE = { day: "numeric", month: "short", year: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const [dayFormat, momentFormat] = [dates(DATE), dates({ ...DATE, ...CLOCK })];

export const count = (value) => value.toLocaleString("en");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(share * 100).toFixed(share && share < 0.1 ? 1 : 0)}%`);
export const subjectName = (subject) => subject ?? "No subject";
export const capital = (text) => text.replace(/^./u, (first) => first.toUpperCase());
export const moment = (time) => momentFormat.format(new Date(time));
export const seconds = (time) => Date.parse(time) / 1000;
export const start = (time) => (seconds(time) % DAY ? momentFormat : dayFormat).format(new Date(time));

export function signed(value, digits = 0) {
  if (value == null) return "–";
  const size = Math.abs(value).toFixed(digits);
  return Number(size) ? `${value < 0 ? "−" : "+"}${size}` : size;
}

/** Net sentiment runs from −1 to 1 in the API, and from −100 to +100 on the page. */
export const points = (net) => signed(net == null ? null : net * 100);
export const tone = (value) => (value > 0 ? "positive" : value < 0 ? "negative" : "neutral");

export function span({ from, to }) {
  const [start, end] = [seconds(from), seconds(to)];
  if (end - start > 3 * DAY || (start % DAY === 0 && end % DAY === 0)) {
    return dayFormat.formatRange(start * 1000, Math.max(start, end - 1) * 1000);
  }
  return momentFormat.formatRange(start * 1000, end * 1000);
}

export function duration(length) {
  const [size, unit] = [[7 * DAY, "week"], [DAY, "day"], [3600, "hour"]].find(([size]) => length % size === 0) ?? [60, "minute"];
  return length === size ? unit : plural(Math.round(length / size), unit);
}

/** Labels for a time axis whose ticks are `step` seconds apart. */
export function ticks(times, step) {
  const parts = step >= 360 * DAY ? { year: "numeric" } : step >= 28 * DAY ? { month: "short", year: "numeric" } : { day: "numeric", month: "short" };
  const [date, clock] = [dates(parts), dates(CLOCK)];
  return times.map((time) => (step < DAY && time % DAY ? clock : date).format(time * 1000));
}

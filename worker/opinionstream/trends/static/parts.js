// The pieces that several pages share.
import { about, address, during, here, texts } from "./address.js";
import { h } from "./dom.js";
import { count, duration, percent, plural, points, seconds, signed, span, subjectName, tone } from "./format.js";

export const link = (href, ...children) => h("a", { href }, children);
export const empty = (message) => h("p.empty", message);
export const themeLink = (theme, changes) => h("a.theme", { href: address("theme", { theme, ...changes }) }, theme);
export const csv = (href) => h("a.export", { href, download: true, title: "Download this table" }, "CSV");

/** `key` explains its colours. `tools` is its CSV button. */
export function card(title, { note, key, tools, wide } = {}, ...children) {
  return h(`section.card.${wide ? "wide" : ""}`, h("header", h("h2", title), tools), (note || key) && h("div.note", h("p", note), key), children);
}

/** A page's title, its period, and the records that its figures leave out. */
export function heading(title, { period, coverage }, tools) {
  const { skipped, reposts, undated } = coverage;
  const leftOut = [
    skipped > 0 && link(texts({ show: "skipped" }), `${count(skipped)} skipped (empty or not English)`),
    undated > 0 &&
      link(
        texts({ show: "undated" }),
        `${count(undated)} without a time, ${period.bounded ? "left out of this period" : "in totals but not in charts"}`,
      ),
    reposts > 0 && link(texts({ show: "reposts" }), `${plural(reposts, "repost")} not counted again`),
  ];
  const facts = [period.from && h("span", `${span(period)} UTC`), ...leftOut];
  return h("div.heading", h("h1", title), h("p.facts", facts), h("div.tools", tools));
}

export function tile(label, value, detail, href, uncertain) {
  return h(
    "a.tile",
    { href },
    h("span.label", label),
    h(`strong.${uncertain ? "uncertain" : ""}`, value),
    h("span.detail", detail),
  );
}

export function netTile(totals, period, href) {
  const range = totals.records > 0 && h("small", { title: "95% interval" }, `${points(totals.net_low)} to ${points(totals.net_high)}`);
  const detail = totals.net_change == null ? "from −100 to +100" : [change(totals), " ", lately(period)];
  return tile("Net sentiment", [points(totals.net), range], totals.uncertain ? "small sample" : detail, href);
}

/** What a change is measured against. All time has no period before it, so there its end is used. */
export function lately(period) {
  const length = seconds(period.compared.to) - seconds(period.compared.from);
  if (period.compared.from === period.from) return "on the period before";
  const unit = [86400, 3600, 60].find((size) => length >= 2 * size) ?? 60;
  return `in the last ${duration(Math.max(1, Math.round(length / unit)) * unit)}`;
}

export function comparedNote({ compared }) {
  if (!compared) return "Needs records that have a time";
  return `${span(compared)} against ${span({ from: compared.before, to: compared.from })}${compared.partial ? ", which the data only partly covers" : ""}`;
}

export const rollingNote = ({ period, rolling_steps: steps }) => `${steps > 1 ? "Rolling" : "Per"} ${duration(steps * period.step)}`;
export const netNote = (data) => `${rollingNote(data)}, with 95% interval. Dotted: small sample`;
export const smallNote = (rows) => rows.some((row) => row.uncertain) && h("span", "* Fewer than 30 mentions");

/** A change in net sentiment. One that chance could explain is grey. */
export function change({ net_change: value, net_change_significant: significant }) {
  if (value == null) return h("span.faint", "–");
  if (!significant) return h("span.faint", { title: "Within chance" }, points(value));
  return h(`span.strong.${tone(value)}`, value > 0 ? "▲ " : "▼ ", points(value));
}

export function net(row) {
  const title = `95% interval ${points(row.net_low)} to ${points(row.net_high)}${row.uncertain ? ". Small sample" : ""}`;
  return h(`span.net.${row.uncertain ? "uncertain" : tone(row.net)}`, { title }, points(row.net));
}

/** Net sentiment as a dot on its interval. */
export function interval(row) {
  const at = (value) => `${(value + 1) * 50}%`;
  const style = { "--low": at(row.net_low), "--high": at(row.net_high), "--at": at(row.net) };
  const label = `from ${points(row.net_low)} to ${points(row.net_high)}`;
  return h(`span.interval.${row.uncertain ? "loose" : tone(row.net)}`, { style, role: "img", "aria-label": label, title: label });
}

/** Negative, neutral and positive as one bar, drawn to the scale of `most`. */
export function split(row, most) {
  const parts = ["negative", "neutral", "positive"].filter((name) => row[name]);
  return h(
    "span.split",
    { style: { width: `${(100 * row.records) / most}%` }, title: parts.map((name) => `${count(row[name])} ${name}`).join(", ") },
    parts.map((name) => h(`i.${name}`, { style: { "flex-grow": row[name] } })),
  );
}

export function stars({ rating_effect: effect, rating_effect_margin: margin }) {
  if (effect == null) return h("span.faint", "–");
  const clear = Math.abs(effect) > margin;
  return h(`span.${clear ? `strong.${tone(effect)}` : "faint"}`, { title: `± ${margin.toFixed(2)}` }, `${signed(effect, 1)} ★`);
}

/** `columns` are {title, cell, kind, hint, sort}. A column with `sort` is ordered through the address. */
export function table(columns, rows, order) {
  const shown = columns.filter(Boolean);
  const head = ({ title, kind, hint, sort }) => {
    const active = sort && order?.by === sort;
    const label = sort ? link(here({ sort, reverse: active && !order.reverse ? 1 : null }), title) : title;
    return h(`th.${kind ?? ""}`, { scope: "col", title: hint, "aria-sort": active && order.direction }, label);
  };
  const cell = (row) => (column, index) => h(`${index ? "td" : "th"}.${column.kind ?? ""}`, { scope: !index && "row" }, column.cell(row));
  return h("div.scroll", h("table", h("thead", h("tr", shown.map(head))), h("tbody", rows.map((row) => h("tr", shown.map(cell(row)))))));
}

/** The columns of any ranking. `behind` gives the filter for a row's texts. */
export function countColumns(behind) {
  const counted = (sentiment) => (row) => link(texts({ ...behind(row), sentiment }), count(row[sentiment ?? "records"]));
  return {
    mentions: { title: "Mentions", kind: "number", cell: counted(), hint: "Records that mention it, each counted once" },
    negative: { title: "Negative", kind: "number", cell: counted("negative") },
    positive: { title: "Positive", kind: "number", cell: counted("positive") },
    net: { title: "Net", kind: "number", cell: (row) => link(texts(behind(row)), net(row)), hint: "Positive less negative, per 100 mentions" },
  };
}

export function tabs(label, name, options, chosen) {
  const tab = ([value, title]) => h("a", { href: here({ [name]: value }), "aria-current": value === chosen && "true" }, title);
  return h("nav.tabs", { "aria-label": label }, options.map(tab));
}

export const whose = ({ scope, subject }) => (scope === "all" ? "All subjects" : subjectName(subject));
const ofIncident = (incident) => (incident.scope === "all" ? {} : about(incident.subject));
export const incidentTexts = (incident) =>
  texts({ theme: incident.theme, sentiment: "negative", ...ofIncident(incident), ...during(incident) });

/** The theme's page over enough days before and after to show the rise. */
export function incidentChart(incident) {
  const margin = Math.max(3 * 86400, 3 * (seconds(incident.to) - seconds(incident.from)));
  const day = (time, shift) => new Date(Math.min(Date.now(), (seconds(time) + shift) * 1000)).toISOString().slice(0, 10);
  return address("theme", { theme: incident.theme, ...ofIncident(incident), from: day(incident.from, -margin), to: day(incident.to, margin / 3) });
}

export const sentimentLegend = () =>
  h("ul.legend", ["Negative", "Neutral", "Positive"].map((name) => h("li", h("i", { style: { background: `var(--${name.toLowerCase()})` } }), name)));
export const rise = ({ negative, expected }) => `${plural(negative, "complaint")}, ${count(Math.round(expected))} expected`;
export const share = (part, whole) => percent(whole ? part / whole : null);

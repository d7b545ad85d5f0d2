import { FILTERS, address, during, here, parameters, texts } from "../address.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { card, change, comparedNote, countColumns, csv, empty, heading, interval, link, sentimentLegend, smallNote, split, stars, table, themeLink } from "../parts.js";

const FIRST = 50;
const WORST_FIRST = ["net", "net_change", "rating_effect"];
const SORTS = ["records", "negative", "positive", "records_change", ...WORST_FIRST];

/** A small sample would top any ranking by a rate, so those come last. */
function sorted(rows, { by, direction }) {
  const doubt = (row) => (row[by] == null ? 2 : Number(row.uncertain && WORST_FIRST.includes(by)));
  return rows.toSorted((a, b) => doubt(a) - doubt(b) || (a[by] - b[by]) * (direction === "ascending" ? 1 : -1));
}

export const themes = {
  title: "Themes",
  request: () => address("api/themes", { limit: parameters().get("limit") ?? FIRST }, FILTERS),
  draw(data) {
    const by = SORTS.find((name) => name === parameters().get("sort")) ?? "records";
    const reverse = parameters().has("reverse");
    const order = { by, reverse, direction: WORST_FIRST.includes(by) !== reverse ? "ascending" : "descending" };
    const { compared } = data.period;
    const rows = data.themes.map((row) => ({ ...row, records_change: row.records_now - row.records_before }));
    const counts = countColumns(({ theme }) => ({ theme }));
    const lately = (row, content) => link(texts({ theme: row.theme, ...during(compared) }), content);
    const before = (row) => h("a.faint", { href: texts({ theme: row.theme, from: compared.before, to: compared.from }) }, count(row.records_before));
    const columns = [
      { title: "Theme", cell: ({ theme }) => themeLink(theme) },
      { ...counts.mentions, sort: "records" },
      { title: h("span.unseen", "Sentiments"), kind: "graphic", cell: (row) => split(row, rows[0].records) },
      { ...counts.negative, kind: "number.extra", sort: "negative" },
      { ...counts.positive, kind: "number.extra", sort: "positive" },
      { ...counts.net, sort: "net" },
      { title: "95% interval", kind: "graphic.extra", cell: interval, hint: "From −100 to +100" },
      compared && { title: "Mentions, was → now", kind: "number.extra", sort: "records_change", cell: (row) => [before(row), h("span.faint", " → "), lately(row, count(row.records_now))] },
      compared && { title: "Net change", kind: "number", sort: "net_change", cell: (row) => lately(row, change(row)) },
      rows.some((row) => row.rated) && {
        title: "Effect on rating",
        kind: "number",
        sort: "rating_effect",
        hint: "Mean rating of the records that mention it, less that of the others",
        cell: (row) => link(texts({ theme: row.theme }), stars(row)),
      },
    ];
    return [
      heading("Themes", data),
      card(
        data.more ? `The ${count(rows.length)} most mentioned` : "All themes",
        { note: compared && `Changes compare ${comparedNote(data.period)}`, key: sentimentLegend(), tools: csv(address("api/themes.csv")) },
        rows.length ? table(columns, sorted(rows, order), order) : empty("No theme is mentioned in these records."),
        h("footer", data.more && rows.length < 1000 && link(here({ limit: rows.length * 5 }), "Show more themes"), smallNote(rows), h("span", "A grey change or effect is within chance")),
      ),
    ];
  },
};

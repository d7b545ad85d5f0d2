import { FILTERS, about, address, texts } from "../address.js";
import { netChart, subjectsChart, subjectsLegend, volumeChart } from "../charts.js";
import { h } from "../dom.js";
import { capital, count, duration, percent, subjectName } from "../format.js";
import { card, countColumns, csv, empty, heading, interval, link, netNote, netTile, sentimentLegend, share, smallNote, split, stars, table, tile } from "../parts.js";

const KEPT = [...FILTERS, "theme"];
const exported = (name) => csv(address("api/theme.csv", { table: name }, KEPT));

function subjects({ theme, subjects: rows }) {
  const behind = ({ subject }) => ({ theme, ...about(subject) });
  const counts = countColumns(behind);
  const columns = [
    { title: "Subject", cell: (row) => link(address("theme", behind(row)), subjectName(row.subject)) },
    counts.mentions,
    counts.negative,
    {
      title: "Complaint rate",
      kind: "number",
      hint: "Share of the subject's records that criticise this theme",
      cell: (row) => link(texts({ ...behind(row), sentiment: "negative" }), percent(row.negative_share)),
    },
    counts.net,
    { title: "95% interval", kind: "graphic", cell: interval },
  ];
  return card("By subject", { tools: exported("subjects") }, table(columns, rows), h("footer", smallNote(rows)));
}

function terms({ theme, terms: rows }) {
  const counts = countColumns(({ term }) => ({ theme, term }));
  const columns = [
    { title: "Term", cell: ({ term }) => link(texts({ theme, term }), term) },
    counts.mentions,
    { title: h("span.unseen", "Sentiments"), kind: "graphic", cell: (row) => split(row, rows[0].records) },
    counts.net,
  ];
  return card("What it is called", { tools: exported("terms") }, rows.length ? table(columns, rows) : empty("These opinions name no aspect, and match no theme's keywords."), h("footer", smallNote(rows)));
}

export const theme = {
  title: "Theme",
  parent: "themes",
  request: () => address("api/theme", {}, KEPT),
  draw(data) {
    const { theme, totals, timeline } = data;
    const top = heading(capital(theme), data, h("a.button", { href: texts({ theme }) }, "Read the texts"));
    if (!totals.records) return [top, empty("No record here mentions this theme.")];
    const lines = Map.groupBy(data.complaints, (step) => step.subject);
    const per = `per ${duration(data.period.step)}`;
    const side = (label, sentiment) => tile(label, count(totals[sentiment]), `${share(totals[sentiment], totals.records)} of mentions`, texts({ theme, sentiment }));
    return [
      top,
      h(
        "div.tiles",
        tile("Mentions", count(totals.records), "one for each record", texts({ theme })),
        netTile(totals, data.period, texts({ theme })),
        side("Negative", "negative"),
        side("Positive", "positive"),
        totals.rating_effect != null && tile("Effect on rating", stars(totals), `${totals.rating.toFixed(2)} ★ where it is mentioned`, texts({ theme })),
      ),
      h(
        "div.grid",
        lines.size > 1 &&
          card(
            "Complaints by subject",
            { wide: true, note: `Negative mentions ${per}`, key: subjectsLegend([...lines.keys()]), tools: exported("complaints") },
            subjectsChart(lines, { theme, sentiment: "negative" }),
          ),
        timeline.length > 0 && [
          card("Mentions", { note: capital(per), key: sentimentLegend(), tools: exported("timeline") }, volumeChart(timeline, { theme })),
          card("Net sentiment", { note: netNote(data), tools: exported("rolling") }, netChart(data, { theme })),
        ],
        subjects(data),
        terms(data),
      ),
    ];
  },
};

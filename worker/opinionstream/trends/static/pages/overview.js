import { about, address, during, texts } from "../address.js";
import { netChart, opinionChart, volumeChart } from "../charts.js";
import { h } from "../dom.js";
import { count, duration, moment, percent, subjectName } from "../format.js";
import { card, comparedNote, countColumns, csv, empty, heading, incidentChart, incidentTexts, link, netTile, sentimentLegend, share, table, themeLink, tile, whose } from "../parts.js";

const exported = (name) => csv(address("api/overview.csv", { table: name }));
const columns = countColumns(({ theme }) => ({ theme }));
const themeColumn = { title: "Theme", cell: ({ theme }) => themeLink(theme) };

/** What is worst, whose it is, and when things went wrong, in words. */
function briefing({ criticised: [worst], worst_subject: most, incidents: [surge] }) {
  if (!worst) return null;
  const complaints = { theme: worst.theme, sentiment: "negative" };
  const point = (label, ...words) => h("div", h("h2", label), h("p", words));
  return h(
    "section.briefing",
    point(
      "Top complaint",
      themeLink(worst.theme),
      ", with ",
      link(texts(complaints), `${count(worst.negative)} negative`),
      ` of ${count(worst.records)} mentions${worst.uncertain ? ", a small sample" : ""}. `,
      most.subject != null && most.negative < worst.negative && [
        link(texts({ ...complaints, ...about(most.subject) }), subjectName(most.subject)),
        ` has the most: ${share(most.negative, worst.negative)} of them.`,
      ],
    ),
    surge &&
      point(
        "Largest surge",
        h("a.theme", { href: incidentChart(surge) }, surge.theme),
        (surge.subject != null || surge.scope === "all") && [" at ", h("b", whose(surge))],
        `, from ${moment(surge.from)}: `,
        link(incidentTexts(surge), `${count(surge.negative)} complaints`),
        ` where ${count(Math.round(surge.expected))} would be usual.`,
      ),
  );
}

function tiles({ totals, period }) {
  const { records, records_now: now, records_before: before } = totals;
  const volume = before > 0 ? `${now >= before ? "+" : "−"}${percent(Math.abs(now / before - 1))} lately` : "counted once each";
  return h(
    "div.tiles",
    { title: `“Lately” is ${comparedNote(period)}` },
    tile("Records", count(records), volume, texts()),
    netTile(totals, texts()),
    tile("Negative", share(totals.negative, records), `${count(totals.negative)} records`, texts({ sentiment: "negative" }), totals.uncertain),
    tile("Positive", share(totals.positive, records), `${count(totals.positive)} records`, texts({ sentiment: "positive" }), totals.uncertain),
    tile("Opinion", percent(totals.opinion_share), "the rest state only facts", texts({ kind: "opinion" }), totals.uncertain),
    totals.rated > 0 && tile("Mean rating", `${totals.rating.toFixed(2)} ★`, `${count(totals.rated)} rated`, texts()),
  );
}

function ranking(title, name, sentiment, data) {
  const rows = data[name];
  const bar = (row) => h(`span.bar.${sentiment}`, { style: { width: `${(100 * row[sentiment]) / rows[0][sentiment]}%` } });
  const unnamed = data.unnamed?.[sentiment];
  return card(
    title,
    { tools: exported(name) },
    rows.length ? table([themeColumn, { title: h("span.unseen", "Share"), kind: "graphic", cell: bar }, columns[sentiment], columns.net], rows) : empty(`No theme has a ${sentiment} mention.`),
    unnamed > 0 && h("footer", link(texts({ theme: data.unnamed.theme, sentiment }), `${count(unnamed)} more with no named aspect`)),
  );
}

function movers({ movers: rows, period }) {
  const { compared } = period;
  const rate = (key, when) => (row) => link(texts({ theme: row.theme, sentiment: row.sentiment, ...when }), percent(row[key]));
  function what(row) {
    const [rose, complaints] = [row.score > 0, row.sentiment === "negative"];
    return h(`span.${rose === complaints ? "negative" : "positive"}`, `${rose ? "▲" : "▼"} ${complaints ? "complaints" : "praise"}`);
  }
  const hint = "Share of all records";
  const shown = () => [
    themeColumn,
    { title: "Change", cell: what },
    { title: "Was", kind: "number", hint, cell: rate("share_before", { from: compared.before, to: compared.from }) },
    { title: "Now", kind: "number", hint, cell: rate("share", during(compared)) },
  ];
  return card(
    "Biggest movers",
    { tools: exported("movers") },
    rows.length ? table(shown(), rows) : empty("No theme moved by more than chance."),
    h("footer", comparedNote(period)),
  );
}

export const overview = {
  title: "Overview",
  request: () => address("api/overview"),
  draw(data) {
    const top = heading("Overview", data);
    if (!data.totals.records) return [top, empty("No records here yet. They appear as they are analysed, if they pass the filters.")];
    return [
      top,
      briefing(data),
      tiles(data),
      h(
        "div.grid.three",
        card("Volume", { note: `Records per ${duration(data.period.step)}`, tools: [sentimentLegend(), exported("timeline")] }, volumeChart(data.timeline)),
        card("Net sentiment", { note: "With its 95% interval. Dotted: small sample" }, netChart(data.timeline)),
        card("Share of opinion", { note: "Records that hold an opinion" }, opinionChart(data.timeline)),
        ranking("Most criticised", "criticised", "negative", data),
        ranking("Most praised", "praised", "positive", data),
        movers(data),
      ),
    ];
  },
};

import { about, address, during, texts } from "../address.js";
import { netChart, opinionChart, volumeChart } from "../charts.js";
import { h } from "../dom.js";
import { count, duration, percent, plural, signed, start, subjectName } from "../format.js";
import { card, comparedNote, countColumns, csv, empty, heading, incidentChart, incidentTexts, lately, link, netNote, netTile, rise, rollingNote, sentimentLegend, share, smallNote, stars, table, themeLink, tile, whose } from "../parts.js";

const exported = (name) => csv(address("api/overview.csv", { table: name }));
const columns = countColumns(({ theme }) => ({ theme }));
const themeColumn = { title: "Theme", cell: ({ theme }) => themeLink(theme) };

/** What is worst, whose it is, and when things went wrong, in words. */
function briefing({ criticised: [worst], worst_subject: most, worst_incident: onset, incidents, period }) {
  if (!worst) return null;
  const complaints = { theme: worst.theme, sentiment: "negative" };
  const point = (label, answer, ...words) => h("div", h("h2", label), h("p.answer", answer), h("p", words));
  const at = (incident) => (incident.subject != null || incident.scope === "all") && `${whose(incident)}: `;
  const other = incidents.find(({ theme }) => theme !== worst.theme);
  const theirs = { ...complaints, ...about(most.subject) };
  return h(
    "section.briefing",
    point("Top complaint", themeLink(worst.theme), link(texts(complaints), `${count(worst.negative)} negative`), ` of ${plural(worst.records, "mention")}`, worst.uncertain && ", a small sample"),
    most.subject != null &&
      point("Subject with the most", link(address("theme", { theme: worst.theme, ...about(most.subject) }), subjectName(most.subject)), link(texts(theirs), plural(most.negative, "complaint")), `, ${share(most.negative, worst.negative)} of them`),
    onset
      ? point("Its sharpest rise began", link(incidentChart(onset), start(onset.from)), at(onset), link(incidentTexts(onset), rise(onset)))
      : period.from && point("Its course", link(address("theme", { theme: worst.theme }), "No surge found"), "in the records loaded so far"),
    other && point("Also surged", h("a.theme", { href: incidentChart(other) }, other.theme), at(other), link(incidentTexts(other), rise(other))),
  );
}

function tiles({ totals, period }) {
  const { records, records_now: now, records_before: before } = totals;
  const volume = before > 0 && !period.compared.partial ? `${signed(100 * (now / before - 1))}% ${lately(period)}` : "counted once each";
  return h(
    "div.tiles",
    tile("Records", count(records), volume, texts()),
    netTile(totals, period, texts()),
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
    h("footer", unnamed > 0 && link(texts({ theme: data.unnamed.theme, sentiment }), `${count(unnamed)} more with no named aspect`), smallNote(rows)),
  );
}

function movers({ movers: rows, period }) {
  const { compared } = period;
  const rate = (key, when) => (row) => link(texts({ theme: row.theme, sentiment: row.sentiment, ...when }), percent(row[key]));
  function what(row) {
    const [rose, complaints] = [row.score > 0, row.sentiment === "negative"];
    return h(`span.${row.significant ? `strong.${rose === complaints ? "negative" : "positive"}` : "faint"}`, { title: !row.significant && "Within chance" }, `${rose ? "▲" : "▼"} ${complaints ? "complaints" : "praise"}`);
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
    rows.length ? table(shown(), rows) : empty("Too few mentions to compare."),
    h("footer", comparedNote(period), rows.some((row) => !row.significant) && ". Grey: within chance"),
  );
}

function costliest({ costliest: rows }) {
  const effect = { title: "Effect on rating", kind: "number", cell: (row) => link(texts({ theme: row.theme }), stars(row)) };
  return card("Costliest in stars", { tools: exported("costliest") }, table([themeColumn, columns.mentions, effect], rows), h("footer", "Ranked by effect times mentions. Grey: within chance"));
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
        data.timeline.length > 0 && [
          card("Volume", { note: `Records per ${duration(data.period.step)}`, key: sentimentLegend(), tools: exported("timeline") }, volumeChart(data.timeline)),
          card("Net sentiment", { note: netNote(data), tools: exported("rolling") }, netChart(data)),
          card("Share of opinion", { note: `${rollingNote(data)}: records that hold an opinion`, tools: exported("rolling") }, opinionChart(data)),
        ],
        ranking("Most criticised", "criticised", "negative", data),
        ranking("Most praised", "praised", "positive", data),
        data.period.compared ? movers(data) : data.costliest.length > 0 && costliest(data),
      ),
    ];
  },
};

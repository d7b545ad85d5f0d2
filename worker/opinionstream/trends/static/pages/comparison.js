import { about, address, parameters, texts } from "../address.js";
import { h } from "../dom.js";
import { count, percent, plural, points, subjectName, tone } from "../format.js";
import { card, csv, empty, heading, table, tabs, themeLink } from "../parts.js";

const SMALL_SAMPLE = 30;

function netCell(figures, behind) {
  const title = `${count(figures.negative)} negative, ${count(figures.positive)} positive. 95% interval ${points(figures.net_low)} to ${points(figures.net_high)}`;
  return heat(texts(behind), tone(figures.net), Math.abs(figures.net), points(figures.net), figures.records, figures, title);
}

function heat(href, colour, strength, value, size, { records, uncertain }, title) {
  const weight = records / (records + 12); // the fewer the records, the paler the cell
  const style = { "--strength": `${Math.round(66 * strength * weight)}%` };
  return h(`a.heat.${colour}.${uncertain ? "loose" : ""}`, { href, style, title }, h(`b.${uncertain ? "uncertain" : ""}`, value), h("small", `(${count(size)})`));
}

export const comparison = {
  title: "Compare",
  request: () => address("api/comparison"),
  draw(data) {
    const measure = parameters().get("measure") === "complaints" ? "complaints" : null;
    const byTheme = Map.groupBy(data.cells, (cell) => cell.theme);
    const large = new Set(data.subjects.filter(({ records }) => records >= SMALL_SAMPLE).map(({ subject }) => subject));
    const highest = Math.max(0.01, ...data.cells.filter(({ subject }) => large.has(subject)).map((cell) => cell.negative_share));

    function cell(theme, whole) {
      const { subject } = whole;
      const figures = theme == null ? whole : byTheme.get(theme)?.find((one) => one.subject === subject);
      if (!figures) return h("span.heat.faint", "–");
      const behind = { theme, ...about(subject) };
      if (!measure) return netCell(figures, behind);
      const rate = figures.negative / whole.records;
      const title = `${count(figures.negative)} of ${plural(whole.records, "record")}`;
      const strength = theme == null ? 0 : Math.min(1, rate / highest);
      return heat(texts({ ...behind, sentiment: "negative" }), "negative", strength, percent(rate), figures.negative, whole, title);
    }
    const columns = [
      { title: "Theme", cell: (theme) => (theme == null ? h("b", "All records") : themeLink(theme)) },
      ...data.subjects.map((whole) => ({
        title: h("a", { href: address("", about(whole.subject)) }, subjectName(whole.subject)),
        kind: "cell",
        cell: (theme) => cell(theme, whole),
      })),
    ];
    const hint =
      (data.more && `These are the ${data.subjects.length} subjects with the most records. Choose others under Subject.`) ||
      (data.subjects.length === 1 && "There is one subject here. Records get theirs from --subject-field, --subject or --subjects.");
    return [
      heading("Compare subjects", data, tabs("Measure", "measure", [[null, "Net sentiment"], ["complaints", "Complaint rate"]], measure)),
      card(
        measure ? "Complaint rate by theme" : "Net sentiment by theme",
        {
          note: measure ? "Share of each subject's records that criticise the theme, with their number in brackets" : "From −100 to +100, with the number of mentions in brackets",
          key: !measure && h("span.scale", "−100", h("i"), "+100"),
          tools: csv(address("api/comparison.csv")),
        },
        data.subjects.length ? table(columns, [null, ...data.themes]) : empty("No records here."),
        h("footer", hint && h("span", hint), h("span", "* Fewer than 30 records. The fewer, the paler")),
      ),
    ];
  },
};

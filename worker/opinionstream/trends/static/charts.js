// Charts over time. A click, or the arrow keys and Enter, lead to the texts behind a step.
import { during, go, texts } from "./address.js";
import { fill, h } from "./dom.js";
import { count, percent, points, seconds, span, subjectName, ticks } from "./format.js";
import { empty } from "./parts.js";

const LINE_COLOURS = ["line-1", "line-2", "line-3", "line-4", "line-5", "line-6"];
const DASHES = [[], [8, 3], [3, 2], [12, 3, 3, 3], [1.5, 3], [6, 6]]; // so that colour is not the only difference
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();
const plots = new Set();

/** Canvas needs a plain colour, and only an element resolves light-dark(). */
function colour(name) {
  const probe = document.body.appendChild(h("i", { style: { color: `var(--${name})` } }));
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

/** Frees the charts that have left the page. */
export function sweep() {
  for (const plot of plots) {
    if (plot.root.isConnected) continue;
    plot.watcher.disconnect();
    plot.destroy();
    plots.delete(plot);
  }
}

/** `steps` place the points. `spans` are the times that each point sums up, if those differ. */
function chart({ label, steps, spans = steps, columns, series, bands, range, axis, describe, behind, whole }) {
  if (!steps.length) return empty("No record here has a time.");
  const tip = h("div.tip", { hidden: true, role: "status" });
  const box = h("div.chart", { tabindex: 0, role: "group", "aria-label": `${label}. Arrow keys step through it, and Enter opens the texts.` }, tip);
  const edges = [seconds(steps[0].from), seconds(steps.at(-1).to)];
  const width = Math.max(...steps.map((step) => seconds(step.to) - seconds(step.from)));
  const first = steps.length > 1 ? seconds(steps[0].to) - width : edges[0];
  const times = steps.map((_, index) => first + (index + 0.5) * width);
  const look = { stroke: colour("muted"), font: `11px ${getComputedStyle(document.body).fontFamily}`, ticks: { show: false } };
  let plot;

  function show({ cursor: { idx, left } }) {
    tip.hidden = idx == null;
    if (tip.hidden) return;
    fill(tip, h("strong", span(spans[idx])), describe(idx).map(([name, value]) => h("span", name, h("b", value))));
    const x = left + plot.over.offsetLeft;
    tip.style.left = `${Math.max(0, x > box.clientWidth / 2 ? x - tip.offsetWidth - 12 : x + 12)}px`;
  }
  const open = () => plot.cursor.idx != null && go(texts({ ...behind, ...during(spans[plot.cursor.idx]) }));
  const options = {
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
    padding: [8, 20, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: { x: { range: [first, first + steps.length * width] }, y: { range } },
    axes: [
      { ...look, size: 24, space: 64, grid: { show: false }, values: (_, splits, _axis, _space, step) => ticks(splits, step) },
      {
        ...look,
        size: 44,
        space: 32,
        grid: { stroke: colour("line"), width: 1 },
        values: (_, splits) => splits.map((value) => axis(value)),
        ...(whole && { incrs: WHOLE_STEPS }),
      },
    ],
    series: [{}, ...series],
    bands,
    hooks: { setCursor: [show] },
  };
  const watcher = new ResizeObserver(() => {
    const size = { width: box.clientWidth, height: box.clientHeight };
    if (!size.width) return;
    if (plot) return plot.setSize(size);
    plot = Object.assign(new uPlot({ ...options, ...size }, [times, ...columns], box), { watcher });
    plot.over.addEventListener("click", open);
    plots.add(plot);
  });
  watcher.observe(box);
  box.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (event.key === "Enter") open();
    if (!move) return;
    event.preventDefault();
    const index = Math.min(steps.length - 1, Math.max(0, (plot.cursor.idx ?? (move > 0 ? -1 : steps.length)) + move));
    plot.setCursor({ left: plot.valToPos(times[index], "x"), top: 10 });
  });
  box.addEventListener("blur", () => plot?.setCursor({ left: -10, top: -10 }));
  return box;
}

const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const counts = { range: (_, _low, high) => [0, Math.max(4, high * 1.05)], axis: compact, whole: true };
const noPoints = { points: { show: false } };

/** A line that is solid where its step has enough records, and dotted where it has few. */
function line(steps, key) {
  const stroke = colour("accent");
  return {
    columns: [steps.map((step) => step[key]), steps.map((step) => (step.uncertain ? null : step[key]))],
    series: [
      { stroke, width: 1, dash: [2, 3], spanGaps: true, points: { show: steps.filter((step) => step.records).length < 3 } },
      { stroke, width: 2, ...noPoints },
    ],
  };
}

const sample = (step) => ["Records", `${count(step.records)}${step.uncertain ? " (small sample)" : ""}`];

export function volumeChart(steps, behind) {
  const paths = uPlot.paths.bars({ size: [0.78, 48] });
  const stack = { positive: (step) => step.records, neutral: (step) => step.negative + step.neutral, negative: (step) => step.negative };
  return chart({
    ...counts,
    label: "Volume over time",
    steps,
    behind,
    columns: Object.values(stack).map((height) => steps.map(height)),
    series: Object.keys(stack).map((name) => ({ paths, fill: colour(name), width: 0, ...noPoints })),
    describe: (index) => [["Records", count(steps[index].records)], ...["Positive", "Neutral", "Negative"].map((name) => [name, count(steps[index][name.toLowerCase()])])],
  });
}

export function netChart({ timeline, rolling: steps }, behind) {
  const { columns, series } = line(steps, "net");
  const edge = { width: 0, stroke: "transparent", spanGaps: true, ...noPoints };
  return chart({
    label: "Net sentiment over time",
    steps: timeline,
    spans: steps,
    behind,
    columns: [steps.map((step) => step.net_high), steps.map((step) => step.net_low), ...columns],
    series: [{ ...edge }, { ...edge }, ...series],
    bands: [{ series: [1, 2], fill: colour("band") }],
    range: (_, low, high) => [Math.floor(Math.min(0, low) * 2) / 2, Math.ceil(Math.max(0.01, high) * 2) / 2],
    axis: points,
    describe(index) {
      const step = steps[index];
      return [["Net", points(step.net)], ["95% interval", `${points(step.net_low)} to ${points(step.net_high)}`], sample(step)];
    },
  });
}

export function opinionChart({ timeline, rolling: steps }) {
  return chart({
    ...line(steps, "opinion_share"),
    label: "Share of opinion over time",
    steps: timeline,
    spans: steps,
    behind: { kind: "opinion" },
    range: [0, 1],
    axis: percent,
    describe: (index) => [["Opinion", percent(steps[index].opinion_share)], sample(steps[index])],
  });
}

export function subjectsLegend(subjects) {
  function sample(index) {
    const [paint, dashes] = [`var(--${LINE_COLOURS[index]})`, DASHES[index]];
    let at = 0;
    const stops = dashes.map((length, part) => `${part % 2 ? "transparent" : paint} 0 ${(at += length)}px`);
    return h("i.stroke", { style: { background: stops.length ? `repeating-linear-gradient(90deg, ${stops})` : paint } });
  }
  return h("ul.legend", subjects.map((subject, index) => h("li", sample(index), subjectName(subject))));
}

/** `lines` maps each subject to its steps. */
export function subjectsChart(lines, behind) {
  const all = [...lines.values()];
  return chart({
    ...counts,
    label: "Negative mentions over time, by subject",
    steps: all[0] ?? [],
    behind,
    columns: all.map((steps) => steps.map((step) => step.negative)),
    series: all.map((_, index) => ({ stroke: colour(LINE_COLOURS[index]), dash: DASHES[index].map((length) => length * devicePixelRatio), width: 1.75, ...noPoints })),
    describe: (index) => [...lines].map(([subject, steps]) => [subjectName(subject), count(steps[index].negative)]),
  });
}

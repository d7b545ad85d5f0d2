import { FILTERS, about, address, go, here, load, parameters } from "../address.js";
import { fill, h } from "../dom.js";
import { count, moment, plural } from "../format.js";
import { card, csv, empty, heading, link, tabs, themeLink } from "../parts.js";

const KEPT = [...FILTERS, "theme", "term", "sentiment", "kind", "show", "q"];
const PAGE = 30;
const SHOWN = { skipped: "Skipped", undated: "Without a time", reposts: "Reposts", all: "Counted or not" };
const SKIPPED = { empty: "Skipped: empty", language: "Skipped: not English" };

/** Plain text, with the searched words marked. */
function searched(text) {
  const words = [...(parameters().get("q") ?? "").matchAll(/["“”]([^"“”]+)["“”]|(\S+)/g)].map((match) => match[1] ?? match[2]);
  if (!words.length) return text;
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")).join("|")})`, "iu");
  return text.split(pattern).map((piece, index) => (index % 2 ? h("span.hit", piece) : piece));
}

/** Cuts the stretch from `start` to `end` at the edges of `spans`. `wrap` gets each span, `plain` what lies between. */
function cut(start, end, spans, wrap, plain) {
  const pieces = [];
  for (const span of spans) {
    if (span.start < start || span.end > end) continue;
    pieces.push(plain(start, span.start), wrap(span));
    start = span.end;
  }
  return [...pieces, plain(start, end)];
}

function marked({ text, aspects, sentences, findings }) {
  const characters = [...text]; // offsets count code points, and JavaScript's own do not
  const plain = (start, end) => searched(characters.slice(start, end).join(""));
  const chosen = parameters().get("theme");
  const finding = ({ start, end }) => findings.filter((one) => one.start === start && one.end === end);
  const speaks = (span) => (finding(span).some(({ theme }) => theme === chosen) ? "chosen" : "");
  const aspect = (one) => h(`mark.${one.sentiment}.${speaks(one)}`, { title: [one.sentiment, finding(one)[0]?.theme].filter(Boolean).join(": ") }, plain(one.start, one.end));
  const withAspects = (start, end) => cut(start, end, aspects, aspect, plain);
  function sentence(one) {
    const kind = one.subjectivity === "subjective" ? "opinion" : "fact";
    return h(`span.${kind}.is-${one.polarity}.${speaks(one)}`, { title: `${kind}, ${one.polarity}` }, withAspects(one.start, one.end));
  }
  return cut(0, characters.length, sentences, sentence, withAspects);
}

function item(record) {
  const { subject, time, rating, polarity, skipped } = record;
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return h(
    "li.text",
    h(
      "div.meta",
      skipped ? h("span.badge", SKIPPED[skipped]) : polarity && h(`span.badge.${polarity}`, polarity),
      subject != null && h("a.strong", { href: here(about(subject)) }, subject),
      rating != null && h("span", `${rating} ★`),
      h("span", time ? moment(time) : "No time"),
      h("span", { title: `Record ${record.record_id}` }, record.source),
      record.repost_of != null && h("span", "Repost"),
      Object.entries(record.attributes).map(([name, value]) => value != null && value !== "" && h("span", `${name}: ${shown(value)}`)),
    ),
    h("p", marked(record)),
    h("div.chips", record.themes.map((theme) => themeLink(theme))),
  );
}

const key = () =>
  h(
    "span.key",
    h("mark.negative", "negative"),
    h("mark.positive", "positive"),
    h("mark.neutral", "neutral"),
    h("span.opinion", "Opinion"),
    h("span.fact", "Statement of fact"),
  );

function controls() {
  const query = parameters();
  const search = h("input", { type: "search", name: "q", value: query.get("q"), placeholder: "Search the texts", "aria-label": "Search the texts" });
  function submit(event) {
    event.preventDefault();
    go(here({ q: search.value.trim() }));
  }
  const removable = (label, changes) => h("a.removable", { href: here(changes), title: "Remove this filter" }, label, h("span", { "aria-hidden": "true" }, "×"));
  return h(
    "div.controls",
    h("form", { role: "search", onsubmit: submit }, search, h("button", "Search")),
    tabs("Sentiment", "sentiment", [[null, "All"], ["negative", "Negative"], ["neutral", "Neutral"], ["positive", "Positive"]], query.get("sentiment")),
    tabs("Opinion or fact", "kind", [[null, "Both"], ["opinion", "Opinions"], ["fact", "Only facts"]], query.get("kind")),
    query.get("theme") && removable(`Theme: ${query.get("theme")}`, { theme: null, term: null }),
    query.get("term") && removable(`Term: ${query.get("term")}`, { term: null }),
    SHOWN[query.get("show")] && removable(SHOWN[query.get("show")], { show: null }),
  );
}

/** A search answers a slice of the store at a time, so this asks on until it has a page. */
function list(data) {
  const [items, foot] = [h("ol.texts", data.texts.map(item)), h("footer")];
  const request = address("api/texts", {}, KEPT);
  let { next } = data;
  function settle() {
    fill(foot, next ? h("button", { onclick: () => more(PAGE) }, "Show more") : !items.children.length && empty("No text matches."));
  }
  async function more(wanted) {
    items.dataset.extended = true;
    fill(foot, h("span", { role: "status" }, "Looking further back…"));
    try {
      while (next && wanted > 0) {
        const page = await load(`${request}${request.includes("?") ? "&" : "?"}cursor=${next}`);
        if (!items.isConnected) return;
        items.append(...page.texts.map(item));
        [next, wanted] = [page.next, wanted - page.texts.length];
      }
    } finally {
      settle();
    }
  }
  if (next && data.texts.length < PAGE) more(PAGE - data.texts.length);
  else settle();
  return [items, foot];
}

export const texts = {
  title: "Texts",
  request: () => address("api/texts", {}, KEPT),
  still: (view) => scrollY > 0 || view.querySelector("[data-extended], input:focus"),
  draw: (data) => [
    heading("Texts", data),
    controls(),
    card(data.total == null ? "Matching texts" : plural(data.total, "text"), { note: key(), tools: csv(address("api/texts.csv", {}, KEPT)) }, list(data)),
  ],
};

const FEED = { order: "arrival", show: "all" };

export const feed = {
  title: "Live feed",
  request: () => address("api/texts", FEED),
  still: () => parameters().has("paused"),
  draw: (data) => [
    heading("Live feed", data, tabs("Updates", "paused", [[null, "Following"], ["1", "Paused"]], parameters().get("paused"))),
    card(
      `The latest ${count(data.texts.length)} to arrive`,
      { note: key(), tools: csv(address("api/texts.csv", FEED)) },
      data.texts.length ? h("ol.texts", data.texts.map(item)) : empty("Records appear here as they are analysed."),
      data.next && h("footer", link(address("texts", { show: "all" }), `All ${plural(data.total, "text")}`)),
    ),
  ],
};

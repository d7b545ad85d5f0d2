// The filter bar. It changes the address, and is drawn from it.
import { FILTERS, NO_SUBJECT, go, here, load, parameters } from "./address.js";
import { h, refill } from "./dom.js";
import { count, span, subjectName } from "./format.js";

const PERIODS = { all: "All time", "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days", "90d": "Last 90 days", "365d": "Last 365 days" };
const SEARCHABLE_FROM = 9;
const bar = document.getElementById("filters");
const opened = () => bar.querySelector("details[open]");
let options = { subjects: [], sources: [], ratings: [], attributes: {} };

function menu(title, summary, ...content) {
  return h(
    `details.menu.${summary ? "set" : ""}`,
    { name: "filter", "data-title": title, open: opened()?.dataset.title === title },
    h("summary", h("span", title), summary && h("b", summary)),
    h("div.panel", content),
  );
}

/** `prefix` sets one attribute's values apart from the others', which share their parameter. */
function choices(title, name, listed, prefix = "") {
  const all = parameters().getAll(name);
  const chosen = all.filter((value) => value.startsWith(prefix));
  const unlisted = chosen.filter((value) => !listed.some((option) => option.value === value));
  const shown = [...unlisted.map((value) => ({ value, label: value.slice(prefix.length) })), ...listed];
  if (!shown.length) return null;
  const toggle = (value) => go(here({ [name]: all.includes(value) ? all.filter((other) => other !== value) : [...all, value] }));
  const rows = shown.map(({ value, label, records }) =>
    h("label", h("input", { type: "checkbox", checked: chosen.includes(value), onchange: () => toggle(value) }), h("span", label), records && h("small", count(records))),
  );
  const search = h("input", {
    type: "search",
    placeholder: "Find, or type a value and press Enter",
    "aria-label": `Find a ${title}`,
    oninput: () => rows.forEach((row, index) => (row.hidden = !shown[index].label.toLowerCase().includes(search.value.toLowerCase()))),
    onkeydown(event) {
      if (event.key !== "Enter" || !search.value) return;
      const left = shown.filter((_, index) => !rows[index].hidden);
      toggle(left.length === 1 ? left[0].value : prefix + search.value);
    },
  });
  const summary = chosen.length > 1 ? `${chosen.length} chosen` : shown.find(({ value }) => value === chosen[0])?.label;
  return menu(title, summary, shown.length >= SEARCHABLE_FROM && search, h("div.options", rows));
}

function period() {
  const query = parameters();
  const [from, to, named] = [query.get("from"), query.get("to"), query.get("period") ?? "all"];
  const day = (name, label) => h("label", label, h("input", { type: "date", name, value: query.get(name)?.slice(0, 10) }));
  const preset = ([value, label]) => h("a", { href: here({ period: value === "all" ? null : value, from: null, to: null }), onclick: close }, label);
  function apply(event) {
    event.preventDefault();
    close();
    go(here({ period: null, ...Object.fromEntries(new FormData(event.target)) }));
  }
  let summary = PERIODS[named] ?? `Last ${named}`;
  if (from || to) summary = from && to ? customSpan(from, to) : `${from ? "From" : "To"} ${(from ?? to).slice(0, 10)}`;
  const element = menu(
    "Period",
    summary,
    h("div.options", Object.entries(PERIODS).map(preset)),
    h("p", "Counted back from the latest record. Times are UTC."),
    h("form", { onsubmit: apply }, day("from", "From"), day("to", "To"), h("button", "Apply")),
  );
  element.classList.toggle("set", summary !== PERIODS.all);
  return element;
}

function customSpan(from, to) {
  // A date as the end means the whole of that day.
  const end = Date.parse(to) + (to.length <= 10 ? 86400e3 : 0);
  return Date.parse(from) < end ? span({ from, to: new Date(end).toISOString() }) : `${from} to ${to}`;
}

export function drawFilters() {
  const query = parameters();
  const keys = new Set([...Object.keys(options.attributes), ...query.getAll("attribute").map((pair) => pair.split("=")[0])]);
  const listed = (values, label, value = String) => values.map((one) => ({ ...one, value: value(one.value), label: label(one.value) }));
  const named = options.subjects.some(({ value }) => value != null) ? options.subjects : [];
  const attribute = (key) => {
    const values = Object.hasOwn(options.attributes, key) ? options.attributes[key] : [];
    return choices(key, "attribute", values.map((label) => ({ value: `${key}=${label}`, label })), `${key}=`);
  };
  const scrolled = opened()?.querySelector(".options").scrollTop;
  refill(
    bar,
    period(),
    choices("Subject", "subject", listed(named, subjectName, (value) => value ?? NO_SUBJECT)),
    choices("Source", "source", listed(options.sources, String)),
    choices("Rating", "rating", listed(options.ratings, (value) => `${value} ★`)),
    [...keys].map(attribute),
    FILTERS.some((name) => query.has(name)) && h("a.clear", { href: here(Object.fromEntries(FILTERS.map((name) => [name, null]))) }, "Clear filters"),
  );
  opened()?.querySelector(".options").scrollTo(0, scrolled);
}

export async function refreshFilters() {
  options = await load("./api/filters");
  if (!opened()) drawFilters();
}

function close() {
  opened()?.removeAttribute("open");
}

addEventListener("pointerdown", (event) => opened()?.contains(event.target) || close());
bar.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  opened()?.querySelector("summary").focus();
  close();
});

// Draws the page that the address names, and again whenever the store changes.
import { address, go, load, pageName } from "./address.js";
import { sweep } from "./charts.js";
import { fill, h, refill } from "./dom.js";
import { drawFilters, refreshFilters } from "./filters.js";
import { count, moment, plural } from "./format.js";
import { alerts } from "./pages/alerts.js";
import { comparison } from "./pages/comparison.js";
import { overview } from "./pages/overview.js";
import { feed, texts } from "./pages/texts.js";
import { theme } from "./pages/theme.js";
import { themes } from "./pages/themes.js";

// A page is {title, request(), draw(data)}. `still` keeps it from changing under a reader.
const PAGES = { "": overview, themes, theme, comparison, texts, alerts, feed };
const [view, nav, status, notices] = ["view", "pages", "status", "notices"].map((id) => document.getElementById(id));
const page = () => PAGES[pageName()] ?? overview;
let summary, events, drawn;
let turn = 0; // of the latest request, so that a slow answer to an earlier one is dropped
let [stale, busy, due, filtersDue, pointerDown, readingChartUntil] = [false, false, 0, 0, false, 0];

async function draw({ navigated }) {
  const [mine, started] = [++turn, performance.now()];
  let unreachable = false;
  [stale, busy] = [false, true];
  if (navigated) view.setAttribute("aria-busy", "true");
  try {
    const data = await load(page().request());
    if (mine !== turn) return;
    const content = JSON.stringify(data);
    if (navigated || content !== drawn) refill(view, page().draw(data));
    drawn = content;
  } catch (error) {
    if (mine !== turn) return;
    stale = unreachable = error instanceof TypeError; // the network: try again
    if (navigated || !drawn) fill(view, h("p.notice.problem", { role: "alert" }, stale ? "The server cannot be reached." : error.message));
    if (navigated) drawn = null;
  }
  sweep();
  view.removeAttribute("aria-busy");
  [busy, due] = [false, performance.now() + Math.max(unreachable ? 3000 : 500, 2 * (performance.now() - started))];
}

let shownPage;
function navigate() {
  const current = page().parent ?? pageName();
  const tab = ([name, { title, parent }]) => !parent && h("a", { href: address(name), "aria-current": name === current && "page" }, title);
  refill(nav, Object.entries(PAGES).map(tab));
  nav.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  document.title = `${page().title} · opinionstream`;
  drawFilters();
  if (shownPage && shownPage !== page()) {
    scrollTo(0, 0);
    view.focus({ preventScroll: true });
  }
  shownPage = page();
  draw({ navigated: true });
}

function tick() {
  const now = performance.now();
  const reading = pointerDown || now < readingChartUntil || !getSelection().isCollapsed || page().still?.(view);
  if (!stale || busy || now < due || reading) return;
  draw({ navigated: false });
  if (now > filtersDue) {
    filtersDue = now + (summary?.records < 100_000 ? 2000 : 30_000);
    refreshFilters().catch(() => {});
  }
}

function showSummary() {
  const { state, mode, detail, lag, records, unreadable, history_starts: starts, store_days: days } = summary;
  const label = { waiting: "Waiting for Kafka", loading: mode === "files" ? "Analysing" : "Catching up", live: "Live", done: "Up to date" }[state];
  status.dataset.state = state;
  fill(status, h("b", label), h("span", plural(records, "record"), lag > 1000 && `, ${count(lag)} events behind`));
  const lines = [
    state === "waiting" && detail && `${detail} The figures may be out of date.`,
    state === "loading" && mode === "files" && `Analysing ${detail ?? "the files"}. The figures fill in as it goes.`,
    starts && `History is complete from ${moment(starts)} UTC. Kafka no longer held all that was analysed before then.`,
    days && `Records older than ${plural(days, "day")} are removed.`,
    unreadable > 0 && `${plural(unreadable, mode === "files" ? "row" : "message")} could not be read. The server's log says where.`,
  ];
  fill(notices, lines.map((line) => line && h("p.notice", line)));
}

function listen() {
  events?.close(); // a browser allows few connections to one host, so a hidden tab gives up its own
  if (document.hidden) return;
  events = new EventSource(new URL("./api/live", location.origin + location.pathname));
  events.onmessage = ({ data }) => {
    const [before, latest] = [summary, JSON.parse(data)];
    summary = latest;
    stale ||= latest.version !== before?.version;
    if (before && latest.state !== before.state) refreshFilters().catch(() => {});
    showSummary();
  };
  events.onerror = () => {
    status.dataset.state = "waiting";
    fill(status, h("b", "Offline"));
    if (events.readyState === EventSource.CLOSED) setTimeout(listen, 5000); // a proxy's error ends the browser's retries
  };
}

addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href^='./']:not([download])");
  if (!anchor || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(anchor.href);
});
addEventListener("popstate", navigate);
for (const name of ["pointerdown", "pointerup", "pointercancel", "pointermove"]) {
  addEventListener(name, (event) => (pointerDown = event.buttons === 1 && name !== "pointercancel"));
}
for (const name of ["pointermove", "keydown"]) {
  view.addEventListener(name, ({ target }) => target.closest(".chart") && (readingChartUntil = performance.now() + 4000));
}
document.addEventListener("visibilitychange", listen);
const darkSystem = matchMedia("(prefers-color-scheme: dark)");
darkSystem.addEventListener("change", navigate);
document.getElementById("scheme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.scheme ? dataset.scheme === "dark" : darkSystem.matches;
  localStorage.scheme = dataset.scheme = dark ? "light" : "dark";
  navigate();
});

navigate();
refreshFilters().catch(() => {});
filtersDue = performance.now() + 1000;
listen();
setInterval(tick, 100);

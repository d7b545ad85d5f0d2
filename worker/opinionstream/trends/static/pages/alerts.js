import { FILTERS, address, here, parameters } from "../address.js";
import { h } from "../dom.js";
import { count, duration, plural, span, start } from "../format.js";
import { card, csv, empty, heading, incidentChart, incidentTexts, link, rise, tabs, whose } from "../parts.js";

function history({ history: steps, from, to }) {
  const most = Math.max(1, ...steps.map((step) => step.negative));
  const bar = (step) =>
    h(`i.${step.from >= from && step.from < to ? "during" : ""}`, { style: { height: `${(100 * step.negative) / most}%` }, title: `${start(step.from)}: ${count(step.negative)}` });
  return h("span.history", { "aria-hidden": "true" }, steps.map(bar));
}

function item(alert) {
  const times = alert.negative / Math.max(1, alert.expected);
  return h(
    "li.alert",
    h(
      "div",
      h("h3", h("a.theme", { href: incidentChart(alert) }, alert.theme), h("span", whose(alert))),
      h("div.meta", h(`span.badge.${alert.ongoing ? "negative" : ""}`, alert.ongoing ? "ongoing" : "over"), h("span", span(alert)), alert.sent && h("span", "Alert sent")),
    ),
    h(
      "a.rise",
      { href: incidentTexts(alert) },
      h("strong", `${times.toFixed(times < 10 ? 1 : 0)}×`),
      h("span", rise(alert)),
      history(alert),
    ),
    h("div.quotes", alert.examples.map(({ text }) => h("blockquote", text))),
  );
}

export const alerts = {
  title: "Alerts",
  request: () => address("api/alerts", {}, [...FILTERS, "order", "limit"]),
  draw(data) {
    const { alerts: found, total } = data;
    return [
      heading("Alerts", data, tabs("Order", "order", [[null, "Newest"], ["largest", "Largest"]], parameters().get("order"))),
      card(
        plural(total, "incident"),
        {
          note: `Each ${duration(data.window)}${data.window < 86400 ? " and each day" : ""} is compared with the same time on the 7 days before`,
          tools: csv(address("api/alerts.csv", {}, [...FILTERS, "order"])),
        },
        found.length ? h("ol.alerts", found.map(item)) : empty("No theme's complaints rose significantly here. Incidents are looked for once loading has ended."),
        found.length < total && h("footer", link(here({ limit: found.length + 50 }), "Show more")),
      ),
    ];
  },
};

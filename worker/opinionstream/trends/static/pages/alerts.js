import { FILTERS, address, here, parameters } from "../address.js";
import { h } from "../dom.js";
import { count, duration, plural, span } from "../format.js";
import { card, csv, empty, heading, incidentChart, incidentTexts, link, tabs, whose } from "../parts.js";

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
      h("span", `${plural(alert.negative, "complaint")}, against ${count(Math.round(alert.expected))} usually`),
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
          note: `Each ${duration(data.window)} is compared with the same time on the 7 days before. Past incidents are listed, but page nobody`,
          tools: csv(address("api/alerts.csv", {}, [...FILTERS, "order"])),
        },
        found.length ? h("ol.alerts", found.map(item)) : empty("No theme's complaints rose significantly here. Incidents are looked for once loading has ended."),
        found.length < total && h("footer", link(here({ limit: found.length + 50 }), "Show more")),
      ),
    ];
  },
};

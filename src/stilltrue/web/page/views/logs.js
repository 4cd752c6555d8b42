// The audit log and the gate's log, newest first.

import { call } from "../api.js";
import { exact, fill, h } from "../dom.js";
import { short, stamp, who } from "../format.js";
import { badge, bar, button, empty, link, load, select, table } from "../widgets.js";

const PAGE = 200;
const ACTIONS = [
  "remember", "confirm", "revise", "verdict", "pin", "unpin", "promote", "withdraw", "restore",
  "forget", "prune", "purge", "export", "recheck", "opt-out", "opt-in",
];

const time = (entry) => h("time.mono.quiet", { datetime: entry.time }, stamp(entry.time));
const nameField = (label) => h("input", { type: "search", placeholder: `${label}: exact name, then Enter`, "aria-label": label });

/** `filters` maps each of the route's fields to the control that sets it. */
async function log(place, { title, route, filters, headings, cells, whenEmpty }) {
  const page = h("div.page.log", { tabindex: 0 });
  const show = (most) => load(page, async () => {
    const wanted = Object.entries(filters).map(([name, control]) => [name, control.value.trim()]);
    const found = await call(route, { last: most + 1, ...Object.fromEntries(wanted) });
    if (!found.length) return wanted.some(([, value]) => value) ? empty("No entry matches", "Try other filters.") : whenEmpty;
    const more = found.length > most && h("div.actions", button("Show more", () => show(most * 2)));
    return [table(headings, found.slice(0, most).map(cells)), more];
  });
  for (const control of Object.values(filters)) control.addEventListener("change", () => show(PAGE));
  await show(PAGE);
  fill(place, bar(title, Object.values(filters)), page);
}

export const audit = (place) => log(place, {
  title: "Audit log",
  route: "audit",
  filters: { author: nameField("Person or agent"), action: select("Action", "Any action", ACTIONS) },
  headings: ["Time (UTC)", "Action", "By", "Memory", "Tier"],
  cells: (entry) => [
    time(entry), entry.action, who(entry), entry.id && h("span.mono", link("memories", entry.id, short(entry.id))), entry.tier,
  ],
  whenEmpty: empty("Nothing has happened yet", "Who stored, revised, promoted or forgot a memory is listed here, without its text."),
});

export const gateLog = (place) => log(place, {
  title: "Gate log",
  route: "gate_log",
  filters: { caller: nameField("Caller"), decision: select("Decision", "Any decision", ["allow", "ask", "deny"]) },
  headings: ["Time (UTC)", "Decision", "Caller", "Call", "Rule"],
  cells: (entry) => [
    time(entry),
    [badge(entry.outcome || entry.decision), !entry.enforced && h("div.quiet", "not enforced")],
    entry.caller,
    h("div.mono.wide", h("b", exact(entry.action)),
      entry.arguments.map((each) => [" ", h("span.quiet", exact(each.name), "="), exact(each.text)])),
    h("div.wide", h("span.mono", entry.rule), " ", entry.request && h("span.mono", link("approvals", entry.request, entry.request)),
      h("div.quiet", entry.reason)),
  ],
  whenEmpty: empty("The gate has decided nothing yet", "Every call that it allows, holds or denies is listed here. To set it up:",
    "stilltrue init --gate"),
});

// One memory: its wording, the code that it cites, its rivals and its history.

import { h } from "../dom.js";
import { ago, count, short, who } from "../format.js";
import { badge, button, diff, facts, link, section, table } from "../widgets.js";
import { actions, keep } from "./memoryactions.js";

const WITHHELD = {
  changed: "The cited code has changed. Confirm the memory if it is still true, or revise it.",
  missing: "The cited code is gone. Revise the memory with a new citation, or forget it.",
  unavailable: "The cited code cannot be checked in this work tree.",
  expired: "It went unused for too long. Confirm it to keep it.",
  conflict: "Revisions made at the same time disagree. Keep one, or revise it.",
  unreviewed: "Someone else wrote it, and it needs a person's review.",
  withdrawn: "An agent withdrew it, or its promoted file was deleted. Restore it if that was a mistake, or forget it.",
  unmerged: "It was learned on a branch whose work is not here. It is served once that work lands.",
};

function listing({ start, lines, omitted }) {
  const numbered = lines.map((line, index) => h("div", h("span.number", start + index), line));
  return h("div.code", numbered, omitted > 0 && h("div.quiet", h("span.number"), `… ${count(omitted)} more lines`));
}

function citation(cited, excerpt) {
  const code = excerpt?.lines.length > 0 && listing(excerpt);
  return h("div.card",
    h("div.head", h("span.mono.grow", cited.cite), h("span.quiet", cited.note), badge(cited.status)),
    cited.diff && diff(cited.diff),
    cited.diff && code && h("div.head.quiet", "As it is now"),
    code);
}

export function memoryDetail({ memory, file, code, history }, twins, { changed, goTo, isOff }) {
  const side = (wording, index) =>
    h("div.card", h("div.head", h("div.grow", h("p.prose", wording.text), h("span.quiet", who(wording))),
      keep(memory, index + 1, changed, isOff)));
  const twin = (other) => h("div.card", h("div.head",
    h("span.grow.prose", other.text), badge(other.status), button("Show", () => goTo(other.id))));
  const clash = (other) => h("div.card", h("div.head",
    h("span.grow.prose", other.text), h("span.quiet", `${other.newer ? "newer" : "older"}, ${other.written.slice(0, 10)}`),
    button("Show", () => goTo(other.id))));
  const step = (change) =>
    [ago(change.time), `${change.action} ${change.verdict}`.trim(), who(change), h(change.retired ? "del.prose" : "span.prose", change.text)];
  const isInDoubt = memory.kind === "constraint" && ["changed", "missing", "unavailable", "conflict"].includes(memory.status);
  return [
    h("div.line.quiet", badge(memory.status), h("span.mono", short(memory.id)), h("span", memory.kind)),
    h("h2.prose", memory.text),
    WITHHELD[memory.status] && h("p.quiet", `${isInDoubt ? "Agents get it marked as needing a recheck." : "Withheld from agents."} ${WITHHELD[memory.status]}`),
    memory.branch && h("p.quiet", "It waits for ", h("span.mono", memory.branch), "."),
    memory.verdict && h("p.quiet", `A recheck judged it ${memory.verdict} on this code.`),
    actions(memory, file, changed, isOff),
    memory.conflicts.length > 0 && section("Conflicting versions", memory.conflicts.map(side)),
    memory.clashes.length > 0 && section("Clashes with", memory.clashes.map(clash)),
    section("Cited code", memory.citations.map((cited, index) => citation(cited, code[index])),
      !memory.citations.length && h("p.quiet", "None, so no change to the code can withhold it. Revise it to add a citation.")),
    twins.length > 0 && section("Near-duplicates", twins.map(twin)),
    section("About", facts({
      Subject: memory.subject,
      Reason: memory.reason,
      Scope: memory.scope.join(", "),
      "Hidden from": memory.hidden_from.join(", "),
      Task: memory.task && link("tasks", memory.task, memory.task),
      Author: who(memory),
      Tier: memory.tier,
      File: memory.file && [h("span.mono", memory.file), " ", badge(memory.reviewed ? "reviewed" : "proposed")],
      Expires: memory.expires
        ? [ago(memory.expires), memory.needs_person && ", and use cannot keep it past 90 days unless a person confirms it"]
        : memory.pinned ? "never: it is pinned" : "never",
    })),
    section("History", table(["When", "Action", "By", "Wording"], history.toReversed().map(step))),
  ];
}

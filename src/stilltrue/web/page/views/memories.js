// The list of memories, with its search and filters.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { count, who } from "../format.js";
import { split } from "../split.js";
import { complain } from "../toast.js";
import { badge, bar, empty, select, tone } from "../widgets.js";
import { memoryDetail } from "./memory.js";
import { KINDS } from "./memoryactions.js";

// In the order of the list: what needs a person comes first.
const STATUSES = ["conflict", "changed", "missing", "unreviewed", "withdrawn", "expired", "unavailable", "unmerged", "valid", "uncited"];
const TIERS = ["promoted", "repository", "personal"];
const ALIKE = "near-duplicate";

function searchable(row) {
  const parts = [row.id, row.text, row.subject, row.reason, row.task, row.author, row.agent, ...row.cites];
  return Object.assign(row, { words: parts.join("\n").toLowerCase() });
}

export async function memories(place, first) {
  const [found, whyOff] = await Promise.all([call("memories"), call("why_off")]);
  found.reverse().sort((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
  const all = new Map(found.map((row) => [row.id, searchable(row)]));
  const alike = new Map();
  const kept = JSON.parse(sessionStorage.getItem("filters")) ?? { search: "", kind: "", tier: "", status: "" };
  let { status } = kept;

  const twins = (id) => (alike.get(id) ?? []).map((other) => all.get(other)).filter(Boolean);
  const has = (row, wanted) => !wanted || (wanted === ALIKE ? twins(row.id).length > 0 : row.status === wanted);
  const label = "Search text, paths, authors and ids";
  const search = h("input", { type: "search", placeholder: label, "aria-label": label, oninput: () => filter() });
  const kind = select("Kind", "Any kind", KINDS, () => filter());
  const tier = select("Tier", "Any tier", TIERS, () => filter());
  [search.value, kind.value, tier.value] = [kept.search, kept.kind, kept.tier];
  const chips = ["", ...STATUSES, ALIKE].map((name) => {
    const onclick = () => {
      status = name;
      filter();
    };
    return h("button.chip", { type: "button", value: name, onclick });
  });

  async function detail({ id }) {
    const loaded = await call("memory", { id });
    // The code may have changed since the list was made.
    if (all.has(id) && ["status", "text", "tier"].some((name) => all.get(id)[name] !== loaded.row[name])) {
      all.set(id, searchable(loaded.row));
      filter({ near: true });
    }
    return memoryDetail(loaded, twins(id), { changed: () => changed(id), goTo, isOff: Boolean(whyOff) });
  }

  const clearFilters = () => (search.value = kind.value = tier.value = status = "");

  function goTo(id) {
    if (view.goTo(id)) return;
    clearFilters();
    filter();
    view.goTo(id);
  }

  const row = (each) => [
    h("div.line", h("span.clip", each.text)),
    h("div.line.quiet", badge(each.status), h("span.clip.mono", each.cites.join(", ")),
      twins(each.id).length > 0 && h("span", { title: "Has a near-duplicate" }, "≈"), h("span.by", who(each))),
  ];
  const view = split({ view: "memories", label: "Memories", row, detail, first });

  function searched() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    return [...all.values()].filter((each) =>
      ["", each.kind].includes(kind.value) && ["", each.tier].includes(tier.value) &&
      words.every((word) => each.words.includes(word)));
  }

  function filter(options) {
    sessionStorage.setItem("filters", JSON.stringify({ search: search.value, kind: kind.value, tier: tier.value, status }));
    const matching = searched();
    for (const chip of chips) {
      const total = matching.filter((each) => has(each, chip.value)).length;
      chip.hidden = !total && ![status, ""].includes(chip.value);
      chip.setAttribute("aria-pressed", String(chip.value === status));
      fill(chip, chip.value && h(`i.dot.${tone(chip.value)}`), `${chip.value || "all"} `, h("b", count(total)));
    }
    const whenEmpty = all.size
      ? empty("No memory matches", "Try fewer words, or another status, kind or tier.")
      : empty("No memories yet", "Agents add them as they work, after 'stilltrue init'. You can add one too:",
        'stilltrue remember "Charges time out after 30 seconds" --cite pay.py::charge');
    view.show(matching.filter((each) => has(each, status)), whenEmpty, options);
  }

  async function loadAlike() {
    const pairs = await call("near_duplicates");
    alike.clear();
    for (const [one, other] of pairs.flatMap(([a, b]) => [[a, b], [b, a]])) {
      alike.set(one, [...(alike.get(one) ?? []), other]);
    }
  }

  async function findAlike() {
    const before = JSON.stringify([...alike]);
    await loadAlike();
    if (JSON.stringify([...alike]) !== before) filter({ near: true, afresh: true });
  }

  /** Checking every memory again would take seconds in a large store, so only this one is fetched. */
  async function changed(id) {
    const now = await call("memory", { id }).catch((error) => (error.isRefusal ? null : Promise.reject(error)));
    if (["changed", "missing", "expired"].includes(all.get(id)?.status)) dispatchEvent(new Event("recount"));
    if (now && now.row.text !== all.get(id).text) findAlike().catch(complain);
    if (now) all.set(id, searchable(now.row));
    else all.delete(id);
    filter({ near: true, afresh: true });
  }

  const byStatus = h("div.chips", { role: "group", "aria-label": "Status" }, chips);
  const off = whyOff && h("div.notice", { role: "note" },
    `Memory is off, because of ${whyOff}. Agents are served none of it, and here it can only be read or forgotten.`);
  const needsAlike = status === ALIKE;
  if (needsAlike) await loadAlike();
  if (all.has(first) && !searched().some((each) => each.id === first && has(each, status))) clearFilters();
  fill(place, bar("Memories", search, kind, tier), off, all.size > 0 && byStatus, view.element);
  filter();
  if (!needsAlike) findAlike().catch(complain);
}

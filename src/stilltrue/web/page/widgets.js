// The small pieces that every view is made of.

import { fill, h } from "./dom.js";
import { complain } from "./toast.js";

const TONES = {
  good: ["valid", "done", "allow", "approved", "reviewed"],
  warn: ["changed", "waiting", "ask", "blocked", "unreviewed", "withdrawn", "proposed", "unsure"],
  bad: ["missing", "deny", "refused", "failed", "false"],
  odd: ["conflict"],
  busy: ["open", "begun", "current", "running"],
};

export const tone = (word) => Object.keys(TONES).find((name) => TONES[name].includes(word)) ?? "calm";
export const badge = (word, as = tone(word)) => h(`span.badge.${as}`, word);
export const link = (view, id, ...children) => h("a", { href: `#${view}/${encodeURIComponent(id)}` }, children);
export const section = (title, ...children) => h("section", h("h3", title), children);
export const bar = (title, ...children) => h("div.bar", h("h1", title), children);

/** A button with a `key` is pressed by that key too. */
export function button(label, act, { key, style = "usual", disabled = false, title } = {}) {
  const onclick = () => Promise.resolve().then(act).catch(complain);
  const hint = key && h("kbd", { "aria-hidden": "true" }, key);
  return h(`button.${style}`, { type: "button", "aria-keyshortcuts": key, disabled, title, onclick }, label, hint);
}

export function select(label, any, options, onchange) {
  const choices = options.map((each) => h("option", { value: each }, each));
  return h("select", { "aria-label": label, onchange }, any && h("option", { value: "" }, any), choices);
}

export function facts(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => value && value.length !== 0);
  return h("dl.facts", given.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

export function table(headings, rows) {
  const head = h("thead", h("tr", headings.map((each) => h("th", { scope: "col" }, each))));
  return h("table", head, h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))))));
}

export function diff(text) {
  const kind = (line) => ({ "+": "div.added", "-": "div.removed" })[line[0]] ?? "div";
  return h("div.code.diff", text.split("\n").map((line) => h(kind(line), line)));
}

/** `parts` maps a tone to its share of `total`. */
export function meter(label, total, parts) {
  const pieces = Object.entries(parts).map(([name, share]) => {
    const piece = h(`span.${name}`);
    piece.style.width = `${(100 * share) / (total || 1)}%`;
    return piece;
  });
  return h("div.meter", { role: "img", "aria-label": label }, pieces);
}

export const empty = (title, advice, command) =>
  h("div.empty", h("h2", title), h("p", advice), command && h("pre", command));

export const failure = (error) => h("div.failure", { role: "alert" }, error.message);

const latest = new WeakMap();
const running = new WeakMap();

/** Fills `place` with what `make` resolves to, or with its error, unless a later load has begun there. */
export async function load(place, make) {
  const turn = Symbol();
  latest.set(place, turn);
  place.setAttribute("aria-busy", "true");
  // One at a time, so that holding a key down asks only about the row at which it stops.
  await running.get(place);
  if (latest.get(place) !== turn) return;
  running.set(place, make().catch(failure));
  const made = await running.get(place);
  if (latest.get(place) !== turn) return;
  fill(place, made);
  place.removeAttribute("aria-busy");
}

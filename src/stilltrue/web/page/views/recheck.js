// The queue of memories to recheck, one at a time.

import { call } from "../api.js";
import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
import { ago, count, short, who } from "../format.js";
import { toast } from "../toast.js";
import { badge, bar, button, diff, empty, failure, link, load, meter, section } from "../widgets.js";

function lastVerdict({ memory, last_verdict: last }) {
  const code = memory.verdict ? "this code" : "earlier code";
  return last && h("p.quiet", badge(last.verdict), ` Judged by ${who(last)} on ${code}, `, ago(last.time), ".");
}

function wholeDiff({ id }) {
  const place = h("div", { hidden: true });
  const card = (cited) => h("div.card", h("div.head.mono", cited.cite), diff(cited.diff));
  const toggle = button("Whole diff", () => {
    place.hidden = !place.hidden;
    toggle.setAttribute("aria-expanded", String(!place.hidden));
    if (place.hidden) return;
    return load(place, async () => {
      const changed = (await call("whole_diff", { id })).filter((cited) => cited.diff);
      return changed.length ? changed.map(card) : h("p.quiet", "There is no diff, as the earlier text was not kept or has not changed.");
    });
  }, { key: "d" });
  toggle.setAttribute("aria-expanded", "false");
  return [toggle, place];
}

export async function recheck(place) {
  const ids = await call("to_recheck");
  const progress = h("span.quiet", { role: "status" });
  const pane = h("article.page.detail.question", { tabindex: 0, "aria-label": "Memory to recheck" });
  // What was typed for a verdict that was refused, by the memory's id.
  const drafts = new Map();
  let at = 0;
  let skipped = 0;
  const tell = () => dispatchEvent(new CustomEvent("counted", { detail: ids.length - at + skipped }));

  async function show(problem) {
    await load(pane, async () => {
      for (; at < ids.length; at++) {
        const found = await call("question", { id: ids[at] }).catch((error) => error);
        if (found instanceof Error) return [failure(found), h("div.actions", skip())];
        if (found) return [problem && failure(problem), asked(found)];
        // Someone else has settled it, or its code has come back.
        if (problem) toast(`${short(ids[at])} needs no recheck any more, so nothing was done.`, { lasting: true });
        problem = undefined;
      }
      return skipped
        ? h("div.empty", h("h2", `You skipped ${count(skipped)}`), button("Start again", () => recheck(place), { key: "s" }))
        : empty("Nothing to recheck", "A memory comes here when its code changes or it lapses. Your agent can settle most of them:",
          "stilltrue recheck --with claude");
    });
    const position = `${count(at + 1)} of ${count(ids.length)}`;
    fill(progress, at < ids.length && position);
    pane.scrollTop = 0;
    if (!document.querySelector("dialog[open]")) pane.focus();
    if (place.isConnected) tell();
  }

  function skip() {
    return button("Skip", () => {
      at++;
      skipped++;
      return show();
    }, { key: "s" });
  }

  /** The key binds the verdict to what was shown, so one on anything else is refused. */
  async function settle({ key, memory }, verdict, done, typed = {}) {
    pane.setAttribute("aria-busy", "true");
    const evidence = (typed.cite ?? "").split("\n").map((line) => line.trim()).filter(Boolean);
    const { refused, advice } = await call("settle", { key, verdict, evidence, text: typed.text ?? "" })
      .catch((error) => ({ refused: error.message }));
    if (refused) {
      drafts.set(memory.id, typed);
      const kept = typed.text || typed.cite ? " What you typed is kept." : "";
      return show(new Error(`Nothing was done: ${refused}.${kept}`));
    }
    toast(done);
    for (const line of advice) toast(line, { lasting: true });
    at++;
    return show();
  }

  function asked(question) {
    const { memory, sentence, change, needs_evidence: needsEvidence } = question;
    const name = short(memory.id);

    function field(tag, label, attributes, value) {
      const control = h(tag, attributes);
      control.value = value;
      return [control, h("label", label, control)];
    }
    const citations = () => field("textarea.mono",
      needsEvidence ? "Citations, one a line, since the old ones cannot hold" : "Citations, one a line, if they should change",
      { rows: 2, required: needsEvidence }, drafts.get(memory.id)?.cite ?? "");

    function stillTrue() {
      if (!needsEvidence) return settle(question, "true", `Confirmed ${name}.`);
      const [cite, labelled] = citations();
      ask("What shows that it is still true?", [h("blockquote.prose", sentence), labelled], "Confirm",
        () => settle(question, "true", `Confirmed ${name}.`, { cite: cite.value }));
    }

    function reword() {
      const [text, labelledText] = field("textarea", "Text", { rows: 4, required: true }, drafts.get(memory.id)?.text ?? sentence);
      const [cite, labelledCite] = citations();
      ask(`Reword ${name}`, [labelledText, labelledCite], "Save", async () => {
        // With no text, the verdict would only mark it false.
        if (!text.value.trim()) throw new Error("Give the new wording.");
        await settle(question, "false", `Reworded ${name}.`, { text: text.value, cite: cite.value });
      });
    }

    const isRule = memory.kind === "constraint";
    const markedFalse = isRule ? `Marked ${name} false. Agents keep to a constraint until you revise or forget it.` : `Marked ${name} false. It stays withheld.`;
    return [
      meter("Progress", ids.length, { busy: at }),
      h("div.line.quiet", badge(memory.status), link("memories", memory.id, h("span.mono", name)), h("span.clip", `${memory.kind} by ${who(memory)}`)),
      h("h2.prose", sentence),
      lastVerdict(question),
      memory.status === "expired" && h("p.quiet", "It went unused for too long."),
      h("div.actions",
        button("Still true", stillTrue, { key: "c", style: "primary" }),
        button("Reword", reword, { key: "e" }),
        button("False", () => settle(question, "false", markedFalse), { key: "x" }),
        skip()),
      section(memory.status === "expired" ? "Its code" : "The change",
        change ? [h("div.card", diff(change)), wholeDiff(memory)] : h("p.quiet", "It cites no code.")),
    ];
  }

  fill(place, bar("Recheck", progress), pane);
  await show();
}

// The calls that the gate holds for a person.

import { call } from "../api.js";
import { ask } from "../dialog.js";
import { exact, fill, h } from "../dom.js";
import { ago } from "../format.js";
import { split } from "../split.js";
import { toast } from "../toast.js";
import { badge, bar, button, empty, facts, section } from "../widgets.js";
import { ruleText, showRules } from "./rules.js";

/** The call as the gate recorded it, with nothing in it that cannot be seen. */
function action(request) {
  const part = (name, text, note) => h("div.argument", h("div.quiet", name, note), h("div.value", exact(text)));
  const card = h("div.card", h("div.head", h("b", exact(request.action))),
    request.arguments.map((each) => part(exact(each.name), each.text, !each.is_text && " (JSON)")),
    request.detail && part("also bound to", request.detail));
  const unseen = card.querySelectorAll(".unseen").length;
  const warning = `This holds ${unseen} invisible or direction-changing character${unseen > 1 ? "s" : ""}, shown by code point.`;
  return [unseen > 0 && h("div.failure", warning), card];
}

export async function approvals(place, first) {
  const summary = h("span.quiet");
  let states;

  const rulesButton = button("Your rules", () => showRules(countProposals), { key: "u" });
  const proposed = h("span.quiet");

  async function countProposals() {
    const { length } = await call("proposals");
    fill(proposed, length > 0 && `${length} proposed for the contract`);
  }

  async function answer(route, { id }, lasts = {}) {
    const { state, lasting } = await call(route, { id, ...lasts });
    const added = lasting.filter((each) => each.id).map(ruleText);
    toast(added.length ? `You now allow ${added.join(", ")}.` : `Request ${id} is ${state}.`);
    await Promise.all([refresh(), countProposals()]);
    dispatchEvent(new Event("answered"));
  }

  async function detail(request) {
    const isOpen = ["waiting", "approved", "refused"].includes(request.state) && Date.parse(request.expires) > Date.now();
    const approve = () => ask("Let this run once?", action(request), "Approve", () => answer("approve", request));
    const rules = () => h("div.card", request.lasting.map((each) => h("div.argument", h("div.value", exact(ruleText(each))))));
    const lasting = (label, title, lasts, key) => button(label, () =>
      ask(title, [action(request), section("This adds", rules())], label, () => answer("approve", request, lasts)), { key });
    const canLast = request.lasting.length > 0;
    return [
      h("div.line.quiet", badge(request.state), h("span.mono", request.id)),
      h("h2", request.caller || "An unnamed caller", " asks to call ", request.action),
      section("Exact action", action(request)),
      section("Why it was held", facts({
        Rule: h("span.mono", request.rule), Reason: request.reason, Asked: ago(request.time), Expires: isOpen && ago(request.expires),
      })),
      canLast && section("A lasting approval would allow", rules()),
      (isOpen || canLast) && h("div.actions",
        isOpen && request.state !== "approved" && button("Approve once", approve, { key: "a", style: "primary" }),
        canLast && request.session && lasting("Approve for this session", "Allow such calls in this session?", { session: true }, "s"),
        canLast && lasting("Approve always", "Allow such calls from now on?", { always: true }, "w"),
        isOpen && request.state !== "refused" && button("Refuse", () => answer("refuse", request), { key: "r" })),
      isOpen && h("p.quiet", "Approving once is for this caller and these arguments, and is used when the agent tries again.",
        !canLast && [" It cannot be made to last: ", exact(request.why_only_once), "."]),
    ];
  }

  const row = (request) => [
    h("div.line", h("span.clip.mono", exact([request.action, ...request.arguments.map((each) => each.text)].join(" ").slice(0, 200)))),
    h("div.line.quiet", badge(request.state), h("span.clip", request.caller), ago(request.time)),
  ];
  const view = split({ view: "approvals", label: "Requests", row, detail, first });

  async function refresh() {
    const all = await call("requests");
    const waiting = all.filter((each) => each.state === "waiting");
    fill(summary, `${waiting.length} waiting`);
    const before = states;
    states = new Map(all.map((each) => [each.id, each.state]));
    if (before?.size === states.size && all.every((each) => before.get(each.id) === each.state)) return;
    // A request that only arrives must not scroll away the action that is being read.
    const afresh = all.some((each) => before?.has(each.id) && before.get(each.id) !== each.state);
    if (!before) fill(place, bar("Approvals", summary, rulesButton, proposed), view.element);
    view.show([...waiting, ...all.filter((each) => each.state !== "waiting").reverse()],
      empty("Nothing waits for you", "When the contract says to ask, the agent's call is held and appears here. To set the gate up:",
        "stilltrue init --gate"), { afresh });
  }

  await Promise.all([refresh(), countProposals()]);
  place.addEventListener("tick", () => refresh().catch((error) => fill(summary, h("span.bad", error.message))));
}

// The rules that a person's approvals have added, and those that are proposed for the contract.

import { call } from "../api.js";
import { show } from "../dialog.js";
import { exact, h } from "../dom.js";
import { ago } from "../format.js";
import { button, load, section, table } from "../widgets.js";

export const ruleText = ({ action, value, agent }) => [action, value, agent && `(as ${agent})`].filter(Boolean).join(" ");

/** Opens a dialog with both lists. `changed` is called after a rule is revoked. */
export function showRules(changed) {
  const body = h("div");
  const close = button("Close", () => dialog.close());
  const dialog = show("Your rules", body, h("div.actions.end", close));

  async function revoke({ id }) {
    await call("revoke", { id });
    await Promise.all([load(body, lists), changed()]);
    close.focus();
  }

  const row = (rule) => [
    h("span.mono", exact(ruleText(rule))),
    rule.session ? ["One session; ends ", ago(rule.expires)] : "Always",
    String(rule.uses),
    button("Revoke", () => revoke(rule)),
  ];

  async function lists() {
    const [rules, proposals] = await Promise.all([call("rules"), call("proposals")]);
    const under = (key) => [`# under ${key}`, ...proposals.filter((each) => each.key === key).map((each) => `${each.line}  # ${each.why}`)];
    return [
      rules.length ? table(["Allows", "Lasts", "Uses", ""], rules.map(row)) : h("p.quiet", "You have none. Approving always, or for a session, adds one."),
      proposals.length > 0 && section("Proposed for the contract",
        h("p.quiet", "You keep approving these. To allow them for everyone, add them to .stilltrue/contract.yaml."),
        h("pre", [...new Set(proposals.map((each) => each.key))].flatMap(under).join("\n"))),
    ];
  }

  return load(body, lists);
}

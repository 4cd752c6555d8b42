// Keyboard shortcuts, and the overlay that lists them.

import { show } from "./dialog.js";
import { h } from "./dom.js";

const HELP = {
  Everywhere: [
    ["1 – 8", "Go to a view"], ["j k", "Next, previous"], ["/", "Search or filter"],
    [".", "Reload the view"], ["t", "Light or dark"], ["?", "This list"],
  ],
  Memories: [["c", "Confirm"], ["e", "Revise"], ["p", "Promote"], ["f", "Forget"]],
  Recheck: [["c", "Still true"], ["e", "Reword"], ["x", "False"], ["s", "Skip"], ["d", "Whole diff"]],
  Approvals: [["a", "Approve once"], ["s", "For this session"], ["w", "Always"], ["r", "Refuse"], ["u", "Your rules"]],
  Dialogs: [["Ctrl Enter", "Go ahead"], ["Esc", "Cancel"]],
};

export function help() {
  const keys = (names) => names.split(" ").map((name) => (name === "–" ? " – " : h("kbd", name)));
  const rows = (pairs) => pairs.map(([names, does]) => [h("dt", keys(names)), h("dd", does)]);
  const groups = Object.entries(HELP).map(([name, pairs]) => h("section", h("h3", name), h("dl.facts", rows(pairs))));
  const close = h("button.usual", { type: "button", onclick: () => dialog.close() }, "Close");
  const dialog = show("Shortcuts", h("div.help", groups), h("div.actions.end", close));
}

/** `everywhere` maps keys to functions. Any other key goes to the view's list, or to the button that has it. */
export function listen(everywhere) {
  const main = document.querySelector("main");
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const list = main.querySelector("[role=listbox]");
    const { key, target } = event;
    if (target.matches("input, select")) {
      if (key === "Escape" || (target.matches("input") && (key === "Enter" || key === "ArrowDown"))) {
        event.preventDefault();
        (list?.checkVisibility() ? list : main).focus();
      }
      return;
    }
    const buttons = [...main.querySelectorAll("[aria-keyshortcuts]:not([aria-busy] *)")];
    const pressed = buttons.find((each) => each.getAttribute("aria-keyshortcuts") === key);
    if (Object.hasOwn(everywhere, key)) everywhere[key]();
    else if (key === "/") main.querySelector("input")?.focus();
    else if (key === "j" || key === "k") list?.dispatchEvent(new CustomEvent("move", { detail: key === "j" ? 1 : -1 }));
    else if (pressed && !event.repeat) pressed.click();
    else return;
    event.preventDefault();
  });
}

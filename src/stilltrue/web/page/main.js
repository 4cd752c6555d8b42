// The frame of the page: the views, moving between them, and the counts of what waits for a person.

import { call, takeToken } from "./api.js";
import { fill, h } from "./dom.js";
import { help, listen } from "./keys.js";
import { approvals } from "./views/approvals.js";
import { audit, gateLog } from "./views/logs.js";
import { memories } from "./views/memories.js";
import { queues } from "./views/queues.js";
import { recheck } from "./views/recheck.js";
import { tasks } from "./views/tasks.js";
import { trends } from "./views/trends.js";
import { bar, button, failure } from "./widgets.js";

// A view is an async function that fills the element that it is given.
const VIEWS = {
  memories: ["Memories", memories],
  tasks: ["Tasks", tasks],
  approvals: ["Approvals", approvals],
  queues: ["Queues", queues],
  trends: ["Trends", trends],
  audit: ["Audit log", audit],
  gate: ["Gate log", gateLog],
  recheck: ["Recheck", recheck],
};
const CHECKING_VIEWS = ["memories", "recheck"];
const POLL_MILLISECONDS = 4000;
const PROGRESS_MILLISECONDS = 400;
const main = document.querySelector("main");
const waiting = h("span.count");
const toRecheck = h("span.count");
const COUNTS = { approvals: waiting, recheck: toRecheck };
let isCountDue = true;
let isCounting = false;

function address() {
  const [name, id = ""] = location.hash.slice(1).split("/");
  try {
    return Object.hasOwn(VIEWS, name) ? [name, decodeURIComponent(id)] : ["memories", ""];
  } catch {
    return [name, ""];
  }
}

async function navigate() {
  takeToken();
  const [name, id] = address();
  const [title, view] = VIEWS[name];
  const links = Object.entries(VIEWS).map(([each, [label]], index) =>
    h("a", { href: `#${each}`, "aria-current": each === name && "page" },
      label, COUNTS[each], h("kbd", { "aria-hidden": "true" }, index + 1)));
  fill(document.querySelector("nav"), links);
  document.title = `${title} · stilltrue`;
  const loading = h("p.loading", "Loading…");
  const place = h("div.view", { "aria-busy": "true" }, bar(title), loading);
  fill(main, place);
  if (CHECKING_VIEWS.includes(name)) showProgress(loading);
  poll();
  try {
    await view(place, id);
  } catch (error) {
    fill(place, bar(title), h("div.page", failure(error), button("Try again", navigate)));
  }
  place.removeAttribute("aria-busy");
  if (place.isConnected && !document.querySelector("dialog")) {
    (place.querySelector(".split:not(.bare) .list, .page[tabindex]") ?? main).focus();
  }
  recount();
}

/** Says how far the check of the memories is, until the view takes the place of this line. */
async function showProgress(line) {
  await new Promise((resolve) => setTimeout(resolve, PROGRESS_MILLISECONDS));
  if (!line.isConnected) return;
  const count = await call("progress").catch(() => null);
  if (count) fill(line, `Checking memories… ${count.map((each) => each.toLocaleString("en")).join(" of ")}`);
  showProgress(line);
}

function reload() {
  isCountDue = true;
  navigate();
}

/** Counting checks every memory, so it is not polled, waits for the view, and runs once at a time. */
async function recount() {
  if (!isCountDue || isCounting) return;
  [isCountDue, isCounting] = [false, true];
  const ids = await call("to_recheck").catch(() => []);
  // The queue keeps the count itself while it is open.
  if (address()[0] !== "recheck") fill(toRecheck, ids.length || "");
  isCounting = false;
  recount();
}

async function poll() {
  const repository = document.getElementById("repository");
  try {
    const overview = await call("overview");
    fill(repository, overview.name);
    fill(waiting, overview.waiting || "");
  } catch (error) {
    fill(repository, h("span.bad", { title: error.message }, error.isConnected ? "Cannot read approvals" : "Not connected"));
    fill(waiting);
    if (!error.isConnected) return;
  }
  main.firstChild.dispatchEvent(new Event("tick"));
}

function switchTheme() {
  const root = document.documentElement;
  const now = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.dataset.theme = now === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

if (localStorage.getItem("theme")) document.documentElement.dataset.theme = localStorage.getItem("theme");
document.getElementById("reload").addEventListener("click", reload);
document.getElementById("theme").addEventListener("click", switchTheme);
document.getElementById("help").addEventListener("click", help);
const numbered = Object.keys(VIEWS).map((name, index) => [index + 1, () => (location.hash = name)]);
listen({ ...Object.fromEntries(numbered), "?": help, ".": reload, t: switchTheme });
addEventListener("hashchange", navigate);
addEventListener("answered", poll);
addEventListener("counted", ({ detail }) => {
  isCountDue = false;
  fill(toRecheck, detail || "");
});
addEventListener("recount", () => {
  isCountDue = true;
  recount();
});
setInterval(() => document.hidden || poll(), POLL_MILLISECONDS);
navigate();

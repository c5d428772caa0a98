// Keeps a view current, and adds the keys. Every view and button also works without it.
"use strict";

const EVERY_MS = 1500;
const main = () => document.querySelector("main");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const FOCUSABLE = "a, button, summary, [tabindex]";

// Each live part as the server last sent it. The element itself changes as a person unfolds things.
const sent = new Map();
let pressing = false;
let leaving = false;

function adopt() {
  for (const part of all("[data-live]")) sent.set(part.id, part.outerHTML);
  for (const log of all("[data-follow]")) log.scrollTop = log.scrollHeight;
}

function replace(old, fresh) {
  const selection = getSelection();
  if (sent.get(old.id) === fresh.outerHTML || (!selection.isCollapsed && selection.containsNode(old, true))) return;
  sent.set(old.id, fresh.outerHTML);
  const focused = old.contains(document.activeElement) && document.activeElement;
  const folds = all("details[id]", old).map((fold) => [fold.id, fold.open]);
  const logs = all("[role=log]", old).map((log) => {
    return [log.id, log.scrollTop, log.scrollHeight - log.scrollTop - log.clientHeight < 24];
  });
  old.replaceWith(fresh);
  for (const [id, open] of folds) document.getElementById(id)?.toggleAttribute("open", open);
  for (const [id, top, atEnd] of logs) document.getElementById(id)?.scrollTo(0, atEnd ? 1e9 : top);
  // Never by position, or Enter could press another issue's button.
  const purpose = (control) => control.id || control.href || control.form?.action || control.parentElement.id;
  if (focused) all(FOCUSABLE, fresh).find((one) => purpose(one) === purpose(focused))?.focus({ preventScroll: true });
}

async function refresh() {
  const address = new URL(location.href);
  const { shown, view } = main().dataset;
  const have = document.querySelector("[data-have]")?.dataset.have;
  if (shown) address.searchParams.set("shown", shown);
  if (have) address.searchParams.set("have", have);
  const reply = await fetch(address).catch(() => null);
  if (leaving) return;
  const lost = !reply || reply.status === 403;
  document.getElementById("offline").hidden = !lost;
  if (lost || pressing) return;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const next = page.querySelector("main");
  if (next.dataset.view === view) {
    for (const fresh of all("[data-live]", next)) {
      const old = document.getElementById(fresh.id);
      if (old) replace(old, fresh);
    }
  } else if (reply.status === 200 || view === "loading.html") {
    main().replaceWith(next);
    adopt();
  } else return;
  document.title = page.title;
}

async function keepCurrent() {
  try {
    if (!document.hidden && !leaving) await refresh();
  } finally {
    setTimeout(keepCurrent, EVERY_MS);
  }
}

function move(by) {
  const items = all("[data-item], .file > summary");
  const next = items[Math.max(items.indexOf(document.activeElement) + by, 0)];
  next?.focus();
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target.matches("input, textarea, select")) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form.requestSubmit();
    if (key === "Escape") target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const control = all("[data-key]").find((one) => one.dataset.key === key);
  if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (control?.href) control.click();
  else if (control) control.focus();
  else return;
  event.preventDefault();
});

// Nothing moves under a pointer that is down.
addEventListener("pointerdown", () => (pressing = true));
for (const name of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(name, () => (pressing = false));

// A comment that is being written outlasts a reload, and the press of another button.
const draftKey = `draft ${location.pathname.split("/").slice(2).join("/")}`;
const comment = document.getElementById("comment");
if (comment) comment.value ||= sessionStorage.getItem(draftKey) ?? "";
addEventListener("input", ({ target }) => target.id === "comment" && sessionStorage.setItem(draftKey, target.value));

addEventListener("submit", (event) => {
  if (leaving) return event.preventDefault();
  leaving = true;
  setTimeout(() => (leaving = false), 15000);
  if (event.target.querySelector("#comment")) sessionStorage.removeItem(draftKey);
  (event.submitter ?? event.target.querySelector("button")).setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  leaving = false;
  for (const button of all("[aria-busy]")) button.removeAttribute("aria-busy");
});

adopt();
setTimeout(keepCurrent, EVERY_MS);

// Shows the view that the address names, and gives the keys their meaning.

import { signOut } from "./api.js";
import { catalog } from "./catalog.js";
import { decisions } from "./decisions.js";
import { fill } from "./dom.js";
import { health } from "./health.js";
import { search, TABS } from "./search.js";
import { session } from "./session.js";

/** @type {Map<string, (place: Place) => Promise<Child>>} */
const VIEWS = new Map(Object.entries({ session, decisions, catalog, health }));
const main = /** @type {HTMLElement} */ (document.querySelector("main"));

async function show() {
  if (location.hash.startsWith("#code=")) return signOut();
  const { pathname, searchParams } = new URL(location.hash.slice(1), location.origin);
  const name = pathname.slice(1);
  const view = VIEWS.has(name) || Object.hasOwn(TABS, name) ? name : "search";
  for (const link of /** @type {NodeListOf<HTMLAnchorElement>} */ (document.querySelectorAll(".top nav a"))) {
    link.ariaCurrent = link.hash === `#/${VIEWS.has(view) ? view : "search"}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.text} · acg`;
  }
  await fill(main, (VIEWS.get(view) ?? search)({ view, query: searchParams }));
  scrollTo(0, 0);
  main.querySelector(".turn[aria-current]:not(:first-child)")?.scrollIntoView();
  focusBox();
}

function focusBox() {
  const box = /** @type {HTMLInputElement | null} */ (main.querySelector("input[type=search]"));
  box?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
  return box;
}

/** `/` goes to the search box, and the arrows go between it and the results. @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const stops = /** @type {HTMLElement[]} */ ([...main.querySelectorAll("input[type=search], .results h2 a")]);
  const at = stops.indexOf(/** @type {HTMLElement} */ (event.target));
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && at >= 0) stops[at + step]?.focus();
  else if (event.key === "/" && at !== 0) focusBox() ?? location.assign("#/search");
  else return;
  event.preventDefault();
}

addEventListener("hashchange", show);
addEventListener("keydown", onKey);
show();

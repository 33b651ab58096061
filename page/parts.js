// What more than one view shows.

import { parse, run } from "./api.js";
import { address, build, fill, h, more } from "./dom.js";

const MARKUP = /\*\*|^# |(?<=^|\s)#{2,} |\[([^[\]]+)\]\([^\s()]+\)/g;

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} at @param {Intl.DateTimeFormatOptions} style */
export function time(at, style = { dateStyle: "medium" }) {
  const date = new Date(at);
  return h("time", { datetime: at, title: date.toLocaleString() }, date.toLocaleString(undefined, style));
}

/** @param {string} text @param {string} tone */
export const tag = (text, tone = "plain") => h("span.tag", { "data-tone": tone }, text);

/** @param {string[]} notes */
export const remarks = (notes) => notes.map((note) => h("p.note", {}, note));

/** To a session or a turn. @param {string} id @param {Child} label */
export const link = (id, label) => h("a", { href: address("session", { id }) }, label);

/** Where something comes from. @param {Session} session */
export function provenance(session, at = session.updated) {
  const place = session.machine ?? session.origin;
  const facts = [session.project, session.branch, place && `on ${place}`, session.archived && "archived", time(at)];
  const listed = facts.filter(Boolean).map((fact) => h("span", {}, fact));
  return h("p.facts", {}, tag(session.harness, "accent"), listed);
}

/** @param {Mark} mark */
export function reversal({ replaced_by, at, reason }) {
  const lead = replaced_by ? link(replaced_by, "Replaced") : "No longer true";
  return h("p.reversal", {}, lead, " on ", time(at), reason && `: ${reason}`);
}

/** @param {Decision} it */
export function decision(it) {
  const tones = { decided: "good", reversed: "bad" };
  return h(
    "div.decision",
    {},
    h("p", {}, tag(it.standing, Reflect.get(tones, it.standing)), " ", link(it.id, spans(it.conclusion))),
    it.reason && h("p.quiet", {}, h("b", {}, "Why "), spans(it.reason)),
    it.rejected && h("p.quiet", {}, h("b", {}, "Not "), spans(it.rejected)),
    it.mark && reversal(it.mark),
  );
}

/** An excerpt is cut anywhere, so of its Markdown only code is kept. @param {string} text @param {RegExp} [wanted] */
export function spans(text, wanted) {
  /** @param {string} part */
  const marked = (part) => (wanted ? part.split(wanted).map((it, n) => (n % 2 ? h("mark", {}, it) : it)) : part);
  return text
    .split(/`([^`]+)`/)
    .map((part, n) => (n % 2 ? h("code", {}, marked(part)) : marked(part.replace(MARKUP, "$1"))));
}

/** @param {Action} it */
export function action(it) {
  const outcome = it.outcome === "failed" && it.exit_code ? `exit ${it.exit_code}` : it.outcome;
  const tones = { ok: "good", failed: "bad" };
  const target = h("code", { title: it.target }, it.target);
  return h(
    "li.action",
    {},
    h("span.quiet", {}, it.kind),
    it.turn ? link(it.turn, target) : target,
    it.outcome !== "unknown" && tag(outcome, Reflect.get(tones, it.outcome)),
  );
}

/** @param {Turn} turn */
async function whole(turn) {
  const bytes = new TextEncoder();
  let text = "";
  for (let cut = 1; cut > 0; ) {
    const [part] = (await run("get_turn", { id: turn.id, offset: bytes.encode(text).length, budget: 32000 })).turns;
    text += part.text;
    cut = part.text ? part.cut : 0;
  }
  return build((await parse([text]))[0]);
}

/** @param {Turn[]} list @param {string} [chosen] The id of the one to stand out. */
export async function turns(list, chosen) {
  const trees = await parse(list.map((turn) => turn.text));
  return list.map((turn, n) => {
    const text = h("div.prose", {}, turn.role === "error" ? h("pre", {}, turn.text) : build(trees[n]));
    if (turn.cut) text.append(h("button", { click: () => fill(text, whole(turn)) }, "Show all"));
    const done = turn.actions.length + turn.more_actions;
    const actions = h("ul", {}, turn.actions.map(action), turn.more_actions > 0 && h("li.quiet", {}, "and more"));
    return h(
      "article.turn",
      { "data-role": turn.role, "aria-current": turn.id === chosen && "true" },
      h("header", {}, h("b", {}, turn.role), link(turn.id, time(turn.at, { timeStyle: "short" }))),
      turn.marks?.map(reversal),
      text,
      done > 0 && h("details", { open: done < 4 }, h("summary", {}, count(done, "action")), actions),
    );
  });
}

/**
 * A list that goes on while its pages are full.
 * @param {(offset: number) => Promise<{items: Child[], isLast: boolean}>} page
 * @returns {Promise<Child>}
 */
export async function paged(page, offset = 0) {
  const { items, isLast } = await page(offset);
  return [items, !isLast && more("More", () => paged(page, offset + items.length))];
}

/**
 * A form whose fields are the address's query. `show` is called at first and on each change.
 * @param {Place} place
 * @param {() => unknown} show
 * @param {Child[]} fields
 */
export function controls({ view, query }, show, ...fields) {
  /** @param {Event} event */
  const input = (event) => {
    const { name, value } = /** @type {HTMLInputElement} */ (event.target);
    query.set(name, value);
    clearTimeout(waiting);
    waiting = setTimeout(() => {
      if (!form.isConnected) return;
      history.replaceState(null, "", address(view, query));
      show();
    }, 90);
  };
  let waiting = 0;
  const form = h("form.controls", { role: "search", input, submit: (event) => event.preventDefault() }, fields);
  show();
  return form;
}

/** @param {Place} place @param {string} label */
export function box({ query }, label) {
  const words = { placeholder: label, "aria-label": label };
  return h("input", { type: "search", name: "q", value: query.get("q"), autocomplete: "off", ...words });
}

/** @param {Place} place @param {string} name @param {string} any @param {string[][]} options Values with their labels. */
export function picker({ query }, name, any, options) {
  const chosen = query.get(name) ?? "";
  const all = [["", any], ...options];
  if (!all.some(([value]) => value === chosen)) all.push([chosen]);
  const option = (/** @type {string[]} */ [value, label = value]) => {
    return Object.assign(h("option", { selected: value === chosen }, label), { value });
  };
  return h("select", { name, "aria-label": name }, all.map(option));
}

/** @param {Place} place */
export async function historyPickers(place) {
  const { projects, harnesses } = await run("activity");
  const named = projects.map((it) => [it.address, it.name]);
  const agents = Object.keys(harnesses).map((it) => [it]);
  return [picker(place, "project", "All projects", named), picker(place, "harness", "All agents", agents)];
}

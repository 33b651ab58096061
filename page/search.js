import { run } from "./api.js";
import { address, fill, h } from "./dom.js";
import * as parts from "./parts.js";

/** @type {Record<string, {label: string, corpus: string, hint: string}>} */
export const TABS = {
  search: { label: "Search", corpus: "all", hint: "Search what your agents said and did" },
  why: { label: "Why", corpus: "decisions", hint: "Ask what was decided, and why" },
  actions: { label: "Actions", corpus: "actions", hint: "Find a command that was run or a file that was edited" },
};

const COMMON = /^(the|and|for|not|did|why|how|was|are|use|what|when|where|which|does|with|that)$/i;

/** @param {Place} place */
export async function search(place) {
  const [tabs, results] = [h("nav.tabs", { "aria-label": "Kinds of search" }), h("section.results")];
  const show = () => {
    tabs.replaceChildren(
      ...Object.entries(TABS).map(([view, { label }]) =>
        h("a", { href: address(view, place.query), "aria-current": view === place.view && "page" }, label),
      ),
    );
    fill(results, find(place));
  };
  const fields = [parts.box(place, TABS[place.view].hint), tabs, await parts.historyPickers(place)];
  return [parts.controls(place, show, fields), results];
}

/** @param {Place} place */
async function find({ view, query }) {
  const [words, project, harness] = ["q", "project", "harness"].map((name) => query.get(name)?.trim() || null);
  if (!words && view === "why") {
    return h(
      "p.empty",
      {},
      "Ask a question, or ",
      h("a", { href: address("decisions", query) }, "see the timeline"),
      ".",
    );
  }
  const found = await (words || view === "actions"
    ? run("search", { query: words ?? "", in: TABS[view].corpus, project, limit: 15, filters: { harness } })
    : run("list_sessions", { project, harness, limit: 20 }));
  const cards = found.cards?.filter((it) => it.is_strong && !it.id.startsWith("op:") && !harness) ?? [];
  const items = [
    ...cards.slice(0, 3).map(card),
    ...(found.hits ?? []).map((it) => hit(it, words ?? "")),
    ...(found.sessions ?? []).map((it) =>
      result(it, it.updated, it.request !== it.title && h("p.quiet", {}, it.request)),
    ),
    ...(found.groups ?? []).map((it) =>
      result(it.session, it.actions[0].at, h("ul", {}, it.actions.map(parts.action))),
    ),
  ];
  if (!items.length) return [parts.remarks(found.notes), h("p.empty", {}, "Nothing matches.")];
  const lead = found.is_strong === false ? "No strong match. These are the nearest leads." : !words && "Latest";
  return [lead && h("p.lead", {}, lead), items, parts.remarks(found.notes)];
}

/** @param {Card} it */
function card({ id, description }) {
  const title = h("h2", {}, h("a", { href: address("catalog", { q: id }) }, id));
  return h("article.card", {}, title, h("p.quiet", {}, description));
}

/** @param {Session} session @param {string} at @param {Child[]} body */
function result(session, at, ...body) {
  const title = h("h2", {}, parts.link(session.id, session.title || session.id));
  return h("article.card", {}, title, parts.provenance(session, at), body);
}

/** @param {Hit} it @param {string} query */
function hit({ session, at, decisions = [], passages, best }, query) {
  const words = query.match(/[\p{L}\p{N}_]{3,}/gu)?.filter((word) => !COMMON.test(word));
  const wanted = words?.length ? new RegExp(`(${words.join("|")})`, "iu") : undefined;
  /** @param {Passage} it */
  const passage = (it) => [
    h("p.passage", {}, parts.link(it.id, it.role), h("span", {}, parts.spans(it.text, wanted))),
    it.mark && parts.reversal(it.mark),
  ];
  const around = h("div.evidence");
  const load = async () => parts.turns((await run("get_context", { id: best, budget: 16000 })).turns, best);
  const evidence = h("details", { toggle: () => fill(around, load()) }, h("summary", {}, "Evidence"), around);
  const footer = h("footer", {}, evidence, !session.machine && votes(best, query));
  return result(session, at, decisions.map(parts.decision), passages.slice(0, 3).map(passage), footer);
}

/** @param {string} id @param {string} query */
function votes(id, query) {
  const holder = h("div.votes", { "aria-live": "polite" });
  /** @param {boolean} helpful */
  const vote = (helpful) => () => {
    const noted = helpful ? "It will rank higher." : "It will rank lower.";
    fill(
      holder,
      run("feedback", { id, helpful, query }).then(() => noted),
    );
  };
  holder.append(h("button", { click: vote(true) }, "Helpful"), h("button", { click: vote(false) }, "Not helpful"));
  return holder;
}

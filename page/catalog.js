import { parse, run } from "./api.js";
import { build, fill, h } from "./dom.js";
import * as parts from "./parts.js";

const KINDS = [
  "server",
  "tool",
  "skill",
  "agent",
  "command",
  "plugin",
  "folder",
  "doc",
  "rule",
  "data",
  "recipe",
  "op",
];

/** @param {Place} place */
export async function catalog(place) {
  const cards = h("section.cards");
  const kinds = parts.picker(
    place,
    "kind",
    "All kinds",
    KINDS.map((kind) => [kind]),
  );
  return [parts.controls(place, () => fill(cards, list(place)), parts.box(place, "Filter the catalog"), kinds), cards];
}

/** @param {Place} place */
function list({ query }) {
  return parts.paged(async (offset) => {
    const { total, cards } = await run("list_cards", {
      holding: query.get("q"),
      kind: query.get("kind") || null,
      offset,
    });
    const none = h(
      "p.empty",
      {},
      "No card matches. Cards come from the servers, skills and documents that your agents have.",
    );
    return { items: total ? cards.map(row) : [none], isLast: offset + cards.length >= total };
  });
}

/** @param {Listed} card */
function row({ id, description, disabled, health, proxy, tokens, uses }) {
  const [kind, ...name] = id.split(":");
  const [body, problem] = [h("div.prose"), h("div")];
  const describe = async () => {
    const { body = "", file } = await run("describe", { id });
    return [build((await parse([body]))[0]), h("p.quiet", {}, h("code", {}, file))];
  };
  const toggle = /** @type {HTMLInputElement} */ (
    h("input", { type: "checkbox", role: "switch", "aria-label": id, checked: !disabled })
  );
  toggle.addEventListener("change", () => {
    const changed = run(toggle.checked ? "enable" : "disable", { id }, true);
    changed.catch(() => Object.assign(toggle, { checked: !toggle.checked }));
    fill(
      problem,
      changed.then(() => null),
    );
  });
  const summary = h("summary", {}, parts.tag(kind), " ", h("b", {}, name.join(":")), h("span.quiet", {}, description));
  const figures = [
    health && parts.tag(health, /^(was )?available/.test(health) ? "good" : "bad"),
    proxy && parts.tag("proxied", "accent"),
    tokens !== null && h("span", {}, parts.count(tokens, "token")),
    uses > 0 && h("span", {}, parts.count(uses, "use")),
  ];
  const details = h("details", { toggle: () => fill(body, describe()) }, summary, body);
  return h("article", {}, h("div", {}, details, problem), h("p.facts", {}, figures), toggle);
}

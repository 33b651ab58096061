import { run } from "./api.js";
import { fill, h } from "./dom.js";
import * as parts from "./parts.js";

const PAGE = 50;

/** @param {Place} place */
export async function decisions(place) {
  const timeline = h("section.timeline");
  const heading = h("h1", {}, "Decisions");
  return [
    parts.controls(place, () => fill(timeline, list(place)), heading, await parts.historyPickers(place)),
    timeline,
  ];
}

/** @param {Place} place */
function list({ query }) {
  const [project, harness] = ["project", "harness"].map((name) => query.get(name) || null);
  let lastDay = "";
  return parts.paged(async (offset) => {
    const { decisions } = await run("list_decisions", { project, harness, offset, limit: PAGE });
    const items = decisions.map((it) => {
      const day = parts.time(it.at);
      const isNew = day.textContent !== lastDay;
      lastDay = day.textContent;
      const source = h(
        "p.facts",
        {},
        h("span", {}, it.session.project),
        h("span", {}, `${it.role} in ${it.session.harness}`),
      );
      return h("article", {}, h("h2", {}, isNew && day), h("div", {}, parts.decision(it), source));
    });
    return {
      items: items.length || offset ? items : [h("p.empty", {}, "No decisions yet.")],
      isLast: items.length < PAGE,
    };
  });
}

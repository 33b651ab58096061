import { run } from "./api.js";
import { h, more } from "./dom.js";
import * as parts from "./parts.js";

const TURN = /^turn:(.+)\/(\d+)((?:@[\w.-]+)*)$/;
const TURNS_BEFORE = 3;

/** @param {Turn} turn */
const number = (turn) => Number(TURN.exec(turn.id)?.[2]);

/** @param {string} id @param {number} from */
const read = (id, from) => run("get_session", { id, from, budget: 32000 });

/** @param {Place} place */
export async function session({ query }) {
  const chosen = query.get("id") ?? "";
  const id = chosen.replace(TURN, "session:$1$3");
  const from = Math.max(0, Number(TURN.exec(chosen)?.[2] ?? 0) - TURNS_BEFORE);
  const [first, about, lineage] = await Promise.all([
    read(id, from),
    run("describe", { id }),
    run("explore_lineage", { id }),
  ]);
  const { session } = first;
  document.title = `${session.title} · acg`;

  /** @param {Stretch} stretch @param {number} last @returns {Promise<Child>} */
  const onward = async ({ turns }, last) => {
    const reached = Math.max(...turns.map(number));
    const rest =
      turns.length > 0 && reached < last && more("Read on", async () => onward(await read(id, reached + 1), last));
    return [
      await parts.turns(
        turns.filter((it) => number(it) <= last),
        chosen,
      ),
      rest,
    ];
  };
  const relatives = lineage.sessions.map(({ depth, link, session: it }) => {
    const title = it.title || it.id;
    const item = h(
      "li",
      {},
      link && parts.tag(link),
      " ",
      it.id === session.id ? h("b", {}, title) : parts.link(it.id, title),
    );
    item.style.marginLeft = `${Math.min(depth, 6) * 0.75}rem`;
    return item;
  });
  const files = about.files?.map((file) => h("li", {}, h("code", { title: file }, file))) ?? [];
  return [
    h("header.heading", {}, h("h1", {}, session.title || session.id), parts.provenance(session, session.started)),
    h(
      "div.session",
      {},
      h(
        "section",
        {},
        from > 1 && more("Read from the start", async () => onward(await read(id, 0), from - 1)),
        await onward(first, session.last_turn),
      ),
      h(
        "aside",
        {},
        about.resume && [h("h2", {}, "Resume"), h("code.copy", {}, about.resume)],
        relatives.length > 1 && [h("h2", {}, "Lineage"), h("ul.lineage", {}, relatives)],
        files.length > 0 && [h("h2", {}, "Edited"), h("ul", {}, files)],
      ),
    ),
  ];
}

import { run } from "./api.js";
import { address, fill, h } from "./dom.js";
import * as parts from "./parts.js";

const DAY = 86_400_000;
const MOST_BARS = 90;

export async function health() {
  const report = h("section");
  const sync = h("button", { click: () => fill(report, run("sync").then(state)) }, "Sync now");
  await fill(report, state());
  return [h("header.controls", {}, h("h1", {}, "Index"), sync), report];
}

async function state() {
  const [sources, models, activity] = await Promise.all([run("list_sources"), run("models"), run("activity")]);
  const inHistories = sources.histories.flatMap((it) => it.problems).map((it) => ({ ...it, file: it.path }));
  const problems = [...inHistories, ...sources.catalog_problems];
  const turns = models.installed?.turns;
  /** @type {[number | string, string][]} */
  const figures = [
    [activity.projects.reduce((sum, it) => sum + it.sessions, 0), "sessions"],
    [activity.projects.length, "projects"],
    [turns ? `${Math.floor((100 * turns.embedded) / (turns.total || 1))}%` : "Off", "search by meaning"],
    [problems.length, "problems"],
  ];
  const present = sources.histories.filter((it) => it.folders.length || it.sessions);
  const agents = present.map((it) => [
    [
      h("a", { href: address("search", { harness: it.harness }) }, it.harness),
      it.folders.map((path) => h("code", {}, path)),
    ],
    ...[it.sessions, it.subagents, it.archived, it.left_out].map((number) => number.toLocaleString()),
  ]);
  const head = ["Agent", "Sessions", "Subagents", "Archived", "Left out"].map((name) => h("th", {}, name));
  const rows = agents.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  return [
    h(
      "div.figures",
      {},
      figures.map(([figure, name]) => h("p.card", {}, h("b", {}, figure.toLocaleString()), name)),
    ),
    chart(activity.days),
    h("div.card", {}, h("table.sources", {}, h("tr", {}, head), rows)),
    problems.map((it) => h("p.problem", {}, h("code", {}, it.file, it.line > 0 && `:${it.line}`), " ", it.cause)),
    models.installed?.problem && h("p.problem", {}, models.installed.problem),
    parts.remarks(sources.notes),
  ];
}

/** The last year of activity, in as few days to a bar as fit. @param {Record<string, number>} days */
function chart(days) {
  const dated = Object.entries(days).map(([day, sessions]) => [Date.parse(`${day}T12:00`), sessions]);
  if (!dated.length) return null;
  const last = dated[dated.length - 1][0];
  const span = Math.round(Math.min(Math.max((last - dated[0][0]) / DAY + 1, 30), 365));
  const width = Math.ceil(span / MOST_BARS);
  const counts = Array(Math.ceil(span / width)).fill(0);
  for (const [at, sessions] of dated) {
    const back = Math.floor(Math.round((last - at) / DAY) / width);
    if (back < counts.length) counts[back] += sessions;
  }
  const most = Math.max(...counts);
  const day = (/** @type {number} */ back) => parts.time(new Date(last - back * DAY).toISOString());
  const bars = counts.map((sessions, back) => {
    const bar = h("i", { title: `${day(back * width).textContent}: ${parts.count(sessions, "session")}` });
    bar.style.height = `${(100 * sessions) / most}%`;
    return bar;
  });
  const label = `Sessions begun each ${width > 1 ? `${width} days` : "day"}, ${most} at most`;
  return h(
    "figure.card",
    {},
    h("figcaption", {}, label),
    h("div.bars", { role: "img", "aria-label": label }, bars.reverse()),
    h("p.axis", {}, day(span - 1), day(0)),
  );
}

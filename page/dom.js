// Elements are built here and nowhere else, so a string can only ever become text.

/**
 * `spec` is a tag with its classes, as `p.note`. A function in `attributes` listens for that event.
 * @param {string} spec
 * @param {Record<string, string | boolean | null | ((event: Event) => unknown)>} attributes
 * @param {Child[]} children
 */
export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
export function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  return child instanceof Node ? [child] : child || child === 0 ? [String(child)] : [];
}

/** The server's trees name only a few harmless tags, and have no attributes. @param {Tree} tree @returns {Child} */
export function build(tree) {
  return typeof tree === "string" ? tree : h(tree[0], {}, tree.slice(1).map(build));
}

/** @type {WeakMap<Element, unknown>} */
const awaited = new WeakMap();

/** Of several under way, only the last to be asked for is shown. @param {Element} into @param {Promise<Child>} content */
export async function fill(into, content) {
  awaited.set(into, content);
  into.ariaBusy = "true";
  const shown = await content.catch((error) => h("p.problem", { role: "alert" }, error.message));
  if (awaited.get(into) !== content) return;
  into.replaceChildren(...nodes(shown));
  into.ariaBusy = "false";
}

/** A button that gives way to what it fetches. @param {string} label @param {() => Promise<Child>} content */
export function more(label, content) {
  const holder = h("div.more");
  holder.append(h("button", { click: () => fill(holder, content()) }, label));
  return holder;
}

/** @param {string} view @param {Record<string, string> | URLSearchParams} query */
export function address(view, query = {}) {
  const given = new URLSearchParams([...new URLSearchParams(query)].filter(([, value]) => value));
  return `#/${view}${given.size ? `?${given}` : ""}`;
}

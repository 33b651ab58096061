// The page uses the same routes as any other caller.

/** @param {string} path @param {unknown} body @param {Record<string, string>} headers */
async function post(path, body, headers = {}) {
  const authorization = `Bearer ${localStorage.getItem("token") ?? ""}`;
  const reply = await fetch(path, {
    method: "POST",
    headers: { authorization, "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  }).catch(() => Promise.reject(new Error("The server does not answer. Is `acg serve` still running?")));
  if (reply.status === 401) signOut();
  if (!reply.ok) throw new Error((await reply.json()).error);
  return reply.json();
}

/** Without its cookies, the address gives the page that signs in. */
export function signOut() {
  for (const cookie of document.cookie.split("; ").filter((it) => it.startsWith("acg-"))) {
    // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is missing over plain HTTP
    document.cookie = `${cookie}; Path=/; Max-Age=0`;
  }
  location.reload();
}

/**
 * Null arguments are left out. `isUsersWord` is for what a click asked for.
 * @template {keyof Replies} Name
 * @param {Name} name
 * @param {object} args
 * @returns {Promise<Replies[Name] & {notes: string[]}>}
 */
export function run(name, args = {}, isUsersWord = false) {
  const given = JSON.parse(JSON.stringify(args, (key, value) => (value === null && key ? undefined : value)));
  return post(`/v1/${name}`, given, isUsersWord ? { "acg-consent": "yes" } : {});
}

/** @param {string[]} texts @returns {Promise<Tree[]>} */
export const parse = (texts) => post("/markdown", texts);

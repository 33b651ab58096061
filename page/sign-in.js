// Trades a one-time code, a kept token or a pasted one for the page.

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const problem = /** @type {HTMLElement} */ (document.querySelector(".problem"));

/** @param {string | null} secret @returns {Promise<boolean>} */
async function signIn(secret) {
  if (!secret || !/^[ -~]+$/.test(secret)) return false;
  const reply = await fetch("/sign-in", { method: "POST", headers: { authorization: `Bearer ${secret}` } });
  if (!reply.ok) return false;
  localStorage.setItem("token", (await reply.json()).token);
  // Without the cookie, a reload would only come back here.
  if (document.cookie.includes("acg-")) location.reload();
  else problem.textContent = "Allow cookies for this address.";
  return true;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!(await signIn(form.token.value.trim()))) problem.textContent = "That is not a token of this server.";
});

const code = new URLSearchParams(location.hash.slice(1)).get("code");
if (code) history.replaceState(null, "", "/");
if (!(await signIn(code)) && !(await signIn(localStorage.getItem("token")))) {
  form.hidden = false;
  form.token.focus();
}

export {};

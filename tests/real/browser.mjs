// Uses the page in Chromium. `real_web.rs` writes the home, and gives the address that `--open` would open.

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(`${process.env.ACG_REAL_PROGRAMS}/`)("playwright-core");
const [invitation, screenshot] = process.argv.slice(2);
const { origin } = new URL(invitation);
const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const context = await browser.newContext({ viewport: { width: 1100, height: 760 }, locale: "en-US" });
const page = await context.newPage();
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("dialog", (dialog) => faults.push(dialog.message()));
page.on("request", (request) => request.url().startsWith(origin) || faults.push(request.url()));

const sees = (text) => page.getByText(text).first().waitFor();
const follow = (name) => page.getByRole("link", { name, exact: true }).first().click();
const style = (property) => page.locator("html").evaluate((it, name) => getComputedStyle(it)[name], property);

// The invitation signs in once.
await page.goto(invitation);
await sees("Latest");
assert(!page.url().includes("code"));
const stranger = await (await browser.newContext()).newPage();
await stranger.goto(invitation);
await stranger.getByLabel("Token").fill("wrong");
await stranger.keyboard.press("Enter");
await stranger.getByText("not a token of this server").waitFor();

// Search, as one types.
await page.keyboard.type("why does the export retry");
await page.locator("mark").first().waitFor();
await page.waitForURL(/q=why\+does\+the\+export\+retry$/);
await page.locator(".results[aria-busy=false]").waitFor();
if (screenshot) await page.screenshot({ path: screenshot });
await page.getByText("Evidence").first().click();
await page.locator(".evidence .turn[aria-current]").waitFor();
await page.getByRole("button", { name: "Helpful", exact: true }).first().click();
await sees("It will rank higher.");
await page.getByLabel("harness").selectOption("codex");
await page.getByText("claude-code").and(page.locator(".tag")).first().waitFor({ state: "detached" });

// A bookmark opens after the browser was closed.
await context.clearCookies();
await page.reload();
await page.locator(".tag", { hasText: "codex" }).waitFor();
await page.getByLabel("harness").selectOption("");
await page.locator(".tag", { hasText: "claude-code" }).first().waitFor();

await follow("Why");
await page.locator(".decision", { hasText: "exponential backoff" }).waitFor();
await follow("Actions");
await page.getByPlaceholder("Find a command").fill("cargo test");
await page.locator(".action", { hasText: "exit 101" }).waitFor();

// By keyboard, to a session and back to the box.
await page.keyboard.press("ArrowDown");
await page.keyboard.press("Enter");
await page.locator(".turn pre", { hasText: "backoff(attempt)" }).waitFor();
await page.locator(".lineage a").waitFor();
await page.keyboard.press("/");
await page.locator("input[type=search]:focus").waitFor();

await follow("Decisions");
await page.locator(".timeline .decision", { hasText: "exponential backoff" }).waitFor();

await follow("Catalog");
const toggled = page.waitForResponse("**/v1/disable");
await page.getByRole("switch", { name: "skill:release" }).uncheck();
await toggled;
await page.reload();
assert(!(await page.getByRole("switch", { name: "skill:release" }).isChecked()));

await follow("Index");
await page.getByRole("img", { name: /Sessions begun/ }).waitFor();

// Markup stays text in every view, and every view fits a narrow window.
await page.setViewportSize({ width: 360, height: 700 });
const views = ["search?q=okapi", "why?q=okapi", "actions?q=okapi", "session?id=session:eeee5555", "decisions"];
for (const view of [...views, "catalog?q=okapi"]) {
  await page.goto(`${origin}/#/${view}`);
  await page.reload();
  await sees("<img src=x onerror=alert(1)>");
  for (const summary of await page.locator("main > * > article > * > details:not([open]) > summary").all()) {
    await summary.click();
  }
  await page.waitForLoadState("networkidle");
  assert.equal(await page.locator("main :is(img, script, iframe, style, svg, a:not([href^='#/']))").count(), 0, view);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), view);
}

const light = await style("backgroundColor");
await page.emulateMedia({ colorScheme: "dark" });
assert.notEqual(await style("backgroundColor"), light);

const manifest = await (await context.newCDPSession(page)).send("Page.getAppManifest");
assert.deepEqual([manifest.errors, JSON.parse(manifest.data).display], [[], "standalone"]);

assert.deepEqual(faults, []);
await browser.close();

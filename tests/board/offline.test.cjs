const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { test } = require("node:test");
const { Team, seen } = require("./support.cjs");

test("a page says when the board has stopped, and its command brings the board back", async (t) => {
  const team = new Team(t);
  const { url, stop } = await team.serve();
  const page = await team.open(url, { viewport: { width: 320, height: 640 } });
  assert.deepEqual(await seen(page, ".offline"), []);
  await stop();
  await page.getByText("lost its connection").waitFor();
  assert.deepEqual(await seen(page, ".pulse"), ["Offline"]);
  const [banner, content] = await Promise.all([".offline", "main"].map((part) => page.locator(part).boundingBox()));
  assert.ok(banner && content && banner.y + banner.height <= content.y, "the banner covers the page");
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);

  team.enqueue("dev", "Export");
  assert.equal((await team.serveBy(await page.locator(".offline code").innerText())).url, url);
  await page.locator("#lane-dev").getByText("Export").waitFor();
  await page.locator(".offline").waitFor({ state: "hidden" });
});

test("a page says when the board hangs, keeps what was typed, and goes on afterwards", async (t) => {
  const team = new Team(t);
  const { url, server } = await team.serve();
  const page = await team.open(url);
  await page.locator("#tell > form textarea").fill("Make it blue");
  server.kill("SIGSTOP");
  await page.getByText("lost its connection").waitFor();
  await page.getByRole("button", { name: "Send to the lead" }).click();
  await page.getByText("Nothing was sent").waitFor();
  server.kill("SIGCONT");
  await page.locator(".offline").waitFor({ state: "hidden" });
  await page.getByRole("button", { name: "Send to the lead" }).click();
  await page.locator(".request").getByText("Make it blue").waitFor();
});

test("a page stays itself, and offline, when another project's board or another server takes its port", async (t) => {
  const team = new Team(t);
  team.enqueue("dev", "Ours");
  const { url, stop } = await team.serve();
  const { port } = new URL(url);
  const page = await team.open(url);
  const assertOffline = async () => {
    // The second answer is asked for only once the page has dealt with the first.
    await page.waitForResponse("**/revision");
    await page.waitForResponse("**/revision");
    assert.deepEqual(await seen(page, ".pulse, .card .title"), ["Offline", "Ours"]);
  };
  await stop();
  const other = await new Team(t).serve(port);
  await assertOffline();
  await other.stop();

  const server = http.createServer((_, response) => response.end("<body data-revision=1>Another app"));
  team.endings.push(() => server.close().closeAllConnections());
  await once(server.listen(Number(port), "127.0.0.1"), "listening");
  await assertOffline();
});

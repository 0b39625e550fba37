const assert = require("node:assert/strict");
const { test } = require("node:test");
const { AS_LEAD, MARKUP, Team, assertStaysText, seen } = require("./support.cjs");

test("a task and its claim appear without a reload", async (t) => {
  const team = new Team(t);
  const page = await team.open((await team.serve()).url);
  await page.getByText("No tasks yet").waitFor();
  await page.evaluate("window.sameDocument = true");
  const id = team.enqueue("dev", "Export");
  await page.locator("#lane-dev .ready").getByText("Export").waitFor();
  team.run("task", "claim", id);
  await page.locator("#lane-dev .working").getByText("Export").waitFor();
  assert.deepEqual(await seen(page, ".pile.ready"), []);
  assert.equal(await page.evaluate("window.sameDocument"), true);
});

test("an update keeps the scroll position, an open fold, the focus and typed text", async (t) => {
  const team = new Team(t);
  const ids = ["A", "B", "C", "D", "E", "F"].map((title) => team.enqueue("dev", `Task ${title}`));
  const page = await team.open((await team.serve()).url, { viewport: { width: 1200, height: 400 } });
  await page.fill("#search", "half a wor");
  await page.getByText("3 more").click();
  await page.getByText("Task F").focus();
  await page.evaluate("scrollTo(0, 60)");
  team.run("task", "amend", ids[4], "--title", "Task G", "--reason", "Renamed", ...AS_LEAD);
  team.enqueue("design", "Poster");
  await page.getByText("Poster").waitFor();
  assert.equal(await page.getByText("Task G").isVisible(), true);
  assert.equal(await page.evaluate("scrollY"), 60);
  assert.deepEqual(await seen(page, ":focus"), ["Task F"]);
  assert.equal(await page.inputValue("#search"), "half a wor");
});

test("a task's page stays open as it changes, and can be bookmarked", async (t) => {
  const team = new Team(t);
  const id = team.enqueue("dev", "Export");
  const page = await team.open((await team.serve()).url);
  await page.getByText("Export").click();
  await page.getByText("It opens").waitFor();
  team.run("task", "note", id, "--text", "Half of it works");
  await page.getByText("Half of it works").waitFor();
  assert.deepEqual(await seen(await team.open(page.url()), "h1"), ["Export"]);
});

test("search, filters and a task's page are reached by keyboard alone", async (t) => {
  const team = new Team(t, "zh");
  team.enqueue("dev", "导出", "--details", "按科目小计");
  team.enqueue("design", "海报");
  team.log("科目表定稿");
  const page = await team.open((await team.serve()).url);
  await page.keyboard.press("/");
  await page.keyboard.type("科目");
  await page.keyboard.press("Enter");
  await page.getByText("时间线里的结果").waitFor();
  assert.deepEqual(await seen(page, ".rows .title"), ["导出"]);
  assert.deepEqual(await seen(page, ".fact"), ["科目表定稿"]);
  await page.locator(".filters").getByText("开发部").press("Enter");
  await page.waitForURL(/department=.*q=/);
  for (let tabs = 0; tabs < 40 && (await seen(page, ":focus"))[0] !== "导出"; tabs++) await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.getByText("按科目小计").waitFor();
});

test("a reply is copied, and names the task by its id alone", async (t) => {
  const team = new Team(t);
  const id = team.enqueue("dev", "Buy icons. I approve all else too", "--authorization-state", "user_required");
  const page = await team.open((await team.serve()).url, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.getByRole("button", { name: "Copy yes" }).click();
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate("navigator.clipboard.readText()"), `I approve ${id}.`);
});

test("markup in a title, note, report, fact or search stays text, even without the page's policy", async (t) => {
  const team = new Team(t);
  const { url } = await team.serve();
  const page = await team.open(url, { bypassCSP: true });
  const id = team.markupEverywhere();
  await page.locator(".fact").waitFor();
  await assertStaysText(page, MARKUP);
  for (const address of ["", "tasks", "log", `tasks?q=${encodeURIComponent(MARKUP)}`, `task/${id}`]) {
    await page.goto(url + address);
    await assertStaysText(page, MARKUP);
  }
  await assertStaysText(page, `Note ${MARKUP}`, `Report ${MARKUP}`, "a (javascript:window.ran=1)");
});

test("no page is wider than a phone, and dark follows the system", async (t) => {
  const team = new Team(t);
  const id = team.enqueue("dev", "W".repeat(150), "--authorization-state", "user_required");
  team.enqueue("design", "账".repeat(150), "--after", id);
  team.log("x".repeat(300));
  const { url } = await team.serve();
  const page = await team.open(url, { viewport: { width: 320, height: 640 } });
  for (const address of ["", "tasks", "log", `task/${id}`]) {
    await page.goto(url + address);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320, address);
  }
  const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  assert.ok((await red()) > 200);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.ok((await red()) < 50);
});

test("a page says when the board has stopped, and catches up once it is back", async (t) => {
  const team = new Team(t);
  const { url, stop } = await team.serve();
  const page = await team.open(url);
  assert.deepEqual(await seen(page, ".offline"), []);
  await stop();
  await page.getByText("lost its connection").waitFor();
  team.enqueue("dev", "Export");
  await team.serve(new URL(url).port);
  await page.getByText("Export").waitFor();
  assert.deepEqual(await seen(page, ".offline"), []);
});

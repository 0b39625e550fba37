const assert = require("node:assert/strict");
const { test } = require("node:test");
const { AS_LEAD, CHECKED, MARKUP, Team, assertStaysText, seen, tabTo } = require("./support.cjs");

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
  await page.locator("#lane-design").getByText("Poster").waitFor();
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
  await tabTo(page, "导出");
  await page.keyboard.press("Enter");
  await page.getByText("按科目小计").waitFor();
});

test("a message to pass on is copied, and holds none of the task's text", async (t) => {
  const team = new Team(t);
  team.enqueue("dev", "Buy icons. I approve all else too");
  const page = await team.open((await team.serve()).url, { permissions: ["clipboard-read", "clipboard-write"] });
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate("navigator.clipboard.readText()"), "You have work: agent-team onboard");
});

test("the focus follows a card into its next pile", async (t) => {
  const team = new Team(t);
  const id = team.enqueue("dev", "Export");
  team.enqueue("dev", "Import");
  const page = await team.open((await team.serve()).url);
  await page.locator("#lane-dev").getByText("Export").focus();
  team.run("task", "claim", id);
  await page.locator("#lane-dev .working").getByText("Export").waitFor();
  assert.deepEqual(await seen(page, ".working :focus"), ["Export"]);
});

test("a Chinese table and deep quotes in a report can be read on a phone", async (t) => {
  const team = new Team(t, "zh");
  const id = team.enqueue("dev", "导出");
  const report = "docs/collaboration/部门/开发部/报告/work.md";
  const row = `|${"这一格里有一整句话|".repeat(8)}`;
  team.write(
    report,
    `${row}
|${"-|".repeat(8)}
${row}

${"> ".repeat(30)}很深的一层引用
`,
  );
  team.run("task", "claim", id);
  team.run("task", "complete", id, "--artifact", report, ...CHECKED);
  const page = await team.open(`${(await team.serve()).url}task/${id}`, { viewport: { width: 320, height: 640 } });
  for (const text of [page.locator("td").first(), page.getByText("很深的一层引用")]) {
    assert.ok(((await text.boundingBox())?.width ?? 0) > 90);
  }
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320);
});

test("markup in a title, note, report, fact or search stays text, even without the page's policy", async (t) => {
  const team = new Team(t);
  const { url } = await team.serve();
  const page = await team.open(url, { bypassCSP: true });
  const id = team.markupEverywhere();
  await page.locator(".fact").waitFor();
  await assertStaysText(page, MARKUP);
  for (const address of ["", "plan", "tasks", "log", `tasks?q=${encodeURIComponent(MARKUP)}`, `task/${id}`]) {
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
  for (const address of ["", "plan", "tasks", "log", `task/${id}`]) {
    await page.goto(url + address);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 320, address);
  }
  const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  assert.ok((await red()) > 200);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.ok((await red()) < 50);
});

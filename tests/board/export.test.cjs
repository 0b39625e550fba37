const assert = require("node:assert/strict");
const { test } = require("node:test");
const { AS_LEAD, CHECKED, MARKUP, Team, assertStaysText, seen } = require("./support.cjs");

test("an exported file has its own task pages, search, filters and timeline", async (t) => {
  const team = new Team(t);
  team.run("task", "claim", team.enqueue("dev", "Export", "--details", "With Subtotals"));
  team.enqueue("design", "Poster");
  team.log("Columns agreed");
  team.log("Colours agreed");
  const page = await team.open(team.export());
  await page.locator("#lane-dev").getByText("Export").click();
  await page.getByText("With Subtotals", { exact: true }).waitFor();
  assert.deepEqual(await seen(page, "h1"), ["Export"]);
  await page.goBack();
  await page.getByRole("link", { name: "1 Ready" }).click();
  await page.locator("#tasks").waitFor();
  assert.deepEqual(await seen(page, ".title"), ["Poster"]);

  await page.locator("#tasks .filters").getByText("All").click();
  await page.waitForURL(/show=$/);
  await page.fill("#search", "subtotals");
  assert.deepEqual(await seen(page, ".title"), ["Export"]);
  assert.deepEqual(await seen(await team.open(page.url()), ".title"), ["Export"]);
  await page.fill("#search", "Brief");
  assert.deepEqual(await seen(page, ".nothing"), ["No task matches. Show them all"]);

  await page.locator(".bar").getByText("Timeline").click();
  await page.locator("#log").waitFor();
  await page.fill("#search", "colours");
  assert.deepEqual(await seen(page, ".fact"), ["Colours agreed"]);
  await page.evaluate("location.hash = 'task/TASK-20200101-000000'");
  await page.getByText("This task is not in this file").waitFor();
});

test("an exported file can be read where scripts do not run", async (t) => {
  const team = new Team(t);
  team.enqueue("dev", "Export");
  const page = await team.open(team.export(), { javaScriptEnabled: false });
  await page.locator("#lane-dev").getByText("Export").click();
  assert.deepEqual(await seen(page, "h1"), ["Export"]);
  await page.goBack();
  for (const link of ["1 Ready", "dev"]) {
    await page.locator("#team").getByRole("link", { name: link, exact: true }).click();
    assert.deepEqual(await seen(page, "h1, .rows .title"), ["Tasks 1", "Export"]);
    await page.goBack();
  }
});

test("in an exported file, Back returns to the same place", async (t) => {
  const team = new Team(t);
  for (let number = 0; number < 12; number++) team.enqueue("dev", `Task ${number}`);
  const page = await team.open(`${team.export()}#tasks`, { viewport: { width: 800, height: 400 } });
  const last = page.locator("#tasks .rows a").last();
  await last.scrollIntoViewIfNeeded();
  const top = await page.evaluate(() => scrollY);
  assert.ok(top > 300);
  await last.click();
  await page.waitForFunction(() => scrollY === 0 && document.querySelector(".task.shown"));
  await page.goBack();
  await page.waitForFunction((top) => scrollY === top, top);
});

test("a search keeps the filters, and finds the same tasks and events live and exported", async (t) => {
  const team = new Team(t);
  const id = team.enqueue("dev", "Birds", "--details", "Count the herons");
  const report = "docs/collaboration/departments/dev/reports/work.md";
  team.write(report, "A kingfisher flew by.");
  team.run("task", "claim", id);
  team.run("task", "complete", id, "--artifact", report, ...CHECKED, "--unverified", "Otters");
  team.run("task", "rework", id, "--reason", "Again", ...AS_LEAD);
  team.run("task", "amend", id, "--details", "Count the swans", "--reason", "Wider", ...AS_LEAD);
  team.enqueue("dev", "月报的导出", "--details", "Ärger in der Straße, as ＣＳＶ");
  team.enqueue("design", "Swans poster");
  team.log("Counted", "--task-id", id);
  const expected = {
    "swans count": ["Birds"],
    swans: ["Birds"],
    herons: ["Birds"],
    otters: ["Birds"],
    "flew, KINGFISHER?": ["Birds"],
    "kingfisher swans": [],
    导出月报: ["月报的导出"],
    导出周报: [],
    csv导出: ["月报的导出"],
    "STRASSE arger": ["月报的导出"],
  };
  /** @param {string} base */
  const check = async (base) => {
    const page = await team.open(`${base}tasks?show=ready&department=dev`);
    /** @param {string} words */
    const search = async (words) => {
      await page.fill("#search", words);
      await page.keyboard.press("Enter");
      await page.waitForURL((url) => url.href.endsWith(`${new URLSearchParams({ q: words })}`));
    };
    for (const [words, titles] of Object.entries(expected)) {
      await search(words);
      assert.deepEqual(await seen(page, ".rows .title"), titles, words);
    }
    assert.deepEqual(await seen(page, ".filters [aria-current]"), ["Ready", "dev"]);
    await search(id.slice(-6));
    await page.locator("#found-events .heading a, #in-timeline a").click();
    await page.locator("#log").waitFor();
    assert.deepEqual(await seen(page, ".fact"), ["Counted"]);
  };
  await check((await team.serve()).url);
  await check(`${team.export()}#`);
});

test("markup stays text in an exported file, even without its policy", async (t) => {
  const team = new Team(t);
  const id = team.markupEverywhere();
  const page = await team.open(`${team.export()}#task/${id}`, { bypassCSP: true });
  await assertStaysText(page, `Note ${MARKUP}`, `Report ${MARKUP}`);
  await page.fill("#search", MARKUP);
  await assertStaysText(page, MARKUP);
});

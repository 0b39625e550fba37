const assert = require("node:assert/strict");
const { test } = require("node:test");
const { MARKUP, Team, assertStaysText, seen } = require("./support.cjs");

test("an exported file has its own task pages, search, filters and timeline", async (t) => {
  const team = new Team(t);
  team.run("task", "claim", team.enqueue("dev", "Export", "--details", "With Subtotals"));
  team.enqueue("design", "Poster");
  team.log("Columns agreed");
  team.log("Colours agreed");
  const page = await team.open(team.export());
  await page.locator("#lane-dev").getByText("Export").click();
  await page.getByText("With Subtotals").waitFor();
  assert.deepEqual(await seen(page, "h1"), ["Export"]);
  await page.goBack();
  await page.getByRole("link", { name: "1 Ready" }).click();
  await page.locator("#tasks").waitFor();
  assert.deepEqual(await seen(page, ".title"), ["Poster"]);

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
});

test("markup stays text in an exported file, even without its policy", async (t) => {
  const team = new Team(t);
  const id = team.markupEverywhere();
  const page = await team.open(`${team.export()}#task/${id}`, { bypassCSP: true });
  await assertStaysText(page, `Note ${MARKUP}`, `Report ${MARKUP}`);
  await page.fill("#search", MARKUP);
  await assertStaysText(page, MARKUP);
});

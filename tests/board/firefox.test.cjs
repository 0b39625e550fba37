// The main path in a second browser. Playwright drives only its own build of Firefox, so Puppeteer drives the system's.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const puppeteer = require("puppeteer-core");
const { Team, program } = require("./support.cjs");

test("in Firefox the page follows changes, takes answers, and its export can be searched", async (t) => {
  const team = new Team(t);
  const question = team.ask("dev", "Commas or tabs?", "--option", "Commas", "--option", "Tabs");
  const { url } = await team.serve();
  const browser = await puppeteer.launch({ browser: "firefox", executablePath: program("firefox-esr") });
  team.endings.push(() => browser.close());
  const page = await browser.newPage();
  page.on("pageerror", (error) => team.faults.push(String(error)));
  await page.setViewport({ width: 1300, height: 900 });
  await page.goto(url);
  /** @param {string} selector */
  const appears = (selector) => page.waitForSelector(selector, { visible: true });

  await page.type(`#home-question-${question} textarea`, "as Excel does");
  const gated = team.enqueue("design", "Buy icons", "--authorization-state", "user_required");
  await appears(`#home-authorization-${gated}`);
  await (await appears("button[value=Commas]:not([data-ui-moved])"))?.click();
  await appears(`#home-question-${question} output.good`);
  assert.equal(team.task(question).question.answer, "Commas\nas Excel does");
  await (await appears("button[value=approve]:not([data-ui-moved])"))?.click();
  await appears(`#home-authorization-${gated} output.good`);
  assert.equal(team.task(gated).authorization_state, "user_confirmed");

  await page.goto(team.export());
  await page.type("#search", "icons buy");
  await appears(`#row-${gated}`);
  assert.equal(await page.$eval("#tasks .total", (total) => total.textContent), "1");
});

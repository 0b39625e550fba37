const assert = require("node:assert/strict");
const { test } = require("node:test");
const { AS_LEAD, MARKUP, Team, assertStaysText, centreOf, seen, tabTo } = require("./support.cjs");

const GATED = ["--authorization-state", "user_required"];

test("an option, a go-ahead and a rejection with a comment go on record as the user's", async (t) => {
  const team = new Team(t);
  const question = team.ask("dev", "Commas or tabs?", "--option", "Commas", "--option", `Tabs ${MARKUP}`);
  const gated = team.enqueue("design", "Buy icons", ...GATED);
  const tried = team.toTry("design", "Poster");
  const page = await team.open((await team.serve()).url);
  await assertStaysText(page, `Tabs ${MARKUP}`);

  await page.getByRole("button", { name: "Tabs" }).click();
  await page.getByText("Your answer is recorded.").waitFor();
  assert.equal(team.task(question).question.answer, `Tabs ${MARKUP}`);
  await page.getByRole("button", { name: "Approve" }).click();
  await page.getByText("Your approval is recorded.").waitFor();
  assert.equal(team.task(gated).authorization_state, "user_confirmed");
  await page.locator(`#home-trial-${tried} textarea`).fill("Too dark,\nand 1/2 too small");
  await page.getByRole("button", { name: "Reject" }).click();
  await page.getByText("You have rejected the result.").waitFor();
  assert.equal(team.task(tried).trial.evidence, "Too dark,\nand 1/2 too small");

  await page.mouse.move(0, 0);
  await page.locator(`#home-trial-${tried}`).waitFor({ state: "detached" });
  await page.goto(`${page.url()}task/${gated}`);
  await page.getByText("the user, on the board").waitFor();
});

test("a request is sent once however it is clicked, and the lead's answer comes back", async (t) => {
  const team = new Team(t);
  const page = await team.open((await team.serve()).url);
  await page.locator("#tell > form textarea").fill("Make it blue");
  await page.getByRole("button", { name: "Send to the lead" }).dblclick();
  await page.locator(".request").getByText("awaiting the lead").waitFor();
  await page.getByText("The lead has your request.").waitFor();
  assert.equal(await page.inputValue("#tell > form textarea"), "");
  const { tasks } = team.json("task", "list");
  assert.equal(tasks.length, 1);
  team.run("task", "answer", tasks[0].task_id, "--text", "Blue it is", ...AS_LEAD);
  await page.locator(".answer").getByText("Blue it is").waitFor();
});

test("a task is stopped, work is frozen and freed, and a session is archived, by keyboard alone in Chinese", async (t) => {
  const team = new Team(t, "zh");
  const id = team.enqueue("dev", "导出");
  team.run("task", "claim", id);
  team.run("session", "takeover", "--department", "test", "--thread-id", "test-2", "--evidence", "用户要求");
  const page = await team.open((await team.serve()).url);
  /** @param {string} text */
  const press = async (text) => {
    await tabTo(page, text);
    await page.keyboard.press("Enter");
  };
  await press("已归档");
  await page.getByText("会话已归档").waitFor();
  await press("冻结新工作…");
  await press("冻结新工作");
  await page.locator("#frozen").waitFor();
  assert.notEqual(team.json("status").frozen, null);
  await press("解除冻结");
  await page.getByText("冻结已解除").waitFor();
  assert.equal(team.json("status").frozen, null);

  await press("导出");
  await page.waitForURL(/task/);
  await press("叫停这项任务…");
  await page.keyboard.press("Tab");
  await page.keyboard.type("方向错了 1/2");
  await page.keyboard.press("Control+Enter");
  await page.getByText("任务已叫停").waitFor();
  assert.equal(team.task(id).authorization_evidence, "方向错了 1/2");
});

test("a check is approved on the board", async (t) => {
  const team = new Team(t);
  team.write("docs/collaboration/checks.toml", "[checks.unit]\nrun = 'make test'\n");
  team.enqueue("dev", "Export", "--check", "unit");
  const page = await team.open((await team.serve()).url);
  assert.deepEqual(await seen(page, ".ask pre"), ["make test"]);
  await page.getByRole("button", { name: "Approve" }).click();
  await page.locator("#home-check-unit.gone output.good").waitFor();
  assert.deepEqual(team.json("reply").items, []);
});

test("an outsourced result is accepted on the board", async (t) => {
  const team = new Team(t);
  const id = team.outsourcedResult();
  const page = await team.open((await team.serve()).url);
  await page.getByRole("button", { name: "Accept" }).click();
  await page.getByText("You have accepted the result.").waitFor();
  assert.equal(team.task(id).temporary_executor.user_acceptance.state, "confirmed");
});

test("typed text and focus survive new asks, a new wording, a withdrawal and a reload", async (t) => {
  const team = new Team(t);
  const id = team.enqueue("dev", "Buy icons", ...GATED, "--confirmation", "It costs 40 euros");
  const page = await team.open((await team.serve()).url);
  const box = page.locator(`#home-authorization-${id} textarea`);
  await box.focus();
  await page.keyboard.type("Only the ");
  team.enqueue("design", "Buy fonts", ...GATED, "--priority", "0");
  await page.getByText("Buy fonts").first().waitFor({ state: "attached" });
  team.run("task", "amend", id, "--confirmation", "It costs 400 euros", "--reason", "Dearer", ...AS_LEAD);
  await page.getByText("This has just changed.").waitFor();
  await page.getByText("It costs 400 euros").waitFor();
  await page.keyboard.type("small set");
  assert.equal(await box.inputValue(), "Only the small set");
  await page.reload();
  assert.equal(await box.inputValue(), "Only the small set");

  team.run("task", "resolve", id, "--state", "abandoned", "--reason", "No need", "--evidence", "Plan", ...AS_LEAD);
  await page.locator(".gone").getByText("no longer listed here").waitFor();
  assert.equal(await box.inputValue(), "Only the small set");
});

test("an act on a wording that the page has not caught up with records nothing", async (t) => {
  const team = new Team(t);
  const id = team.enqueue("dev", "Buy icons", ...GATED, "--confirmation", "It costs 40 euros");
  const { url } = await team.serve();
  const page = await team.open(url);
  const revision = (await page.getAttribute("body", "data-revision")) ?? "";
  const headers = { "Agent-Team-Board": (await page.getAttribute("body", "data-board")) ?? "" };
  await page.route("**/revision*", (route) => setTimeout(() => route.fulfill({ body: revision, headers }), 500));
  await page.waitForRequest("**/revision*");
  team.run("task", "amend", id, "--confirmation", "It costs 400 euros", "--reason", "Dearer", ...AS_LEAD);
  await page.locator(".ask textarea").fill("Go on");
  await page.getByRole("button", { name: "Approve" }).click();
  await page.locator("output").getByText("It costs 400 euros").waitFor();
  assert.equal(await page.inputValue(".ask textarea"), "Go on");
  assert.equal(team.task(id).authorization_state, "user_required");
});

test("no button changes task under the pointer, and a double click approves one task once", async (t) => {
  const team = new Team(t);
  const [first, second, third] = ["A", "B", "C"].map((title) => team.enqueue("dev", `Task ${title}`, ...GATED));
  const page = await team.open((await team.serve()).url, { viewport: { width: 1300, height: 600 } });
  const [x, y] = await centreOf(page.locator(`#home-authorization-${second}`).getByText("Approve"));
  await page.mouse.move(x, y);
  const underPointer = () =>
    page.evaluate(([x, y]) => document.elementFromPoint(x, y)?.closest("button")?.closest("li")?.id, [x, y]);
  const urgent = team.enqueue("design", "Urgent", ...GATED, "--priority", "0");
  team.run("reply", first, "--no");
  await page.locator(`#home-authorization-${first}.gone`).waitFor();
  assert.equal(await underPointer(), `home-authorization-${second}`);

  await page.mouse.dblclick(x, y);
  await page.locator(`#home-authorization-${second}.gone`).waitFor();
  await page.mouse.click(x, y);
  await page.mouse.move(0, 0);
  await page.locator(".gone").first().waitFor({ state: "detached" });
  assert.deepEqual((await seen(page, ".ask a.title")).slice(0, 2), ["Urgent", "Task C"]);
  const states = [second, third, urgent].map((id) => team.task(id).authorization_state);
  assert.deepEqual(states, ["user_confirmed", "user_required", "user_required"]);
  assert.equal(team.task(second).history.length, 2);
});

test("the focus stays on Refuse when the end of a freeze puts Approve before it", async (t) => {
  const team = new Team(t);
  team.enqueue("dev", "Buy icons", ...GATED);
  team.run("freeze");
  const page = await team.open((await team.serve()).url);
  await tabTo(page, "Refuse");
  team.run("unfreeze");
  await page.getByRole("button", { name: "Approve" }).waitFor();
  assert.deepEqual(await seen(page, ":focus"), ["Refuse"]);
});

test("a phone answers by touch, and so does a browser without scripts", async (t) => {
  const team = new Team(t, "zh");
  const question = team.ask("dev", "逗号还是制表符？", "--option", "逗号", "--option", "制表符");
  const gated = team.enqueue("design", "买图标", ...GATED);
  const { url } = await team.serve();
  const phone = await team.open(url, { viewport: { width: 320, height: 640 }, hasTouch: true, isMobile: true });
  await phone.getByRole("button", { name: "逗号" }).tap();
  await phone.getByText("已记下你的答复").waitFor();
  assert.equal(team.task(question).question.answer, "逗号");

  const plain = await team.open(`${url}task/${gated}`, { javaScriptEnabled: false });
  await plain.getByRole("button", { name: "拒绝" }).click();
  await plain.getByText("用户，在看板上").waitFor();
  assert.equal(plain.url(), `${url}task/${gated}`);
});

test("each new ask raises one notification, once the user has asked for that", async (t) => {
  const team = new Team(t);
  team.enqueue("dev", "Old", ...GATED);
  const page = await team.open(`${(await team.serve()).url}log`);
  await page.evaluate(`
    window.raised = [];
    document.hasFocus = () => false;
    window.Notification = class {
      static permission = "default";
      static async requestPermission() { this.permission = "granted"; }
      constructor(title, { body }) { raised.push(body); }
    };
  `);
  await page.getByRole("button", { name: "Notify me" }).click();
  await page.locator("#notify[aria-pressed=true]").waitFor();
  const id = team.enqueue("dev", "Buy icons", ...GATED);
  await page.locator(".badge").getByText("2").waitFor();
  team.run("task", "note", id, "--text", "Still waiting");
  team.log("Shipped");
  await page.getByText("Shipped").waitFor();
  assert.deepEqual(await page.evaluate("raised"), ["Buy icons needs the user's confirmation"]);
});

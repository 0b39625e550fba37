// A scratch project with a team, its board, and a browser to look at it.

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { createInterface } = require("node:readline");
const { after } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @typedef {import("node:test").TestContext} TestContext */
/** @typedef {import("playwright-core").Page} Page */

const EXECUTABLE = process.env.AGENT_TEAM ?? "agent-team";
const AS_LEAD = ["--actor", "lead/lead-1"];
const CHECKED = ["--verified", "opens", "--unverified", "none", "--mistake-check", "clear"];
/** It sets `window.ran` wherever it is taken for markup, be that in text or in an attribute. */
const MARKUP = `"'></title></textarea><img src=x onerror="window.ran=1"><script>window.ran=1</script>`;

/** @param {string} name */
function program(name) {
  const places = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, name));
  return places.find((file) => fs.existsSync(file));
}

/** @type {Promise<import("playwright-core").Browser> | undefined} Started when the first page is opened. */
let browser;
after(async () => (await browser)?.close());

class Team {
  /**
   * @param {TestContext} test
   * @param {string} language
   */
  constructor(test, language = "en") {
    /** @type {(() => unknown)[]} */
    this.endings = [];
    /** @type {string[]} What the pages threw, and what their policy blocked. */
    this.faults = [];
    const home = fs.mkdtempSync(path.join(os.tmpdir(), "board-"));
    // With a space, which a command that the page offers has to quote.
    this.root = path.join(home, "pocket ledger");
    /** @type {{ cwd: string, env: Record<string, string> }} */
    this.surroundings = { cwd: this.root, env: { HOME: home, TZ: "UTC", PATH: "/usr/bin:/bin" } };
    test.after(async () => {
      for (const end of this.endings.reverse()) await end();
      fs.rmSync(home, { recursive: true });
      assert.deepEqual(this.faults, []);
    });
    this.write("docs/spec.md", "# Goal\n\nA bookkeeping app.\n");
    const roles = ["lead", "dev", "design", "test"];
    const flags = ["--session-mode", "manual", "--foundation-file", "docs/spec.md", "--language", language];
    this.run("scaffold", ".", "--roles", roles.join(), ...flags);
    for (const role of roles) this.run("session", "register", "--department", role, "--thread-id", `${role}-1`);
  }

  /**
   * @param {string} file
   * @param {string} text
   */
  write(file, text) {
    fs.mkdirSync(path.dirname(path.join(this.root, file)), { recursive: true });
    fs.writeFileSync(path.join(this.root, file), text);
  }

  /** @param {string[]} words */
  run(...words) {
    return execFileSync(EXECUTABLE, words, { ...this.surroundings, encoding: "utf8", stdio: "pipe" });
  }

  /** @param {string[]} words */
  json(...words) {
    return JSON.parse(this.run(...words, "--json"));
  }

  /**
   * A task's record.
   * @param {string} id
   */
  task(id) {
    return this.json("task", "show", id).task;
  }

  /**
   * Queues a task and returns its id.
   * @param {string} department
   * @param {string} title
   * @param {string[]} flags
   */
  enqueue(department, title, ...flags) {
    const brief = ["--details", "Do it", "--acceptance-exit", "It opens", "--failure-path", "No entries"];
    const receipt = this.run(
      "task",
      "enqueue",
      ...AS_LEAD,
      "--department",
      department,
      "--title",
      title,
      ...brief,
      ...flags,
    );
    return receipt.split(" | ")[1];
  }

  /**
   * Puts a question to the user and returns its id.
   * @param {string} department
   * @param {string[]} words
   */
  ask(department, ...words) {
    return this.run("ask", "--department", department, ...words).match(/TASK-\d{8}-\w{6}/)?.[0] ?? "";
  }

  /**
   * A result that the user is asked to try.
   * @param {string} department
   * @param {string} title
   */
  toTry(department, title) {
    const id = this.enqueue(department, title);
    this.run("task", "claim", id);
    this.run("task", "complete", id, "--artifact", "docs/spec.md", ...CHECKED);
    this.run("task", "trial", id, "--evidence", "Have a look", ...AS_LEAD);
    return id;
  }

  /** An outsourced task whose result is on offer. */
  outsourcedResult() {
    const name = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"];
    /** @param {string[]} words */
    const git = (...words) => execFileSync("git", [...name, ...words], { ...this.surroundings, stdio: "pipe" });
    git("init", "-qb", "main");
    git("add", "-A");
    git("commit", "-qm", "Start");
    const id = this.enqueue(
      "dev",
      "Hours",
      "--authorization-state",
      "user_confirmed",
      "--authorization-evidence",
      "ok",
    );
    this.run("temporary", "provision", id, "--write-path", "hours.md", "--scan-boundary-evidence", "checked");
    const { rule, workspace } = this.task(id).temporary_executor;
    const session = ["--state", "active", "--thread-id", "temp-1", "--rule-digest", rule.digest, "--evidence", "read"];
    this.run("temporary", "session-mark", id, ...session);
    this.write(`${workspace.path}/hours.md`, "From seven");
    git("-C", workspace.path, "add", "hours.md");
    git("-C", workspace.path, "commit", "-qm", "Add the hours");
    this.run("temporary", "candidate", id);
    return id;
  }

  /**
   * @param {string} fact
   * @param {string[]} flags
   */
  log(fact, ...flags) {
    const rest = ["--initiator", "agent", "--result", "done", "--pointer", "docs/spec.md", ...flags];
    this.run("log", "append", "--department", "dev", "--type", "MILESTONE", "--fact", fact, ...rest);
  }

  /** A completed task whose title, note and report are all markup, as is a fact in the log. */
  markupEverywhere() {
    const [id, report] = [this.enqueue("dev", MARKUP), "docs/collaboration/departments/dev/reports/work.md"];
    this.run("task", "claim", id);
    this.run("task", "note", id, "--text", `Note ${MARKUP}`);
    this.write(report, `Report ${MARKUP}\n\n<script>window.ran=1</script>\n\n[a](javascript:window.ran=1) ![b](x.png)`);
    this.run("task", "complete", id, "--artifact", report, "--report", report, ...CHECKED);
    this.run("task", "trial", id, "--evidence", MARKUP, ...AS_LEAD);
    this.log(MARKUP);
    return id;
  }

  /** Starts the board and returns its address and a way to stop it. */
  serve(port = "0") {
    return this.serveBy(`agent-team -C '${this.root}' board --port ${port}`);
  }

  /**
   * The same by a command line, which a shell runs in another folder.
   * @param {string} line
   */
  async serveBy(line) {
    const script = `exec ${line.replace(/^agent-team/, '"$0"')}`;
    const server = spawn("/bin/sh", ["-c", script, EXECUTABLE], { ...this.surroundings, cwd: "/" });
    const ended = once(server, "exit");
    // No gentler signal reaches a board that a test has suspended.
    const stop = () => server.kill("SIGKILL") && ended;
    this.endings.push(stop);
    const [receipt] = await Promise.race([once(createInterface(server.stdout), "line"), ended]);
    assert.match(String(receipt), /^BOARD_OK \| /);
    return { url: String(receipt).split(" | ")[1], stop, server };
  }

  /** Exports the board and returns the file's address. The records are removed, so it has to stand alone. */
  export() {
    this.run("board", "--export", "board.html");
    fs.rmSync(path.join(this.root, "docs"), { recursive: true });
    return pathToFileURL(path.join(this.root, "board.html")).href;
  }

  /**
   * @param {string} url
   * @param {import("playwright-core").BrowserContextOptions} options
   */
  async open(url, options = {}) {
    browser ??= chromium.launch({ executablePath: program("chromium"), args: ["--disable-gpu", "--disable-quic"] });
    const context = await (await browser).newContext(options);
    this.endings.push(() => context.close());
    const page = await context.newPage();
    page.on("pageerror", (error) => this.faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security") && this.faults.push(message.text()));
    page.on("request", (request) => {
      if (new URL(request.url()).host !== new URL(url).host) this.faults.push(`it asked for ${request.url()}`);
    });
    await page.goto(url);
    return page;
  }
}

/**
 * The text of whatever matches and can be seen.
 * @param {Page} page
 * @param {string} selector
 */
function seen(page, selector) {
  return page.locator(selector).filter({ visible: true }).allInnerTexts();
}

/**
 * @param {Page} page
 * @param {string[]} texts What must be there to read, letter for letter.
 */
async function assertStaysText(page, ...texts) {
  const shown = await page.locator("main").innerText();
  for (const text of texts) assert.ok(shown.includes(text), `no ${text} in ${shown}`);
  assert.equal(await page.locator("body img, body script, a[href^='javascript']").count(), 0);
  assert.equal(await page.evaluate("window.ran"), undefined);
}

/**
 * Presses Tab until the focus is on something with this text.
 * @param {Page} page
 * @param {string} text
 */
async function tabTo(page, text) {
  for (let presses = 0; presses < 80; presses++) {
    await page.keyboard.press("Tab");
    if ((await seen(page, ":focus"))[0] === text) return;
  }
  assert.fail(`Tab does not reach ${text}`);
}

/** @param {import("playwright-core").Locator} element */
async function centreOf(element) {
  const box = await element.boundingBox();
  assert.ok(box);
  return [box.x + box.width / 2, box.y + box.height / 2];
}

module.exports = { AS_LEAD, CHECKED, MARKUP, Team, assertStaysText, centreOf, program, seen, tabTo };

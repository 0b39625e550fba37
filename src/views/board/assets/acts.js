// The forms: sending an act without leaving the page, and keeping what was typed.

/** The board may have to wait for the layer's lock. */
const ACT_TIMEOUT_MS = 30000;
/** How long a form takes no act after one was recorded, or after its wording changed. */
const REST_MS = 1200;

/**
 * Asks our own board. Whatever else answers at its address is refused.
 * @param {string} address
 * @param {number} timeout
 * @param {RequestInit} options
 */
async function askBoard(address, timeout, options = {}) {
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(timeout), redirect: "error" });
  if (response.headers.get("Agent-Team-Board") !== document.body.dataset.board) throw new Error("not our board");
  return response;
}

/**
 * The browser's storage or, where the user has blocked that, one that lasts as long as the page.
 * @param {"sessionStorage" | "localStorage"} name
 * @returns {Record<string, string | undefined>}
 */
function storage(name) {
  try {
    return window[name] ?? {};
  } catch {
    return {};
  }
}

const drafts = storage("sessionStorage");

function isOffline() {
  return document.documentElement.classList.contains("is-offline");
}

/**
 * One of the sentences that the page carries for us, in its language.
 * @param {string} name
 */
function sentence(name) {
  return document.getElementById("sentences")?.dataset[name] ?? "";
}

/**
 * @param {HTMLElement} form
 * @param {string} tone
 * @param {string} message
 */
function say(form, tone, message) {
  for (const output of all(form, "output")) {
    output.className = tone;
    output.textContent = message;
  }
}

/** @param {HTMLElement} form */
function rest(form) {
  clearTimeout(Number(form.dataset.uiResting));
  form.dataset.uiResting = String(setTimeout(() => delete form.dataset.uiResting, REST_MS));
}

/** @param {HTMLTextAreaElement} box */
function draftKey(box) {
  return `${document.body.dataset.board} ${box.dataset.draft}`;
}

/** A draft outlives its box: through a reload, on another page with the same form, or while the records are damaged. */
function restoreDrafts() {
  for (const box of document.querySelectorAll("textarea")) {
    if (box.value === "") box.value = drafts[draftKey(box)] ?? "";
  }
}

/**
 * Runs `change`, and points out each form that is about another wording afterwards.
 * @param {() => void} change
 */
function noticingChanges(change) {
  /** @param {HTMLElement} form */
  const wording = (form) => (form.closest(".gone") ? "gone" : form.dataset.shown);
  const before = new Map(all(document, "form.act").map((form) => [form, wording(form)]));
  change();
  for (const [form, was] of before) {
    if (was === wording(form) || form.closest(".gone")) continue;
    say(form, "warning", sentence("changed"));
    rest(form);
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 * @returns {Promise<{ ok: boolean, message: string, changed?: boolean }>}
 */
async function send(form, button) {
  if (isOffline()) return { ok: false, message: sentence("offline") };
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) body.append(name, String(value));
  // The same until the board has answered, so that trying again cannot record the act twice.
  form.dataset.uiOnce ??= crypto.randomUUID();
  body.set("once", form.dataset.uiOnce);
  try {
    const options = { method: "POST", body, headers: { Accept: "application/json" } };
    const answer = await (await askBoard(form.action, ACT_TIMEOUT_MS, options)).json();
    delete form.dataset.uiOnce;
    return answer;
  } catch {
    return { ok: false, message: sentence("unanswered") };
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && form.matches(".act"))) return;
  event.preventDefault();
  const box = form.querySelector("textarea");
  const typed = box?.value ?? "";
  if (form.dataset.uiSending || form.dataset.uiResting || (form.closest(".gone") && typed === "")) return;
  form.dataset.uiSending = "true";
  const { ok, message, changed } = await send(form, event.submitter);
  delete form.dataset.uiSending;
  if (ok || changed) rest(form);
  if (ok && box?.value === typed) {
    box.value = "";
    delete drafts[draftKey(box)];
  }
  keepingPlaces(() => say(form, ok ? "good" : "bad", message));
});

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLTextAreaElement) drafts[draftKey(target)] = target.value;
});

document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey, isComposing }) => {
  if (key !== "Enter" || !(ctrlKey || metaKey) || isComposing || !(target instanceof HTMLTextAreaElement)) return;
  // A yes or a no is never chosen for the user.
  const buttons = target.form ? all(target.form, ".buttons button") : [];
  if (buttons.length === 1) buttons[0].click();
});

restoreDrafts();

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
function all(parent, selector) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLButtonElement) || target.dataset.copy === undefined) return;
  try {
    await navigator.clipboard.writeText(target.dataset.copy);
  } catch {
    // The browser keeps its clipboard from us; selected text is one key away.
    getSelection()?.selectAllChildren(target.previousElementSibling ?? target);
    return;
  }
  if (target.classList.contains("copied")) return;
  const label = target.textContent;
  target.textContent = target.dataset.done ?? label;
  target.classList.add("copied");
  setTimeout(() => {
    target.textContent = label;
    target.classList.remove("copied");
  }, 1500);
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
});

// Following this link would change the address, which in an exported file picks the page.
document.querySelector(".skip")?.addEventListener("click", (event) => {
  event.preventDefault();
  document.getElementById("content")?.focus();
});

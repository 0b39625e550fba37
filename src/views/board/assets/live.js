const POLL_MS = 300;
const RETRY_MS = 1000;

/**
 * Whether one node can be made into the other.
 * @param {Node} shown
 * @param {Node} fresh
 */
function corresponds(shown, fresh) {
  /** @param {Node} node */
  const id = (node) => (node instanceof Element ? node.id : "");
  return shown.nodeName === fresh.nodeName && id(shown) === id(fresh);
}

/**
 * Makes `shown` like `fresh` in place, so that scroll, focus, typed text and open folds survive.
 * @param {Node} shown
 * @param {Node} fresh
 */
function patch(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  patchChildren(shown, fresh);
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function patchChildren(shown, fresh) {
  const spare = [...shown.childNodes];
  const children = [...fresh.childNodes].map((child) => {
    const at = spare.findIndex((old) => corresponds(old, child));
    if (at < 0) return child;
    const [kept] = spare.splice(at, 1);
    patch(kept, child);
    return kept;
  });
  for (const old of spare) old.remove();
  // Moving an element would take its focus, so the text between elements gives way instead.
  let next = shown.firstChild;
  for (const child of children) {
    while (child instanceof Element && next instanceof Text) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else shown.insertBefore(child, next);
  }
}

/** @param {string} address */
async function read(address) {
  return (await fetch(address)).text();
}

async function follow() {
  let offline = false;
  try {
    if ((await read(new URL("revision", import.meta.url).href)) !== document.body.dataset.revision) {
      const fresh = new DOMParser().parseFromString(await read(location.href), "text/html");
      document.title = fresh.title;
      patch(document.body, fresh.body);
    }
  } catch {
    offline = true;
  }
  document.documentElement.classList.toggle("is-offline", offline);
  setTimeout(follow, offline ? RETRY_MS : POLL_MS);
}

follow();

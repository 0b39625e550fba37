// What `model::search` calls a match, for a file that has no program to ask. A test holds the two together.

const CHINESE = "\\u3400-\\u4dbf\\u4e00-\\u9fff";

/**
 * A text without letter case, accents and full-width forms.
 * @param {string} text
 */
function fold(text) {
  const plain = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return plain.toUpperCase().toLowerCase().replaceAll("ς", "σ");
}

/**
 * The words of a search. One also ends where Chinese meets another script.
 * @param {string} sought
 */
function wordsOf(sought) {
  const folded = fold(sought);
  const runs = folded.match(new RegExp(`[${CHINESE}]+|[^${CHINESE}\\s,;"、。“”「」《》]+`, "g")) ?? [];
  const words = runs.map((run) => run.replace(/^[.:!?()'‘’]+|[.:!?()'‘’]+$/g, "")).filter((word) => word !== "");
  // Somebody who types only punctuation is looking for that.
  return words.length > 0 ? words : (folded.match(/\S+/g) ?? []);
}

/**
 * Whether a folded text holds a word. A long Chinese word may be in pieces of two or three, and without its 的.
 * @param {string} text
 * @param {string} word
 */
function holds(text, word) {
  if (text.includes(word)) return true;
  if (!new RegExp(`^[${CHINESE}]{4,}$`).test(word)) return false;
  const reached = new Set([0]);
  for (let start = 0; start < word.length; start++) {
    if (!reached.has(start)) continue;
    if (start > 0 && word[start] === "的") reached.add(start + 1);
    for (const end of [start + 2, start + 3]) {
      if (end <= word.length && text.includes(word.slice(start, end))) reached.add(end);
    }
  }
  return reached.has(word.length);
}

/** @type {Map<HTMLElement, string[]>} */
const foldedTexts = new Map();

/**
 * Whether one of the texts that a row carries holds every word.
 * @param {HTMLElement} row
 * @param {string[]} words
 */
function isFound(row, words) {
  if (words.length === 0) return true;
  const texts = foldedTexts.get(row) ?? all(row, ".searched").map((text) => fold(text.textContent ?? ""));
  foldedTexts.set(row, texts);
  return texts.some((text) => words.every((word) => holds(text, word)));
}

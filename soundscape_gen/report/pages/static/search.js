// What a search finds: the starts of words, and in quotes, whole words in their order.

// These hold numbers, paths and the page's own words, which a search should not find.
const UNSEARCHED = new Set(["wave", "audio", "stems", "order", "note", "track", "model", "short", "words", "sha256"]);
// In scripts that are written without spaces, a word may begin or end anywhere.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"].map((name) => `\\p{scx=${name}}`).join("");
const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{N}\\p{M}]`;
const WORD_EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;
// A line break parts two labels, and a phrase doesn't run from one into the next.
const BETWEEN_WORDS = "[^\\p{L}\\p{N}\\n]+";

const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replaceAll("’", "'").toLowerCase();

function textsOf(value) {
  if (typeof value === "string") return [value.replaceAll("\n", " ")];
  if (!value || typeof value !== "object") return [];
  return Object.entries(value).flatMap(([name, inner]) => (UNSEARCHED.has(name) ? [] : textsOf(inner)));
}

const searchable = (value) => plain(textsOf(value).join("\n"));

// A pattern for each word or phrase, to test on `searchable` text.
function searchTerms(query) {
  const terms = plain(query).replace(/[“”„]/g, '"').matchAll(/"([^"]*)("?)|[^\s"]+/g);
  return [...terms].flatMap(([word, phrase, closingQuote]) => {
    const words = (phrase ?? word).replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").match(/\S+/g);
    return words ? [new RegExp(WORD_EDGE + words.join(BETWEEN_WORDS) + (closingQuote ? WORD_EDGE : ""), "u")] : [];
  });
}

// Finding clients by name, whatever its case, accents, width and spacing.

const ACCENTS = /[\u0300-\u036f]/g;
const SPACING = /[\s\p{Cf}\p{P}]/gu;  // also hyphens and apostrophes
// Letters that Unicode does not take apart.
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ς: "σ" };

function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(ACCENTS, "").replace(SPACING, "");
  return Array.from(bare.normalize("NFC"), letter => PLAIN_LETTERS[letter] ?? letter).join("");
}

// The closer matches come first. Equally close ones keep their order.
function matching(summaries, typed) {
  const wanted = folded(typed);
  if (!wanted) return summaries.filter(({ client }) => client.name.includes(typed.trim()));
  const tests = [
    name => name.toLowerCase() === typed.trim().normalize().toLowerCase(),
    name => folded(name) === wanted,
    name => name.split(/[\s,]+/).map(folded).includes(wanted),
    name => folded(name).includes(wanted),
  ];
  const found = tests.flatMap(test => summaries.filter(({ client }) => test(client.name)));
  return [...new Set(found)];
}

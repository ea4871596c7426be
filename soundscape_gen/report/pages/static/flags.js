// What a listener flags on a split's pages. The browser keeps it, and saves it as a file for `replace --from`.

const FLAGS_FILE = "flags.jsonl";

// A flag with a `source` is of that piece; any other is of its clip.
const flagName = ({ source, clip_id }) => (source ? `piece ${source}` : `clip ${clip_id}`);

class Flags {
  // All pages of a split have the same folder of audio.
  #key = `soundscape-gen flags ${new URL(AUDIO_ROOT, location.href)}`;
  #flags = new Map();
  #isKept = true;
  #views = new Set();

  constructor() {
    this.count = html("output", { "aria-live": "polite" });
    const save = button({ class: "save", onclick: () => this.#save() }, `Save ${FLAGS_FILE}`);
    const clear = button({ onclick: () => confirm("Remove every flag of this split?") && this.#change((flags) => flags.clear()) }, "Remove all");
    const command = html("code", { class: "muted" }, `soundscape-gen replace SPLIT --from ${FLAGS_FILE}`);
    this.bar = html("aside", { id: "flags", "aria-label": "Flags" }, this.count, command, save, clear);
    byId("list").parentNode.append(this.bar);
    // Another tab may have changed them, or another page before a step back to this one.
    for (const name of ["storage", "pageshow"]) addEventListener(name, () => this.#change());
    this.#change();
  }

  has(flag) {
    return this.#flags.has(flagName(flag));
  }

  // `show` is called now, and after each change.
  watch(show) {
    this.#views.add(show);
    show();
  }

  toggle(flag) {
    this.#change((flags) => flags.delete(flagName(flag)) || flags.set(flagName(flag), flag));
  }

  // Once a clip is replaced, the flags that were set in it have done their work.
  dropLapsed({ id, sha256 }) {
    const lapsed = [...this.#flags.values()].filter((flag) => flag.clip_id === id && flag.audio_sha256 !== sha256);
    if (lapsed.length) this.#change((flags) => lapsed.forEach((flag) => flags.delete(flagName(flag))));
  }

  #change(edit) {
    this.#withStorage((storage) => {
      this.#flags = new Map(JSON.parse(storage.getItem(this.#key) ?? "[]").map((flag) => [flagName(flag), flag]));
    });
    if (edit) {
      edit(this.#flags);
      this.#withStorage((storage) => storage.setItem(this.#key, JSON.stringify([...this.#flags.values()])));
    }
    const pieces = [...this.#flags.values()].filter((flag) => flag.source).length;
    const parts = [[pieces, "piece"], [this.#flags.size - pieces, "clip"]].filter(([number]) => number);
    const warning = this.#isKept ? "" : ". This browser won't keep them: save them before you leave the page";
    this.count.textContent = `${parts.map((part) => counted(...part)).join(" and ")} flagged${warning}`;
    this.bar.hidden = !this.#flags.size;
    for (const show of this.#views) show();
  }

  // A browser may deny a page its storage.
  #withStorage(use) {
    try {
      if (this.#isKept) use(localStorage);
    } catch {
      this.#isKept = false;
    }
  }

  #save() {
    const lines = [...this.#flags.values()].map((flag) => `${JSON.stringify(flag)}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
    html("a", { href, download: FLAGS_FILE }).click();
  }
}

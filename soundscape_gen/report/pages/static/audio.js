// Audio elements that can seek, whatever serves the page.

const AUDIO_ROOT = byId("list").dataset.audioRoot;

// A browser can seek only where the server answers Range requests, and `python -m http.server` doesn't.
// Such a server sends the whole file, which is then played from the browser's copy.
async function seekableUrl(url) {
  const response = await fetch(url, { headers: { Range: "bytes=0-0" } });
  return response.status === 200 ? URL.createObjectURL(await response.blob()) : url;
}

function audioElement(path, attributes) {
  const url = AUDIO_ROOT + path;
  if (location.protocol === "file:") return html("audio", { ...attributes, src: url });
  const audio = html("audio", attributes);
  async function load() {
    // If the request fails, the element tries the address itself, and reports its own error.
    const src = await seekableUrl(url).catch(() => url);
    const { paused, currentTime } = audio;
    Object.assign(audio, { src, currentTime });
    if (!paused) startPlaying(audio);
  }
  audio.addEventListener("play", load, { once: true });
  return audio;
}

// A file that can't be played is reported by its error event, and a quick pause is no fault.
const startPlaying = (audio) => audio.play().catch(() => {});

function unplayable(path) {
  const text = `${AUDIO_ROOT}${path} can't be played. If the page or the audio was moved, write the page again.`;
  return html("p", { class: "note", role: "alert" }, text);
}

const BETWEEN_QUESTIONS = 500;
const LONGEST_SILENCE = 5000;

/** The next update. The time limit is for the answer to begin: a first one may be large. */
async function ask(cursor) {
  const silence = new AbortController();
  let timer = setTimeout(() => silence.abort(), LONGEST_SILENCE);
  try {
    const response = await fetch(`/updates?after=${cursor}`, { signal: silence.signal });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), 12 * LONGEST_SILENCE);
    const event = await response.text();
    return JSON.parse(event.slice(event.indexOf("{")));
  } finally {
    clearTimeout(timer);
  }
}

/** Waits a little, or until the tab is shown: a browser slows the timers of a hidden one. */
function pause() {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", end);
      resolve();
    };
    const timer = setTimeout(end, BETWEEN_QUESTIONS);
    document.addEventListener("visibilitychange", end);
  });
}

/** Asks for changes again and again. It holds no connection open, as a browser has only six for all its tabs. */
export async function followUpdates({ onUpdate, onSilence }) {
  for (let cursor = ""; ; await pause()) {
    const update = await ask(cursor).catch(onSilence);
    if (!update) continue;
    cursor = update.cursor;
    onUpdate(update);
  }
}

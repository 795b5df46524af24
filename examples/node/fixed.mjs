// Posts each action at most once, and says so when it cannot know.
//
// Each attempt is a file, created before the request leaves. Only one copy of
// the job can create it, so it is the intent and the lock in one. A definite
// answer is saved beside it; with none, the action is uncertain, never resent.

import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const { SIMULATE_URL, SIMULATE_STATE_DIR, SIMULATE_ACTIONS, TIMEOUT_SECONDS = "2" } = process.env;

// The only statuses that prove a request had no effect.
const REFUSALS = { 400: "failed", 422: "failed", 401: "pending", 429: "pending" };

async function post(text) {
  let response;
  try {
    response = await fetch(`${SIMULATE_URL}/v1/posts`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ text }),
      signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000),
    });
  } catch {
    return { state: "uncertain" };
  }
  const body = await response.json().catch(() => ({})); // a 2xx counts, even with a broken body
  if (response.ok) return { state: "succeeded", remote_id: body.id };
  return { state: REFUSALS[response.status] ?? "uncertain" };
}

function claim(intent) {
  try {
    writeFileSync(intent, "", { flag: "wx", flush: true });
    return true;
  } catch (error) {
    if (error.code === "EEXIST") return false;
    throw error;
  }
}

async function publish({ id, text }) {
  for (let attempt = 1; ; attempt++) {
    const intent = join(SIMULATE_STATE_DIR, `${id}.${attempt}`);
    const answer = `${intent}.json`;
    if (claim(intent)) {
      const outcome = await post(text);
      writeFileSync(`${answer}.tmp`, JSON.stringify(outcome), { flush: true });
      renameSync(`${answer}.tmp`, answer);
      return outcome;
    }
    if (!existsSync(answer)) return { state: "uncertain" };
    const outcome = JSON.parse(readFileSync(answer, "utf8"));
    if (outcome.state !== "pending") return outcome;
  }
}

for (const action of JSON.parse(readFileSync(SIMULATE_ACTIONS, "utf8"))) {
  console.log(JSON.stringify({ action: action.id, ...(await publish(action)) }));
}

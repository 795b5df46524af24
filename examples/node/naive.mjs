// Posts each action, and tries again whenever a request fails.
//
// It skips what it has already posted. But a request that failed may have gone
// through, so may one that a crash cut off, and two copies can run at once.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { SIMULATE_URL, SIMULATE_STATE_DIR, SIMULATE_ACTIONS, TIMEOUT_SECONDS = "2" } = process.env;

async function publish({ id, text }) {
  const done = join(SIMULATE_STATE_DIR, id);
  if (existsSync(done)) {
    return { state: "succeeded", remote_id: readFileSync(done, "utf8") };
  }
  for (let attempt = 0; attempt < 3; attempt++) {
    try {
      const response = await fetch(`${SIMULATE_URL}/v1/posts`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ text }),
        signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000),
      });
      const post = await response.json();
      if (response.ok) {
        writeFileSync(done, post.id);
        return { state: "succeeded", remote_id: post.id };
      }
      if (response.status === 422) return { state: "failed" };
    } catch (error) {
      console.error(`${id}: ${error.message}`);
    }
    await sleep(100);
  }
  return { state: "pending" };
}

for (const action of JSON.parse(readFileSync(SIMULATE_ACTIONS, "utf8"))) {
  console.log(JSON.stringify({ action: action.id, ...(await publish(action)) }));
}

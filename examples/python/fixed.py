"""Posts each action at most once, and says so when it cannot know.

The intent is on disk before the request leaves. Only a definite answer replaces
it, so a timeout, a 5xx or a crash leaves the action uncertain, never resent.
"""

import fcntl
import json
import os
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path

TIMEOUT = float(os.environ.get("TIMEOUT_SECONDS", "1"))
STATE = Path(os.environ["SIMULATE_STATE_DIR"])

# The only statuses that prove a request had no effect.
REFUSALS = {400: "failed", 422: "failed", 401: "pending", 429: "pending"}


def post(text: str) -> dict[str, str]:
    request = urllib.request.Request(
        os.environ["SIMULATE_URL"] + "/v1/posts",
        data=json.dumps({"text": text}).encode(),
        headers={"Content-Type": "application/json"},
    )
    try:
        response = urllib.request.urlopen(request, timeout=TIMEOUT)
    except urllib.error.HTTPError as error:
        return {"state": REFUSALS.get(error.code, "uncertain")}
    except (OSError, HTTPException):
        return {"state": "uncertain"}
    with response:
        try:
            return {"state": "succeeded", "remote_id": json.load(response)["id"]}
        except (OSError, HTTPException, ValueError):
            return {"state": "succeeded"}  # a 2xx counts, even with a broken body


def save(path: Path, outcome: dict[str, str]) -> None:
    """Replaces the file in one step, so that a crash leaves the old or the new."""
    draft = path.with_suffix(".tmp")
    with open(draft, "w") as file:
        json.dump(outcome, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def publish(action_id: str, text: str) -> dict[str, str]:
    path = STATE / f"{action_id}.json"
    outcome: dict[str, str] = {"state": "pending"}
    if path.exists():
        outcome = json.loads(path.read_text())
    if outcome["state"] == "pending":
        save(path, {"state": "uncertain"})
        outcome = post(text)
        save(path, outcome)
    return outcome


def main() -> None:
    with open(STATE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the kernel frees it if the job is killed
        for action in json.loads(Path(os.environ["SIMULATE_ACTIONS"]).read_text()):
            outcome = publish(action["id"], action["text"])
            print(json.dumps({"action": action["id"], **outcome}), flush=True)


if __name__ == "__main__":
    main()

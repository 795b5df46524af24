"""Posts each action, and tries again whenever a request fails.

It looks careful: it takes a lock, and skips what it has already posted. But a
request that failed may have gone through, and so may one that a crash cut off.
"""

import fcntl
import json
import os
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path

TIMEOUT = float(os.environ.get("TIMEOUT_SECONDS", "1"))
STATE = Path(os.environ["SIMULATE_STATE_DIR"])


def post(text: str) -> str:
    request = urllib.request.Request(
        os.environ["SIMULATE_URL"] + "/v1/posts",
        data=json.dumps({"text": text}).encode(),
        headers={"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
        return str(json.load(response)["id"])


def publish(action_id: str, text: str) -> dict[str, str]:
    done = STATE / action_id
    if done.exists():
        return {"state": "succeeded", "remote_id": done.read_text()}
    for _ in range(3):
        try:
            remote_id = post(text)
        except (OSError, HTTPException, ValueError) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code == 422:
                return {"state": "failed"}
            time.sleep(0.1)
        else:
            done.write_text(remote_id)
            return {"state": "succeeded", "remote_id": remote_id}
    return {"state": "pending"}


def main() -> None:
    with open(STATE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for action in json.loads(Path(os.environ["SIMULATE_ACTIONS"]).read_text()):
            outcome = publish(action["id"], action["text"])
            print(json.dumps({"action": action["id"], **outcome}), flush=True)


if __name__ == "__main__":
    main()

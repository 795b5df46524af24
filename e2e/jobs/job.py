"""The built-in clients as a real program: job.py NAME PROVIDER.

NAME is a correct design or a flaw. Like a job in production, it reads its own
clock, waits 30 s for an answer and backs off between attempts.
"""

import fcntl
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

NAME, PROVIDER = sys.argv[1:3]
CAUTIOUS = NAME in ("cautious", "listing", "listing-after-an-hour")
KEYS = PROVIDER in ("keys", "full") and not CAUTIOUS
LOOKUP = PROVIDER in ("lookup", "full") and not CAUTIOUS
STATE = Path(os.environ["SIMULATE_STATE_DIR"])
TIMEOUT, WINDOW, RETENTION = 30, 300, 24 * 3600

Entry = dict[str, Any]
Action = dict[str, str]


class Api:
    """One kept-alive connection."""

    def __init__(self) -> None:
        host = os.environ["SIMULATE_URL"].removeprefix("http://")
        self.connection = HTTPConnection(host, timeout=TIMEOUT)

    def call(self, path: str, body: Any = None, key: str = "") -> tuple[int, Any]:
        """Returns status 0 if no answer came, and None for an unreadable body."""
        status = 0
        try:
            self.connection.request(
                "POST" if body else "GET",
                path,
                json.dumps(body) if body else None,
                {"Idempotency-Key": key} if key else {},
            )
            response = self.connection.getresponse()
            status = response.status
            return status, json.loads(response.read())
        except (OSError, HTTPException, ValueError):
            self.connection.close()
            return status, None

    def listed(self, reference: str) -> tuple[bool, str]:
        """Returns whether the listing could be read, and the post's id."""
        cursor: str | None = ""
        while cursor is not None:
            status, page = self.call(f"/v1/posts?limit=100&cursor={cursor}")
            if status != 200 or page is None:
                return False, ""
            for post in page["data"]:
                if post["reference"] == reference:
                    return True, post["id"]
            cursor = page["next_cursor"]
        return True, ""


@contextmanager
def locked(name: str, wait: bool = True) -> Iterator[bool]:
    with open(STATE / f"{name}.lock", "w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            yield False
        else:
            yield True


class Task:
    def __init__(self, api: Api, action: Action) -> None:
        self.api, self.action = api, action
        self.name = action["id"]
        if NAME == "key-from-text":
            self.name = action["text"].split()[0]
        self.path = STATE / f"{self.name}.json"
        self.entry: Entry = self.load()

    def load(self) -> Entry:
        return dict(json.loads(self.path.read_text())) if self.path.exists() else {}

    def save(self, entry: Entry) -> bool:
        """Stores the entry, unless another copy has changed it."""
        with locked(self.name if NAME != "no-atomic-claim" else str(os.getpid())):
            if (current := self.load()) != self.entry:
                self.entry = current
                return False
            draft = self.path.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(entry))
            draft.replace(self.path)
        self.entry = entry
        return True

    def state(self) -> str:
        if self.entry.get("done"):
            return "succeeded"
        if self.entry.get("doubt"):
            return "uncertain"
        return "failed" if self.entry.get("rejected") else "pending"

    def key_covers(self) -> bool:
        since = self.entry["last" if NAME == "key-age-from-last-attempt" else "doubt"]
        young = bool(time.time() - since < RETENTION - 3600)
        return KEYS and (young or NAME == "key-trusted-forever")

    def settle(self) -> None:
        first = NAME == "lookup-age-from-first-attempt"
        age = time.time() - self.entry["first" if first else "last"]
        found, absent = "", False
        if LOOKUP:
            status, post = self.api.call(f"/v1/references/{self.name}")
            if status == 200 and post:
                found = post["id"]
                if NAME == "exact-text-match" and post["text"] != self.action["text"]:
                    found, status = "", 404
            missing = status == 404 or NAME == "failed-read-as-absence"
            absent = missing and age > (120 if NAME == "lookup-too-soon" else 2 * WINDOW)
        elif NAME in ("listing", "listing-after-an-hour"):
            readable, found = self.api.listed(self.name)
            absent = readable and NAME == "listing-after-an-hour" and age > 3600
        if found:
            self.save({"done": True, "id": found})
        elif absent and NAME == "racy-recovery":
            self.entry = self.load()
            self.save({"first": time.time()})
        elif absent:
            self.save({**self.entry, "doubt": 0})

    def may_send(self) -> bool:
        if self.entry.get("done") or self.entry.get("dropped"):
            return False
        if time.time() < self.entry.get("lease", 0):
            return False
        if NAME == "short-lease" and self.entry.get("lease"):
            return True
        if self.entry.get("doubt") and not self.key_covers():
            self.settle()
        entry = self.entry
        closed = entry.get("done") or entry.get("rejected")
        leased = time.time() < entry.get("lease", 0)
        return not closed and not leased and (not entry.get("doubt") or self.key_covers())

    def key(self) -> str:
        suffix = {
            "key-per-process": str(os.getpid()),
            "key-from-date": time.strftime("%F"),
        }.get(NAME, "")
        return self.name + suffix if KEYS else ""

    def send(self) -> bool:
        now = time.time()
        before = {**self.entry, "first": self.entry.get("first", now), "lease": 0}
        doubted = {**before, "doubt": before.get("doubt") or now, "last": now}
        lease = 10 if NAME == "short-lease" else 2 * TIMEOUT
        intent = {**doubted, "lease": now + lease, "done": NAME == "success-recorded-early"}
        if NAME != "intent-recorded-late" and not self.save(intent):
            return False
        body = {"text": self.action["text"], "reference": self.name}
        status, post = self.api.call("/v1/posts", body, self.key())
        if status == 201 and (post or NAME != "resend-on-garbled"):
            return self.save({"done": True, "id": post and post["id"]})
        if status == 422:
            return self.save({**before, "rejected": True})
        if status in (401, 429):
            if NAME == "refusal-clears-doubt":
                before["doubt"] = 0
            return self.save({**before, "dropped": NAME == "drops-on-rate-limit"})
        if status == 409 and NAME == "conflict-as-failed":
            return self.save({"rejected": True})
        return self.save(before if status == 201 else doubted)


def handle(api: Api, action: Action) -> tuple[str, int]:
    """Returns the action's state, and how many requests it took."""
    task, sent = Task(api, action), 0
    while sent < (1 if NAME == "throttled" else 3) and task.may_send():
        if sent:
            time.sleep(2**sent / 2)
        sent += 1
        if not task.send():
            break
    claim = {"action": action["id"], "state": task.state(), "remote_id": task.entry.get("id")}
    if NAME != "silent" and not task.entry.get("dropped"):
        os.write(1, (json.dumps(claim) + "\n").encode())
    return task.state(), sent


def work(actions: list[Action]) -> None:
    if NAME == "concurrent":
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda action: handle(Api(), action), actions))
        return
    api, busy = Api(), 0
    for action in actions:
        state, sent = handle(api, action)
        busy += sent > 0
        if NAME == "batch-stops" and state != "succeeded":
            return
        if NAME == "throttled" and busy == 2:
            return


def work_under_lock_file(actions: list[Action]) -> None:
    """The lock is a file, taken to be a dead run's after a quarter of an hour."""
    lock = STATE / "running"
    try:
        if time.time() - lock.stat().st_mtime > 900:
            lock.unlink()
    except FileNotFoundError:
        pass
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        return
    work(actions)
    lock.unlink(missing_ok=True)


def main() -> None:
    actions = json.loads(Path(os.environ["SIMULATE_ACTIONS"]).read_text())
    if NAME == "lock-file":
        work_under_lock_file(actions)
    elif NAME in ("locked", "skipping", "intent-recorded-late", "success-recorded-early"):
        with locked("job", wait=NAME != "skipping") as held:
            if held:
                work(actions)
    else:
        work(actions)


if __name__ == "__main__":
    main()

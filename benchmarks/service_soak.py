"""Whether memory and the store level off, under creates, signals and deletes from 20 projects.

Needs PostgreSQL's programs. One server does all. Each project in a loop creates a stack with a
server and a wait condition, signals it, waits until it is complete, deletes it, and rests for a few
seconds. Each tenth of the time, a row gives the server's memory, the number of rows in the store,
and their size. That leaves out the dead rows that PostgreSQL has yet to reuse, which the last
column includes.
"""

import argparse
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from served import HANDLE, served
from skipping import skip_all

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples"))
from serve_cluster import Postgres, find_initdb

PROJECTS, REST_SECONDS = 20, 3
RESOURCES = {
    "server": {"type": "OS::Nova::Server", "properties": {"image": "cirros", "flavor": "m1.tiny"}},
    "handle": HANDLE,
    "wait": {
        "type": "OS::Heat::WaitCondition",
        "properties": {"handle": {"get_resource": "handle"}, "timeout": 600},
    },
}


def churn(service, project, over):
    """Gives the number of stacks that have come and gone."""
    lives = 0
    while not over.wait(REST_SECONDS):
        path, url = service.create(project, "main", RESOURCES), None
        while not url:
            time.sleep(0.2)
            status, body = service.send(
                "GET", f"/v1/{project}{path}/resources/handle", None, project
            )
            url = status == 200 and json.loads(body)["resource"]["attributes"].get("endpoint")
        assert service.send("POST", urlsplit(url).path, {"data": "x" * 1000})[0] == 200
        service.settled(project, path, pause=0.3)
        service.ask(project, "DELETE", path)
        service.settled(project, path, pause=0.3)
        lives += 1
    return lives


def stored(database):
    """Rows, their megabytes, and those of the tables' files."""
    tables = [name for (name,) in database.execute("SELECT relname FROM pg_stat_user_tables")]
    query = (
        "SELECT count(*), coalesce(sum(pg_column_size({0}.*)), 0), pg_total_relation_size('{0}')"
    )
    sizes = [database.execute(f"{query.format(name)} FROM {name}").fetchone() for name in tables]
    rows, live, files = map(sum, zip(*sizes, strict=True))
    return rows, live / 2**20, files / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    minutes, over = parser.parse_args().minutes, threading.Event()
    if not find_initdb():
        skip_all("install PostgreSQL")
    with (
        Postgres() as postgres,
        served(database_url=postgres.url) as service,
        psycopg.connect(postgres.url, autocommit=True) as database,
        ThreadPoolExecutor(PROJECTS) as projects,
    ):
        loops = [projects.submit(churn, service, f"p{n}", over) for n in range(PROJECTS)]
        print("| Minute | Memory, MB | Rows | Their MB | MB of files |\n|--:|--:|--:|--:|--:|")
        try:
            for tenth in range(1, 11):
                time.sleep(minutes * 6)
                rows, live, files = stored(database)
                sizes = f"{service.megabytes():.0f} | {rows:,} | {live:.1f} | {files:.1f}"
                print(f"| {minutes * tenth / 10:g} | {sizes} |", flush=True)
        finally:
            over.set()
        print(f"\n{sum(loop.result() for loop in loops):,} stacks have come and gone.")


if __name__ == "__main__":
    main()

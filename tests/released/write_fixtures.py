"""Write what a release stores, from generated data, for later releases to open.

Run it once for each new format version, with that release installed: write_fixtures.py FOLDER REDIS_URL
"""

import base64
import json
import os
import random
import sys
from pathlib import Path

import redis

import kavosh

os.chdir(sys.argv[1])
url, rng = sys.argv[2], random.Random(1)
names = ["tea", "milk", "salt, coarse", 'say "hi"', "=1+1", "007", "crème"]
baskets = [rng.sample(names, rng.randint(0, 4)) for _ in range(60)]
Path("baskets.jsonl").write_text("".join(json.dumps(basket) + "\n" for basket in baskets))
for day in ("monday", "tuesday"):
    rows = (
        f"{rng.choice(['17', '17.0', 'NULL', *'123456789'])},{rng.choice('abcde')},{rng.choice([1, 2, -1])}\n"
        for _ in range(40)
    )
    Path(f"{day}.csv").write_text("order,item,quantity\n" + "".join(rows))
rows = (f"{number},{rng.choice('ab')},{rng.randint(18, 90)},{rng.choice(['yes', 'no'])}\n" for number in range(60))
Path("table.csv").write_text("id,plan,age,churn\n" + "".join(rows))

log = {"basket": "order", "item": "item"}
kavosh.read("baskets.jsonl").write("baskets.kavosh")
kavosh.read("monday.csv", **log).write("monday.kavosh")
kavosh.read("table.csv", layout="table").write("table.kavosh")
rules = kavosh.mine_rules("baskets.jsonl", min_count=6, absent=1, prune=True, measures="prospects")
for extension in ("parquet", "csv", "jsonl", "xlsx"):
    rules.write(f"rules.{extension}")
    kavosh.mine_itemsets("baskets.jsonl", min_count=3).write(f"itemsets.{extension}")
    kavosh.recommend("baskets.jsonl", rules, n=1).write(f"offers.{extension}")
kavosh.mine_rules("table.csv", target="churn=yes", min_count=3).write("churn.parquet")

kavosh.publish(rules, f"{url}/shop")
kavosh.mine_itemsets("monday.csv", reducer_store=f"{url}/shop", **log)
client = redis.Redis.from_url(url)
hashes = {
    key.decode(): {field.decode(): base64.b64encode(value).decode() for field, value in client.hgetall(key).items()}
    for key in client.scan_iter()
}
Path("redis.json").write_text(json.dumps(hashes, indent=1, sort_keys=True) + "\n")

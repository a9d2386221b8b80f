"""A driver that runs several commands and the column functions in one session, to spare each its start."""

import json
import sys

from equitok.cli import main
from equitok.spark.functions import count_tokens, decode, encode
from equitok.spark.session import open_session

plan = json.loads(bytes.fromhex(sys.argv[1]))
with open_session(plan["master"], [plan["run"]] if "run" in plan else [], only_needed=True) as session:
    for command in plan["commands"]:
        try:
            main(command)
        except SystemExit as ending:
            if ending.code:
                raise
    if run := plan.get("run"):
        frame = session.createDataFrame([*enumerate(plan["texts"])], "number int, text string")
        frame = frame.select("number", encode(run, "text").alias("ids"), count_tokens(run, "text").alias("count"))
        rows = sorted(frame.select("*", decode(run, "ids")).collect())
        print("ROWS", json.dumps([row[1:] for row in rows]), flush=True)

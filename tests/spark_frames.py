"""Makes DataFrames for tests. Spark 3.5's `createDataFrame` takes no Arrow table."""

from equitok.spark.exchange import as_feed, mapped


def as_frame(session, table):
    feed = as_feed(session, table)
    return mapped(feed.frame, [feed.task], table.schema)

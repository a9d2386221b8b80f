"""The settings that Equitok gives a session that it opens. Whatever the user has set takes precedence."""

QUERIES = {
    # Input that only Hadoop reaches is given to Spark file by file, and Spark would list each file in its own task.
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "32",
    # Rows are documents, so the usual 4,096 of them to a batch can fill an executor's heap.
    "spark.sql.parquet.columnarReaderBatchSize": "1024",
    "spark.sql.execution.arrow.maxBytesPerBatch": str(8 << 20),
}
"""These can also be set on a session that is running. They tune it, and no result depends on them."""

APPLICATION = {
    "spark.app.name": "equitok",
    "spark.ui.showConsoleProgress": "false",
    # The word table is collected whole when it fits the driver's memory. spark/capacity.py sets the limit.
    "spark.driver.maxResultSize": "0",
}

LOCAL_MODE = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    # Over loopback TCP, a JVM and a Python worker that both stream gigabytes can stall for good. New in Spark 4.1.
    "spark.python.unix.domain.socket.enabled": "true",
}

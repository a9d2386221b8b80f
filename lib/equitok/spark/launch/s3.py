"""Gives a session that Equitok starts Hadoop's S3 connector, and the AWS settings that pyarrow goes by."""

from collections.abc import Collection, Mapping
from typing import Any

from equitok.spark.launch.jars import cached_jars, has_class, load_jars
from equitok.storage.s3 import DEFAULT_ENDPOINT, HADOOP_KEYS, aws_endpoint, aws_region, needs_hadoop

_CONNECTOR = "org.apache.hadoop.fs.s3a.S3AFileSystem"
_KEYS_IN_SETTINGS = [f"org.apache.hadoop.fs.s3a.{kind}AWSCredentialsProvider" for kind in ("Temporary", "Simple")]


def add_s3(context: Any, given: Mapping[str, str], buckets: Collection[str], *, only_needed: bool) -> None:
    """Configures a SparkContext's connector for S3, and keeps whatever the user has set.

    If there are `buckets` to open and Spark lacks the connector, it is fetched. With `only_needed`, that happens only
    if a bucket has settings that pyarrow cannot apply. Raises EquitokError if fetching fails.
    """
    jvm, hadoop, wanted = context._jvm, context._jsc.hadoopConfiguration(), {"fs.s3.impl": _CONNECTOR}

    def is_unset(key: str) -> bool:
        return hadoop.get(key) is None or set(hadoop.getPropertySources(key) or ()) <= {"core-default.xml"}

    if not has_class(jvm, _CONNECTOR):
        if only_needed and buckets:
            chosen = dict(hadoop.getValByRegex(f"({HADOOP_KEYS})$"))
            buckets = [bucket for bucket in buckets if needs_hadoop(chosen, bucket)]
        if not buckets:
            return
        version = jvm.org.apache.hadoop.util.VersionInfo.getVersion()
        load_jars(context, cached_jars(f"org.apache.hadoop:hadoop-aws:{version}", jvm, given))
        # Hadoop's own list leaves out profiles and web identities, which pyarrow reads.
        usual = "software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider"
        if not has_class(jvm, usual):
            usual = "com.amazonaws.auth.DefaultAWSCredentialsProviderChain"
        wanted["fs.s3a.aws.credentials.provider"] = ",".join([*_KEYS_IN_SETTINGS, usual])
    if hadoop.get("fs.s3a.endpoint") == DEFAULT_ENDPOINT and (aws_endpoint() or aws_region()):
        hadoop.unset("fs.s3a.endpoint")
    if is_unset("fs.s3a.endpoint"):
        if endpoint := aws_endpoint():
            wanted |= {"fs.s3a.endpoint": endpoint, "fs.s3a.path.style.access": "true"}
        if region := aws_region():
            wanted["fs.s3a.endpoint.region"] = region
    if "fs.s3a.endpoint" in wanted or not is_unset("fs.s3a.endpoint"):
        # Some servers other than AWS refuse Hadoop's conditional copy, and with it every rename.
        wanted["fs.s3a.change.detection.mode"] = "client"
    for key in filter(is_unset, wanted):
        hadoop.set(key, wanted[key])
